#pragma once

#include <libagent/net/http_client.hpp>

#include <memory>
#include <string_view>

namespace libagent::detail {

/// Reads one HTTP response from chunks of any size, and hands its body to a sink without copying.
class ResponseParser {
 public:
  /// `head_only` is for the replies to HEAD and CONNECT, which have no body whatever their headers say.
  ResponseParser(ResponseSink& sink, bool head_only, std::uint32_t max_header_bytes);
  ResponseParser(const ResponseParser&) = delete;
  ResponseParser& operator=(const ResponseParser&) = delete;
  ~ResponseParser();

  /// Throws `Error` with `protocol` or `limit_exceeded`.
  void feed(std::string_view bytes);
  /// The peer has closed cleanly, which ends a body that has no stated length.
  void feed_end();

  bool has_started() const { return started_; }
  bool is_done() const;
  /// Whether the connection can serve another request.
  bool is_reusable() const;
  /// The `timeout` of the `Keep-Alive` header, or `Duration::max()`.
  Duration get_keep_alive_timeout() const;

 private:
  class Beast;

  ResponseSink& sink_;
  bool head_only_;
  bool started_ = false;
  std::uint32_t max_header_bytes_;
  std::unique_ptr<Beast> beast_;
  std::string unparsed_;
};

}  // namespace libagent::detail
