#pragma once

#include <cstdint>
#include <new>
#include <nghttp2/nghttp2.h>
#include <string_view>

namespace libagent::detail {

class Http2Session;

/// Configures nghttp2, and forwards its C callbacks to an `Http2Session`.
class SessionCallbacks {
 public:
  static nghttp2_session* make_session(Http2Session& self);
  static nghttp2_data_provider make_body_provider();

 private:
  struct Functions;
};

/// For the calls of nghttp2 that, with valid arguments, fail only for lack of memory.
inline void check_nghttp2_allocation(int result) {
  if (result == NGHTTP2_ERR_NOMEM) throw std::bad_alloc();
}

inline std::string_view view_bytes_as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

inline bool ends_stream(const nghttp2_frame_hd& frame) {
  return (frame.type == NGHTTP2_HEADERS || frame.type == NGHTTP2_DATA) && (frame.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

}  // namespace libagent::detail
