#include "net/client/http2/session.hpp"

#include "net/client/http2/request_fields.hpp"
#include "net/client/http2/session_callbacks.hpp"
#include "net/client/transport.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>
#include <array>
#include <charconv>

namespace libagent::detail {
namespace {

Error make_oversized_header_error(std::uint32_t max_header_bytes) {
  constexpr std::uint32_t max_field_bytes = 65536;
  if (max_header_bytes <= max_field_bytes) return make_header_limit_error(max_header_bytes);
  return {ErrorCode::limit_exceeded, "over HTTP/2, one header of a reply may have at most 65536 bytes, and all 4 MiB"};
}

}  // namespace

Http2Session::Http2Session(std::int32_t first_stream_id) : session_(SessionCallbacks::make_session(*this)) {
  constexpr std::array<nghttp2_settings_entry, 2> settings{
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window_bytes}}};
  check_nghttp2_allocation(
      nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, settings.data(), settings.size()));
  // Only the streams' windows bound memory. A slow reader must not use up a window that all streams share.
  check_nghttp2_allocation(
      nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, NGHTTP2_MAX_WINDOW_SIZE));
  nghttp2_session_set_next_stream_id(session_.get(), first_stream_id);
}

void Http2Session::receive_bytes(std::string_view bytes) {
  const auto result =
      nghttp2_session_mem_recv(session_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (result < 0) protocol_error_ = nghttp2_strerror(static_cast<int>(result));
}

std::string_view Http2Session::take_output() {
  const std::uint8_t* bytes = nullptr;
  const auto result = nghttp2_session_mem_send(session_.get(), &bytes);
  if (result < 0) protocol_error_ = nghttp2_strerror(static_cast<int>(result));
  return result > 0 ? view_bytes_as_text(bytes, static_cast<std::size_t>(result)) : std::string_view();
}

std::uint32_t Http2Session::get_stream_limit() const {
  if (!is_accepting_streams_) return 0;
  // Under a limit of 0, nghttp2 queues the request until the server raises the limit.
  return std::max(1U, nghttp2_session_get_remote_settings(session_.get(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS));
}

void Http2Session::submit_request(const StreamPointer& stream) {
  const RequestFields request_fields(*stream->route, *stream->request);
  const auto fields = request_fields.get_fields();
  const nghttp2_data_provider body = SessionCallbacks::make_body_provider();
  const std::int32_t id = nghttp2_submit_request(session_.get(), nullptr, fields.data(), fields.size(),
                                                 stream->unsent_body.is_at_end() ? nullptr : &body, nullptr);
  if (id < 0) {
    has_exhausted_stream_ids_ = true;
    stop_accepting_streams();
    return reject_stream(stream, nghttp2_strerror(id));
  }
  stream->id = id;
  stream->is_connection_reused = has_received_head_;
  streams_.emplace(id, stream);
}

void Http2Session::reject_stream(const StreamPointer& stream, std::string_view reason) {
  fail_stream(stream, make_no_reply_error(*stream->route, reason),
              has_sent_request() || has_exhausted_stream_ids_ ? ResendPolicy::always : ResendPolicy::bounded);
}

void Http2Session::cancel_stream(Http2Stream& stream) {
  stream.update.has_ended = true;
  if (streams_.erase(stream.id) > 0)
    nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, stream.id, NGHTTP2_CANCEL);
}

StreamUpdate Http2Session::take_update(Http2Stream& stream) {
  StreamUpdate& pending = stream.update;
  stream.is_update_pending = false;
  stream.unacknowledged_bytes += static_cast<std::uint32_t>(pending.body.size());
  if (stream.unacknowledged_bytes >= stream_window_bytes / 8 && !pending.has_ended)
    nghttp2_session_consume_stream(session_.get(), stream.id, std::exchange(stream.unacknowledged_bytes, 0));
  return {.head = stream.has_head ? std::move(pending.head) : nullptr,
          .body = std::exchange(pending.body, {}),
          .error = std::move(pending.error),
          .resend_policy = pending.resend_policy,
          .is_request_sent = pending.is_request_sent,
          .has_started = pending.has_started,
          .has_ended = pending.has_ended};
}

Http2Session::StreamPointer Http2Session::take_updated_streams() {
  last_updated_ = nullptr;
  return std::move(first_updated_);
}

void Http2Session::submit_ping() { nghttp2_submit_ping(session_.get(), NGHTTP2_FLAG_NONE, nullptr); }

void Http2Session::submit_goaway() { nghttp2_session_terminate_session(session_.get(), NGHTTP2_NO_ERROR); }

void Http2Session::fail_streams(std::string_view reason) {
  stop_accepting_streams();
  for (const StreamPointer& stream : list_streams_after(0)) {
    if (stream->id > last_sent_stream_id_) {
      reject_stream(stream, reason);
    } else if (!protocol_error_.empty() && stream->id == large_headers_stream_id_) {
      // nghttp2 reports a header over its own limit as a failure of the connection.
      fail_stream(stream, make_oversized_header_error(stream->route->options.max_header_bytes));
    } else if (!protocol_error_.empty()) {
      fail_stream(stream, make_invalid_reply_error(protocol_error_));
    } else if (stream->update.has_started) {
      fail_stream(stream, make_truncated_reply_error(*stream->route, reason));
    } else {
      // A stream that outlasted GOAWAY is one that the server has accepted.
      const bool may_be_stale = stream->is_connection_reused && !has_received_goaway_;
      fail_stream(stream, make_no_reply_error(*stream->route, reason),
                  may_be_stale ? ResendPolicy::if_repeatable : ResendPolicy::never);
    }
  }
}

const Http2Session::StreamPointer* Http2Session::find_stream(std::int32_t id) const {
  const auto found = streams_.find(id);
  return found != streams_.end() ? &found->second : nullptr;
}

std::vector<Http2Session::StreamPointer> Http2Session::list_streams_after(std::int32_t id) const {
  std::vector<StreamPointer> streams;
  for (const auto& [stream_id, stream] : streams_) {
    if (stream_id > id) streams.push_back(stream);
  }
  std::ranges::sort(streams, {}, [](const StreamPointer& stream) { return stream->id; });
  return streams;
}

void Http2Session::announce_update(const StreamPointer& stream) {
  if (std::exchange(stream->is_update_pending, true)) return;
  (last_updated_ != nullptr ? last_updated_->next_updated : first_updated_) = stream;
  last_updated_ = stream.get();
}

// `stream` is a copy, since the argument may be the element that is erased.
void Http2Session::end_stream(StreamPointer stream) {  // NOLINT(performance-unnecessary-value-param)
  stream->update.has_ended = true;
  announce_update(stream);
  streams_.erase(stream->id);
}

void Http2Session::fail_stream(const StreamPointer& stream, Error error, ResendPolicy resend_policy) {
  stream->update.error = std::make_unique<Error>(std::move(error));
  stream->update.resend_policy = resend_policy;
  end_stream(stream);
}

void Http2Session::on_header(const StreamPointer& stream, std::string_view name, std::string_view value) {
  // As in HTTP/1.1, where ": " and a line break accompany each header.
  const std::size_t header_bytes = stream->header_bytes + name.size() + value.size() + 4;
  if (const std::uint32_t max_bytes = stream->route->options.max_header_bytes; header_bytes > max_bytes) {
    nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, stream->id, NGHTTP2_CANCEL);
    return fail_stream(stream, make_header_limit_error(max_bytes));
  }
  stream->header_bytes = static_cast<std::uint32_t>(header_bytes);
  if (stream->has_head) return;  // Trailers are discarded.
  std::unique_ptr<ResponseHead>& head = stream->update.head;
  if (name == ":status") {
    head = std::make_unique<ResponseHead>();
    head->headers.reserve(8);
    std::from_chars(value.data(), value.data() + value.size(), head->status);
  } else if (head) {
    head->headers.emplace_back(name, trim(value));
  }
}

