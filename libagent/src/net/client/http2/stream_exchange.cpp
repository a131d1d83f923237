#include "net/client/http2/stream_exchange.hpp"

#include "net/client/http1/exchange.hpp"
#include "net/client/transport.hpp"
#include "net/message_head.hpp"
#include "support/async/async_event.hpp"
#include "support/async/cancellable_task.hpp"

#include <boost/asio/redirect_error.hpp>

namespace libagent::detail {
namespace {

constexpr std::uint8_t max_refusal_count = 5;
// As much as HTTP/1.1 passes to a sink before it asks whether the sink is congested.
constexpr std::size_t max_delivery_bytes = 16384;

class Http2Transport final : public Transport {
 public:
  asio::awaitable<void> send(std::shared_ptr<const HttpRoute> route, const HttpRequest& request,
                             ResponseSink& sink) const override {
    const auto executor = co_await asio::this_coro::executor;
    if (ensure_strand(executor) != executor) {
      co_await run_with_deadline(Clock::time_point::max(), send(std::move(route), request, sink));
      co_return;
    }
    check_request(request);
    const auto cancellation = co_await asio::this_coro::cancellation_state;
    StreamExchange exchange(executor, *route, request, sink);
    do {
      bool has_slot = exchange.try_reserve_slot();
      if (!has_slot) has_slot = co_await exchange.reserve_slot_or_fall_back(route);
      if (!has_slot) co_return;
      if (cancellation.cancelled() != asio::cancellation_type::none) throw_cancelled();
      exchange.open_stream(executor);
      while (exchange.poll()) {
        co_await exchange.wait();
        if (cancellation.cancelled() != asio::cancellation_type::none) throw_cancelled();
      }
    } while (exchange.prepare_resend());
  }
};

}  // namespace

const Transport& get_http2_transport() {
  static const Http2Transport transport;
  return transport;
}

StreamExchange::StreamExchange(const asio::any_io_executor& strand, const HttpRoute& route, const HttpRequest& request,
                               ResponseSink& sink)
    : route_(route),
      request_(request),
      sink_(sink),
      pool_(Pool::get_instance(strand, route)),
      stream_pool_(pool_->get_extension<StreamPool>()),
      deadline_(route),
      timer_(get_io_executor(strand)),
      keeps_connection_(request.keeps_connection) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory is exhausted
StreamExchange::~StreamExchange() { close_stream(); }

bool StreamExchange::try_reserve_slot() {
  if (!requires_http1_) slot_ = stream_pool_.try_reserve_slot();
  return slot_ != nullptr;
}

asio::awaitable<bool> StreamExchange::reserve_slot_or_fall_back(std::shared_ptr<const HttpRoute> route) {
  deadline_.pause();
  std::unique_ptr<Connection> connection;
  if (!requires_http1_) connection = co_await stream_pool_.reserve_slot(slot_, route_, *pool_, deadline_);
  if (slot_) co_return true;
  co_await send_over_http1(std::move(route), request_, sink_, &deadline_, std::move(connection));
  co_return false;
}

void StreamExchange::open_stream(const asio::any_io_executor& strand) {
  stream_ = std::make_shared<Http2Stream>(strand, static_cast<StreamObserver&>(*this), route_, request_);
  slot_->open_stream(stream_, was_resent_as_stale_ || !(request_.repeatable || request_.pooled));
  deadline_.start_first_byte_timeout();
}

bool StreamExchange::poll() {
  if (sink_error_) std::rethrow_exception(sink_error_);
  deliver_update();
  if (is_finished()) return false;
  if (is_congested_ || get_current_time() < deadline_.get_expiry()) return true;
  throw deadline_.make_error(update_.is_request_sent);
}

asio::awaitable<void> StreamExchange::wait() {
  if (is_congested_) return wait_for_sink();
  timer_.expires_at(deadline_.get_expiry());
  return timer_.async_wait(asio::redirect_error(asio::use_awaitable, timer_result_));
}

asio::awaitable<void> StreamExchange::wait_for_sink() {
  deadline_.pause();
  const bool is_in_time = co_await run_with_deadline(deadline_.get_expiry(), sink_.drained());
  if (!is_in_time) throw deadline_.make_error(update_.is_request_sent);
  is_congested_ = false;
  update_.has_started ? deadline_.restart_idle_timeout(sink_) : deadline_.start_first_byte_timeout();
}

bool StreamExchange::prepare_resend() {
  if (!update_.error) return false;
  const ResendPolicy policy = update_.resend_policy;
  requires_http1_ = policy == ResendPolicy::over_http1;
  const bool is_stale = policy == ResendPolicy::if_repeatable && request_.repeatable && !was_resent_as_stale_ &&
                        deadline_.is_within_resend_window();
  const bool is_refused = policy == ResendPolicy::bounded && ++refusal_count_ < max_refusal_count;
  if (!requires_http1_ && !is_stale && !is_refused && policy != ResendPolicy::always) throw Error(*update_.error);
  was_resent_as_stale_ = was_resent_as_stale_ || is_stale;
  close_stream();
  update_ = {};
  return true;
}

void StreamExchange::on_stream_update() {
  has_update_ = true;
  if (is_congested_ || sink_error_) return;
  try {
    deliver_update();
  } catch (...) {
    sink_error_ = std::current_exception();
  }
  if (sink_error_ || is_congested_ || is_finished() || deadline_.get_expiry() < timer_.expiry()) timer_.cancel();
}

// While the sink is congested the next update is not taken, so the stream's flow-control window closes.
void StreamExchange::deliver_update() {
  while (!is_congested_ && (has_update_ || !update_.body.empty())) {
    if (update_.body.empty()) {
      has_update_ = false;
      update_ = slot_->take_update(*stream_);
      if (const auto head = std::move(update_.head)) sink_.on_head(std::move(*head));
    }
    if (!update_.body.empty()) {
      const auto bytes = std::string_view(update_.body).substr(delivered_bytes_, max_delivery_bytes);
      delivered_bytes_ += static_cast<std::uint32_t>(bytes.size());
      sink_.on_body(bytes);
    }
    if (delivered_bytes_ == update_.body.size()) {
      delivered_bytes_ = 0;
      return_body_buffer(update_.body);
    }
    if (is_finished()) return;
    // The first update says that the request has been sent, which is when a sink expects this first call.
    is_congested_ = sink_.congested();
    if (update_.has_started) deadline_.restart_idle_timeout(sink_);
  }
}

void StreamExchange::close_stream() {
  if (const auto stream = std::move(stream_)) {
    stream->observer = nullptr;
    if (!update_.has_ended) slot_->cancel_stream(stream);
  }
  if (const auto slot = std::move(slot_)) {
    stream_pool_.release_slot(slot, route_.options, keeps_connection_);
    notify_connection_idle();
  }
}

}  // namespace libagent::detail
