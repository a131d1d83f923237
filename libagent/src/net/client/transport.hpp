#pragma once

#include "net/client/route.hpp"

#include <libagent/net/http_client.hpp>

namespace libagent::detail {

/// One version of HTTP under `HttpClient`. A transport has no state: its connections are in the caller's `Pool`.
class Transport {
 public:
  /// Has the contract of `HttpClient::send`.
  virtual boost::asio::awaitable<void> send(std::shared_ptr<const HttpRoute> route, const HttpRequest& request,
                                            ResponseSink& sink) const = 0;

 protected:
  ~Transport() = default;
};

const Transport& get_http1_transport();
/// Uses HTTP/1.1 with a server that declines `h2`. Defined only in a build with nghttp2.
const Transport& get_http2_transport();

// The errors that both transports report.

Error make_socket_error(const HttpRoute& route, const boost::system::system_error& error);
Error make_no_reply_error(const HttpRoute& route, std::string_view reason);
Error make_truncated_reply_error(const HttpRoute& route, std::string_view reason);
Error make_invalid_reply_error(std::string_view reason);
Error make_header_limit_error(std::uint32_t max_header_bytes);

}  // namespace libagent::detail
