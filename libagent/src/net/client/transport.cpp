#include "net/client/transport.hpp"

#include <boost/system/system_error.hpp>

namespace libagent::detail {

Error make_socket_error(const HttpRoute& route, const boost::system::system_error& error) {
  return {ErrorCode::connection, route.server.authority() + ": " + error.code().message(), {.retryable = true}};
}

Error make_no_reply_error(const HttpRoute& route, std::string_view reason) {
  return {
      ErrorCode::connection, route.server.authority().append(" sent no reply: ").append(reason), {.retryable = true}};
}

Error make_truncated_reply_error(const HttpRoute& route, std::string_view reason) {
  return {ErrorCode::truncated,
          "the reply from " + route.server.authority().append(" broke off: ").append(reason),
          {.retryable = true}};
}

Error make_invalid_reply_error(std::string_view reason) {
  return {ErrorCode::protocol, "the server's reply is not valid HTTP: " + std::string(reason), {.retryable = true}};
}

Error make_header_limit_error(std::uint32_t max_header_bytes) {
  return {ErrorCode::limit_exceeded, "the reply went past max_header_bytes = " + std::to_string(max_header_bytes)};
}

}  // namespace libagent::detail
