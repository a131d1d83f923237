#pragma once

#include "net/client/http2/stream_pool.hpp"

namespace libagent::detail {

/// One request and its reply over HTTP/2, on the caller's strand. It lives in the frame of the coroutine that sends the
/// request. Tokens reach the sink by callback, while that coroutine waits on the deadline's timer; it resumes only when
/// the stream ends, the sink is congested or the deadline needs attention.
class StreamExchange final : private StreamObserver {
 public:
  StreamExchange(const boost::asio::any_io_executor& strand, const HttpRoute& route, const HttpRequest& request,
                 ResponseSink& sink);
  StreamExchange(const StreamExchange&) = delete;
  StreamExchange& operator=(const StreamExchange&) = delete;
  ~StreamExchange();  // NOLINT(bugprone-exception-escape)

  bool try_reserve_slot();
  /// Returns false if it has instead performed the whole exchange over HTTP/1.1.
  boost::asio::awaitable<bool> reserve_slot_or_fall_back(std::shared_ptr<const HttpRoute> route);
  void open_stream(const boost::asio::any_io_executor& strand);

  /// Passes what has arrived to the sink. Returns whether more is to come. Throws a timeout, or what the sink threw.
  bool poll();
  /// Waits until `poll` is worth calling.
  boost::asio::awaitable<void> wait();

  /// For a stream that has ended: returns whether the request must be sent again, or throws the stream's error.
  bool prepare_resend();

 private:
  void on_stream_update() override;
  void deliver_update();
  bool is_finished() const { return update_.has_ended && update_.body.empty(); }
  boost::asio::awaitable<void> wait_for_sink();
  void close_stream();

  const HttpRoute& route_;
  const HttpRequest& request_;
  ResponseSink& sink_;
  std::shared_ptr<Pool> pool_;
  StreamPool& stream_pool_;
  StreamPool::Slot slot_;
  std::shared_ptr<Http2Stream> stream_;
  ExchangeDeadline deadline_;
  Timer timer_;
  boost::system::error_code timer_result_;  // Ignored: `poll` finds out why the wait ended.
  StreamUpdate update_;                     // Its body is empty unless the sink is congested.
  std::exception_ptr sink_error_;
  std::uint32_t delivered_bytes_ = 0;  // Of `update_.body`.
  std::uint8_t refusal_count_ = 0;
  bool keeps_connection_;
  bool has_update_ = false;
  bool is_congested_ = false;
  bool was_resent_as_stale_ = false;
  bool requires_http1_ = false;
};

}  // namespace libagent::detail
