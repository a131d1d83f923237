#pragma once

#include "net/client/route.hpp"

#include <libagent/net/http_client.hpp>

#include <span>

namespace libagent::detail {

/// Whether a request whose stream failed may be sent again.
enum class ResendPolicy : std::uint8_t {
  never,
  if_repeatable,  ///< A reused connection closed before any reply, so the server may have processed the request.
  bounded,        ///< The server did not process the request.
  always,         ///< As `bounded`, because a connection that served earlier requests is being replaced.
  over_http1,     ///< The server answered HTTP_1_1_REQUIRED.
};

/// What has arrived on a stream since its observer last took it.
struct StreamUpdate {
  std::unique_ptr<ResponseHead> head;
  std::string body;
  std::unique_ptr<Error> error;
  ResendPolicy resend_policy = ResendPolicy::never;
  bool is_request_sent = false;
  bool has_started = false;  ///< Any part of a reply has arrived, even an interim one.
  bool has_ended = false;
};

class StreamObserver {
 public:
  /// Called on the stream's executor, and not again until the observer has taken the update.
  virtual void on_stream_update() = 0;

 protected:
  ~StreamObserver() = default;
};

/// The part of a request's body that has not been sent yet.
class RequestBodyCursor {
 public:
  explicit RequestBodyCursor(std::span<const std::string_view> buffers);

  bool is_at_end() const { return current_.empty(); }
  std::size_t read_some(std::span<char> output);
  /// Copies the remaining bytes, so that the request may be destroyed.
  void copy_remainder();

 private:
  void skip_empty_buffers();

  std::string_view current_;
  std::span<const std::string_view> following_;
  std::unique_ptr<std::string> remainder_;
};

/// The state that one exchange shares with its connection. It holds no buffer between updates.
struct Http2Stream {
  Http2Stream(boost::asio::any_io_executor strand, StreamObserver& observer, const HttpRoute& route,
              const HttpRequest& request)
      : strand(std::move(strand)), observer(&observer), route(&route), request(&request), unsent_body(request.body) {}

  boost::asio::any_io_executor strand;
  StreamObserver* observer;  ///< Used only on `strand`. Null once the exchange has left.

  // The connection's mutex guards the rest.
  const HttpRoute* route;      ///< Valid until the stream has ended.
  const HttpRequest* request;  ///< Valid until the stream has ended or has its head.
  RequestBodyCursor unsent_body;
  StreamUpdate update;
  std::shared_ptr<Http2Stream> next_updated;  ///< Links the streams whose observers are about to be called.
  std::int32_t id = 0;                        ///< 0 until the request is submitted.
  std::uint32_t header_bytes = 0;
  std::uint32_t unacknowledged_bytes = 0;  ///< Taken by the observer, and not yet returned to the flow-control window.
  bool is_update_pending = false;
  bool is_connection_reused = false;
  bool has_head = false;
};

/// Streams borrow their buffers from a cache of the calling thread, so that a token needs no allocation.
void borrow_body_buffer(std::string& buffer);
void return_body_buffer(std::string& buffer);

}  // namespace libagent::detail
