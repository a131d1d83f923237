#include "testing/server/server_connection.hpp"

#include "support/namespace.hpp"
#include "testing/server/http2/server_session.hpp"
#include "testing/server/http_wire.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <deque>

namespace libagent::testing {
namespace {

using asio::ip::tcp;

// A read is always pending beside the coroutine that replies: that is how a silent server sees its client leave.
class ServerConnection : public std::enable_shared_from_this<ServerConnection> {
 public:
  ServerConnection(tcp::socket socket, asio::ssl::context* tls, ServerState& state)
      : socket_(std::move(socket)), timer_(socket_.get_executor()), state_(&state) {
    if (tls != nullptr) tls_.emplace(socket_, *tls);
  }

  void start() {
    ordinal_ = state_->connection_opened();
    // Any failure only means that this connection is over.
    asio::co_spawn(socket_.get_executor(), serve(), [self = shared_from_this()](const std::exception_ptr&) {
      self->drop();
      self->state_->connection_closed();
    });
  }

 private:
  static constexpr auto forever = asio::steady_timer::duration::max();
  static constexpr std::size_t max_pipelined = 1024;

  asio::awaitable<void> serve() {
    if (tls_) co_await tls_->async_handshake(asio::ssl::stream_base::server, asio::use_awaitable);
#ifdef LIBAGENT_WITH_HTTP2
    if (tls_ && has_selected_http2(tls_->native_handle())) {
      Http2Peer peer{&*tls_, shared_from_this(), std::bind_front(&ServerConnection::answer_request, this)};
      auto serving = serve_http2(std::move(peer), *state_);
      co_return co_await std::move(serving);
    }
#endif
    read();
    Ending ending = Ending::clean;
    while (ending == Ending::clean) {
      if (pending_.empty()) co_await wait(forever, /*idle=*/true);
      if (pending_.empty()) break;
      ending = co_await answer_next();
    }
    co_await finish(ending);
  }

  asio::awaitable<Ending> answer_next() {
    ParsedRequest parsed = std::move(pending_.front());
    pending_.pop_front();
    const ServerReply reply = reply_to(parsed);
    ReplyWriter writer(reply, parsed.request.method);

    if (reply.delay.count() > 0) co_await wait(reply.delay);
    std::string wire = writer.head();
    if (!wire.empty()) co_await write(wire);
    while (writer.has_piece()) {
      const std::size_t size = writer.next_piece(wire);
      co_await write(wire);
      state_->add_bytes_sent(size);
      if (reply.pace.count() > 0 && writer.has_piece()) co_await wait(reply.pace);
    }
    const bool last = !parsed.keep_alive || writer.announces_close();
    co_return reply.ending == Ending::clean&& last ? Ending::close : reply.ending;
  }

  ServerReply reply_to(ParsedRequest& parsed) {
    if (parsed.refusal != 0) return {.status = parsed.refusal, .headers = {{"Connection", "close"}}};
    return answer_request(parsed.request);
  }

  ServerReply answer_request(ReceivedRequest& request) {
    request.connection = ordinal_;
    if (tls_) {
      request.resumed = SSL_session_reused(tls_->native_handle()) == 1;
      const char* name = SSL_get_servername(tls_->native_handle(), TLSEXT_NAMETYPE_host_name);
      if (name != nullptr) request.server_name = name;
    }
    return state_->answer(request);
  }

  asio::awaitable<void> finish(Ending ending) {
    if (ending == Ending::stall) {
      co_await wait(forever);
    } else if (ending == Ending::reset) {
      socket_.set_option(tcp::socket::linger(true, 0));
    } else if (ending != Ending::cut && tls_) {
      // Send close_notify without waiting for the client's: a pooled client is not reading.
      SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);
      co_await tls_->async_shutdown(asio::use_awaitable);
    }
  }

  // Ends early when the client leaves, or, if `idle`, when a request comes.
  asio::awaitable<void> wait(asio::steady_timer::duration duration, bool idle = false) {
    if (client_left_) co_return;
    boost::system::error_code woken;
    idle_ = idle;
    timer_.expires_after(duration);
    co_await timer_.async_wait(asio::redirect_error(asio::use_awaitable, woken));
    idle_ = false;
  }

  asio::awaitable<std::size_t> write(const std::string& bytes) {
    if (tls_) return asio::async_write(*tls_, asio::buffer(bytes), asio::use_awaitable);
    return asio::async_write(socket_, asio::buffer(bytes), asio::use_awaitable);
  }

  void read() {
    auto done = [self = shared_from_this()](boost::system::error_code error, std::size_t size) {
      self->on_read(error, size);
    };
    if (tls_) {
      tls_->async_read_some(asio::buffer(input_), std::move(done));
    } else {
      socket_.async_read_some(asio::buffer(input_), std::move(done));
    }
  }

  void on_read(boost::system::error_code error, std::size_t size) {
    reader_.feed({input_.data(), size});
    while (auto parsed = reader_.next()) pending_.push_back(std::move(*parsed));
    if (error || pending_.size() > max_pipelined) {
      client_left_ = true;
      // An idle connection still answers close_notify. A busy one may be stuck in a write that only this ends.
      if (!idle_) drop();
      timer_.cancel();
      return;
    }
    if (idle_ && !pending_.empty()) {
      idle_ = false;
      timer_.cancel();
    }
    read();
  }

  void drop() {
    boost::system::error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value)
  }

  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  asio::steady_timer timer_;
  ServerState* state_;
  std::size_t ordinal_ = 0;
  std::array<char, 8192> input_{};
  RequestReader reader_;
  std::deque<ParsedRequest> pending_;
  bool idle_ = false;
  bool client_left_ = false;
};

}  // namespace

void serve_connection(tcp::socket socket, asio::ssl::context* tls, ServerState& state) {
  std::make_shared<ServerConnection>(std::move(socket), tls, state)->start();
}

}  // namespace libagent::testing
