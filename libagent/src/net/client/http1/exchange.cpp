#include "net/client/http1/exchange.hpp"

#include "net/client/connect.hpp"
#include "net/client/transport.hpp"
#include "net/message_head.hpp"
#include "support/async/async_event.hpp"
#include "support/async/on_exit.hpp"

#include <boost/asio/post.hpp>

namespace libagent::detail {
namespace {

// A server that never pauses must not keep the thread from other runs, deadlines and cancellation.
constexpr int reads_between_yields = 16;

// Not a coroutine, so the buffer is on the thread's stack and a waiting stream has none. Returns false on no data.
bool read_into(ResponseParser& parser, Connection& connection) {
  std::array<char, 16384> buffer;  // NOLINT(*-member-init): written before it is read
  const std::size_t size = connection.read_some(buffer);
  if (size > 0) parser.feed({buffer.data(), size});
  if (size == 0 && connection.is_closed_cleanly()) parser.feed_end();
  return size > 0;
}

class Http1Transport final : public Transport {
 public:
  asio::awaitable<void> send(std::shared_ptr<const HttpRoute> route, const HttpRequest& request,
                             ResponseSink& sink) const override {
    return send_over_http1(std::move(route), request, sink, nullptr, nullptr);
  }
};

}  // namespace

const Transport& get_http1_transport() {
  static const Http1Transport transport;
  return transport;
}

asio::awaitable<void> send_over_http1(std::shared_ptr<const HttpRoute> route, const HttpRequest& request,
                                      ResponseSink& sink, const ExchangeDeadline* deadline,
                                      std::unique_ptr<Connection> new_connection) {
  const auto executor = co_await asio::this_coro::executor;
  const auto exchange = std::make_shared<Exchange>(
      executor, *route, deadline != nullptr ? *deadline : ExchangeDeadline(*route), std::move(new_connection));
  try {
    co_await exchange->run(exchange->perform(request, sink));
  } catch (const boost::system::system_error& error) {
    if (exchange->is_expired()) throw exchange->make_timeout_error();
    if (exchange->is_cancelled()) throw;
    throw make_socket_error(*route, error);
  }
}

template <class Change, class... Arguments>
void Exchange::update_deadline(Change change, const Arguments&... arguments) {
  if (is_cancelled()) return;
  (exchange_deadline_.*change)(arguments...);
  set_deadline(exchange_deadline_.get_expiry());
}

Error Exchange::make_timeout_error() const { return exchange_deadline_.make_error(request_sent_); }

asio::awaitable<void> Exchange::perform(const HttpRequest& request, ResponseSink& sink) {
  pool_ = Pool::get_instance(get_executor(), route_);
  // Close it with the coroutine frame, because the task may outlive that.
  const OnExit closing([this] { connection_.reset(); });

  const bool keeps_connection = request.keeps_connection;
  for (bool may_reuse = request.repeatable || request.pooled;; may_reuse = false) {
    if (!connection_ && may_reuse) connection_ = pool_->take_idle(request.repeatable);
    if (!connection_) {
      update_deadline(&ExchangeDeadline::pause);
      connection_ = co_await open_connection(route_, *pool_, {.may_reuse = may_reuse});
    }
    co_await send(request);
    const bool answered = co_await receive(sink, request.method == "HEAD");
    if (answered) break;
    if (!connection_->is_reused() || !request.repeatable || !exchange_deadline_.is_within_resend_window()) {
      connection_->throw_if_tls_alert(route_.server.authority());
      throw make_no_reply_error(route_, connection_->get_close_reason());
    }
    connection_.reset();
  }
  if (keeps_connection && request_sent_ && parser_->is_reusable())
    pool_->put_idle(std::move(connection_), route_.options, parser_->get_keep_alive_timeout());
}

asio::awaitable<void> Exchange::send(const HttpRequest& request) {
  update_deadline(&ExchangeDeadline::start_first_byte_timeout);
  const bool is_forwarded = route_.proxy && !route_.tls;
  const std::string head = format_request_head(request, route_.host_header,
                                               is_forwarded ? route_.proxy_authorization.reveal() : "", is_forwarded);
  std::vector<std::string_view> buffers(request.body.size() + 1, head);
  std::ranges::copy(request.body, buffers.begin() + 1);
  // A server may reject a large request and close before its end, so a failed write is followed by a read.
  request_sent_ = co_await connection_->write(buffers);
}

asio::awaitable<bool> Exchange::receive(ResponseSink& sink, bool head_only) {
  sink_ = &sink;
  parser_.emplace(sink, head_only, route_.options.max_header_bytes);
  while (!parser_->is_done() && !connection_->is_closed()) {
    if (sink.congested()) {
      update_deadline(&ExchangeDeadline::pause);
      co_await sink.drained();
      if (!parser_->has_started()) update_deadline(&ExchangeDeadline::start_first_byte_timeout);
    }
    if (read_available()) co_await run_read_loop();
  }
  if (parser_->is_done() || !parser_->has_started()) co_return parser_->is_done();
  throw make_truncated_reply_error(route_, connection_->get_close_reason());
}

// Also before the first wait: a session ticket that came with the handshake holds OpenSSL's read buffer until it is
// read.
bool Exchange::read_available() {
  for (int reads = 0; reads < reads_between_yields && connection_->may_have_more(); ++reads) {
    const bool read = read_into(*parser_, *connection_);
    if (parser_->is_done() || connection_->is_closed() || sink_->congested()) return false;
    if (!read) break;
  }
  if (parser_->has_started()) update_deadline(&ExchangeDeadline::restart_idle_timeout, *sink_);
  return true;
}

// A callback, and no coroutine, runs for each token: resuming one would touch three more frames, all of them cold.
template <class Done>
struct Exchange::ReadLoop {
  using executor_type = asio::any_io_executor;
  executor_type get_executor() const noexcept { return exchange.get_executor(); }

  void wait() && {
    Connection& connection = *exchange.connection_;
    if (connection.may_have_more()) return asio::post(std::move(*this));
    connection.receive(std::move(*this));
  }

  void operator()() {
    step([] {});
  }

  void operator()(boost::system::error_code error, std::size_t size) {
    step([&] { exchange.connection_->record_read_result(error, size); });
  }

  void step(auto first) {
    std::exception_ptr failure;
    bool should_continue = false;
    try {
      if (exchange.is_cancelled()) throw_cancelled();
      first();
      should_continue = exchange.read_available();
    } catch (...) {
      failure = std::current_exception();
    }
    should_continue ? std::move(*this).wait() : std::move(done)(std::move(failure));
  }

  Exchange& exchange;
  Done done;
};

asio::awaitable<void> Exchange::run_read_loop() {
  const auto start = [this]<class Done>(Done done) {
    asio::get_associated_cancellation_slot(done).assign([this](asio::cancellation_type) { connection_->cancel(); });
    ReadLoop<Done>{*this, std::move(done)}.wait();
  };
  return asio::async_initiate<const asio::use_awaitable_t<>&, void(std::exception_ptr)>(start, asio::use_awaitable);
}

}  // namespace libagent::detail
