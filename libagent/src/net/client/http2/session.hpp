#pragma once

#include "net/client/http2/stream.hpp"

#include <nghttp2/nghttp2.h>
#include <unordered_map>

namespace libagent::detail {

/// The client's side of the HTTP/2 protocol, on nghttp2. It does no I/O and is not thread-safe.
class Http2Session {
 public:
  using StreamPointer = std::shared_ptr<Http2Stream>;

  /// The most that a stream buffers for a slow reader.
  static constexpr std::int32_t stream_window_bytes = 256 << 10;

  /// Queues the connection preface.
  explicit Http2Session(std::int32_t first_stream_id);
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;
  ~Http2Session() = default;

  void receive_bytes(std::string_view bytes);
  /// The next bytes to send, or none. They are valid until the next call.
  std::string_view take_output();
  bool has_output() const { return nghttp2_session_want_write(session_.get()) != 0; }
  /// Not empty once the server has violated the protocol, after which the connection must be closed.
  std::string_view get_protocol_error() const { return protocol_error_; }

  bool has_settings() const { return has_settings_; }
  /// The server's limit on concurrent streams, or 0 if no more may be opened on this connection.
  std::uint32_t get_stream_limit() const;
  bool has_streams() const { return !streams_.empty(); }
  bool has_sent_request() const { return last_sent_stream_id_ > 0; }

  void submit_request(const StreamPointer& stream);
  /// Ends a stream whose request was never sent, so that it goes to another connection.
  void reject_stream(const StreamPointer& stream, std::string_view reason);
  /// Resets the stream, and tells its observer nothing.
  void cancel_stream(Http2Stream& stream);
  /// Takes the update that was announced, and returns its size to the flow-control window.
  StreamUpdate take_update(Http2Stream& stream);
  /// The first of the streams that have a new update, which are linked by `next_updated`.
  StreamPointer take_updated_streams();

  void submit_ping();
  void submit_goaway();
  void stop_accepting_streams() { is_accepting_streams_ = false; }
  /// Ends every stream, because the connection has closed.
  void fail_streams(std::string_view reason);

 private:
  friend class SessionCallbacks;

  const StreamPointer* find_stream(std::int32_t id) const;
  std::vector<StreamPointer> list_streams_after(std::int32_t id) const;
  void announce_update(const StreamPointer& stream);
  void end_stream(StreamPointer stream);
  void fail_stream(const StreamPointer& stream, Error error, ResendPolicy resend_policy = ResendPolicy::never);

  void on_header(const StreamPointer& stream, std::string_view name, std::string_view value);
  void on_stream_frame(const StreamPointer& stream, const nghttp2_frame_hd& frame);
  void on_data(std::int32_t id, std::string_view bytes);
  void on_goaway(const nghttp2_goaway& frame);
  void on_frame_sent(const nghttp2_frame& frame);
  void on_stream_reset(const StreamPointer& stream, std::uint32_t error_code);

  std::unique_ptr<nghttp2_session, FreeWith<nghttp2_session_del>> session_;
  std::unordered_map<std::int32_t, StreamPointer> streams_;
  StreamPointer first_updated_;
  Http2Stream* last_updated_ = nullptr;
  std::string protocol_error_;
  std::int32_t last_sent_stream_id_ = 0;
  std::int32_t large_headers_stream_id_ = 0;  // Set while a header block of several frames is being decoded.
  bool has_settings_ = false;
  bool has_received_head_ = false;
  bool has_received_goaway_ = false;
  bool has_exhausted_stream_ids_ = false;
  bool is_accepting_streams_ = true;
};

}  // namespace libagent::detail
