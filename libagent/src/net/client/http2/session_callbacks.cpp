#include "net/client/http2/session_callbacks.hpp"

#include "net/client/http2/session.hpp"
#include "net/client/transport.hpp"

namespace libagent::detail {
namespace {

// The default would limit a header block to 144 KiB. Distributions have backported this option, so no version tells.
template <class Options>
void raise_continuation_limit(Options* options) {
  constexpr std::size_t max_continuation_frames = 256;
  if constexpr (requires { nghttp2_option_set_max_continuations(options, max_continuation_frames); })
    nghttp2_option_set_max_continuations(options, max_continuation_frames);
}

}  // namespace

// nghttp2 holds no pointer to a stream. Each callback looks its stream up, and ignores one that has ended.
struct SessionCallbacks::Functions {
  using StreamPointer = Http2Session::StreamPointer;

  // An exception must not unwind through C.
  template <class Function>
  static int invoke(void* user_data, Function function) noexcept {
    try {
      function(*static_cast<Http2Session*>(user_data));
      return 0;
    } catch (...) {
      return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
  }

  template <class Function>
  static int invoke_for_stream(void* user_data, std::int32_t id, Function function) noexcept {
    return invoke(user_data, [&](Http2Session& self) {
      if (const StreamPointer* stream = self.find_stream(id)) function(self, *stream);
    });
  }

  static int on_frame_start(nghttp2_session* /*session*/, const nghttp2_frame_hd* frame, void* user_data) {
    const bool has_headers = frame->type == NGHTTP2_HEADERS || frame->type == NGHTTP2_CONTINUATION;
    const bool is_continued = has_headers && (frame->flags & NGHTTP2_FLAG_END_HEADERS) == 0;
    static_cast<Http2Session*>(user_data)->large_headers_stream_id_ = is_continued ? frame->stream_id : 0;
    return 0;
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t /*flags*/,
                       void* user_data) {
    return invoke_for_stream(user_data, frame->hd.stream_id, [&](Http2Session& self, const StreamPointer& stream) {
      self.on_header(stream, view_bytes_as_text(name, name_size), view_bytes_as_text(value, value_size));
    });
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user_data) {
    return invoke(user_data, [&](Http2Session& self) {
      const nghttp2_frame_hd& header = frame->hd;
      if (header.type == NGHTTP2_SETTINGS) self.has_settings_ = true;
      if (header.type == NGHTTP2_GOAWAY) self.on_goaway(frame->goaway);
      if (header.type != NGHTTP2_HEADERS && !ends_stream(header)) return;
      if (const StreamPointer* stream = self.find_stream(header.stream_id)) self.on_stream_frame(*stream, header);
    });
  }

  static int on_invalid_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, int error, void* user_data) {
    return invoke_for_stream(user_data, frame->hd.stream_id, [&](Http2Session& self, const StreamPointer& stream) {
      self.fail_stream(stream, make_invalid_reply_error(nghttp2_strerror(error)));
    });
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t id, const std::uint8_t* bytes,
                     std::size_t size, void* user_data) {
    return invoke(user_data, [&](Http2Session& self) { self.on_data(id, view_bytes_as_text(bytes, size)); });
  }

  static int on_frame_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user_data) {
    return invoke(user_data, [&](Http2Session& self) { self.on_frame_sent(*frame); });
  }

  static int on_frame_not_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, int error, void* user_data) {
    if (frame->hd.type != NGHTTP2_HEADERS) return 0;
    return invoke_for_stream(user_data, frame->hd.stream_id, [&](Http2Session& self, const StreamPointer& stream) {
      self.fail_stream(stream, make_no_reply_error(*stream->route, nghttp2_strerror(error)), ResendPolicy::bounded);
    });
  }

  static int on_stream_close(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t error_code, void* user_data) {
    return invoke_for_stream(user_data, id, [&](Http2Session& self, const StreamPointer& stream) {
      self.on_stream_reset(stream, error_code);
    });
  }

  static ssize_t read_request_body(nghttp2_session* /*session*/, std::int32_t id, std::uint8_t* buffer,
                                   std::size_t capacity, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                                   void* user_data) {
    const StreamPointer* stream = static_cast<Http2Session*>(user_data)->find_stream(id);
    if (stream == nullptr) return NGHTTP2_ERR_DEFERRED;
    RequestBodyCursor& body = (*stream)->unsent_body;
    const std::size_t size = body.read_some({reinterpret_cast<char*>(buffer), capacity});
    if (body.is_at_end()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }
};

nghttp2_session* SessionCallbacks::make_session(Http2Session& self) {
  nghttp2_session_callbacks* callbacks = nullptr;
  check_nghttp2_allocation(nghttp2_session_callbacks_new(&callbacks));
  const std::unique_ptr<nghttp2_session_callbacks, FreeWith<nghttp2_session_callbacks_del>> callbacks_owner(callbacks);
  nghttp2_session_callbacks_set_on_begin_frame_callback(callbacks, Functions::on_frame_start);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Functions::on_header);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Functions::on_frame);
  nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, Functions::on_invalid_frame);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Functions::on_data);
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, Functions::on_frame_sent);
  nghttp2_session_callbacks_set_on_frame_not_send_callback(callbacks, Functions::on_frame_not_sent);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Functions::on_stream_close);

  nghttp2_option* options = nullptr;
  check_nghttp2_allocation(nghttp2_option_new(&options));
  const std::unique_ptr<nghttp2_option, FreeWith<nghttp2_option_del>> options_owner(options);
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_max_send_header_block_length(options, NGHTTP2_MAX_WINDOW_SIZE);
  raise_continuation_limit(options);
#if NGHTTP2_VERSION_NUM >= 0x013200
  // Gateways forward white space around a value, which HTTP/1.1 allows.
  nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
#endif

  nghttp2_session* session = nullptr;
  check_nghttp2_allocation(nghttp2_session_client_new2(&session, callbacks, &self, options));
  return session;
}

nghttp2_data_provider SessionCallbacks::make_body_provider() {
  return {.source = {}, .read_callback = Functions::read_request_body};
}

}  // namespace libagent::detail