void Http2Session::on_stream_frame(const StreamPointer& stream, const nghttp2_frame_hd& frame) {
  stream->header_bytes = 0;
  stream->update.has_started = true;
  const std::unique_ptr<ResponseHead>& head = stream->update.head;
  if (!stream->has_head && head && head->status >= 200) {
    stream->has_head = has_received_head_ = true;
    // The sink may destroy the request when it gets the head.
    if (!ends_stream(frame)) stream->unsent_body.copy_remainder();
  }
  if (!ends_stream(frame)) return announce_update(stream);
  // The server has replied without waiting for the rest of the request.
  if (!stream->update.is_request_sent)
    nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, stream->id, NGHTTP2_CANCEL);
  end_stream(stream);
}

void Http2Session::on_data(std::int32_t id, std::string_view bytes) {
  check_nghttp2_allocation(nghttp2_session_consume_connection(session_.get(), bytes.size()));
  const StreamPointer* stream = find_stream(id);
  if (stream == nullptr) return;
  std::string& body = (*stream)->update.body;
  if (body.empty()) borrow_body_buffer(body);
  body += bytes;
  announce_update(*stream);
}

void Http2Session::on_goaway(const nghttp2_goaway& frame) {
  has_received_goaway_ = true;
  stop_accepting_streams();
  const std::int32_t last_accepted_id = std::min(frame.last_stream_id, last_sent_stream_id_);
  ResendPolicy resend_policy = last_accepted_id > 0 ? ResendPolicy::always : ResendPolicy::bounded;
  if (frame.error_code == NGHTTP2_HTTP_1_1_REQUIRED) resend_policy = ResendPolicy::over_http1;
  const std::string reason = std::string("it sent GOAWAY with ") + nghttp2_http2_strerror(frame.error_code);
  for (const StreamPointer& stream : list_streams_after(last_accepted_id)) {
    if (!stream->update.has_started) fail_stream(stream, make_no_reply_error(*stream->route, reason), resend_policy);
  }
}

void Http2Session::on_frame_sent(const nghttp2_frame& frame) {
  if (frame.hd.type == NGHTTP2_HEADERS) last_sent_stream_id_ = frame.hd.stream_id;
  // This is how nghttp2 reports most violations of the protocol.
  if (frame.hd.type == NGHTTP2_GOAWAY && frame.goaway.error_code != NGHTTP2_NO_ERROR)
    protocol_error_ = std::string("HTTP/2 ") + nghttp2_http2_strerror(frame.goaway.error_code);
  if (!ends_stream(frame.hd)) return;
  if (const StreamPointer* stream = find_stream(frame.hd.stream_id)) {
    (*stream)->update.is_request_sent = true;
    announce_update(*stream);
  }
}

void Http2Session::on_stream_reset(const StreamPointer& stream, std::uint32_t error_code) {
  const std::string reason = std::string("the stream was reset with ") + nghttp2_http2_strerror(error_code);
  if (stream->update.has_started) return fail_stream(stream, make_truncated_reply_error(*stream->route, reason));
  ResendPolicy resend_policy = ResendPolicy::never;
  if (error_code == NGHTTP2_REFUSED_STREAM) resend_policy = ResendPolicy::bounded;
  if (error_code == NGHTTP2_HTTP_1_1_REQUIRED) resend_policy = ResendPolicy::over_http1;
  fail_stream(stream, make_no_reply_error(*stream->route, reason), resend_policy);
}

}  // namespace libagent::detail
