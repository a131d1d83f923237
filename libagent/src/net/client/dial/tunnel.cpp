#include "net/client/dial/tunnel.hpp"

#include "net/client/http1/response_parser.hpp"
#include "net/message_head.hpp"
#include "support/namespace.hpp"

namespace libagent::detail {
namespace {

class StatusSink final : public ResponseSink {
 public:
  void on_head(ResponseHead head) override { status = head.status; }
  void on_body(std::string_view /*bytes*/) override {}

  int status = 0;
};

std::string format_connect_request(const HttpRoute& route) {
  const std::string authority = route.server.authority();
  return format_request_head({.method = "CONNECT", .target = authority}, authority, route.proxy_authorization.reveal());
}

}  // namespace

asio::awaitable<void> open_tunnel(Connection& connection, const HttpRoute& route) {
  const std::string head = format_connect_request(route);
  const std::string_view head_view = head;
  co_await connection.write(std::span(&head_view, 1));
  StatusSink sink;
  ResponseParser parser(sink, true, route.options.max_header_bytes);
  std::array<char, 512> buffer{};
  while (!parser.is_done() && !connection.is_closed()) {
    if (!connection.may_have_more()) {
      const auto [error, size] = co_await connection.receive(asio::as_tuple(asio::use_awaitable));
      connection.record_read_result(error, size);
    }
    parser.feed({buffer.data(), connection.read_some(buffer)});
  }
  if (sink.status / 100 == 2) co_return;
  throw Error(ErrorCode::connection,
              "the proxy " + route.proxy->authority() + " did not connect to " + route.server.authority() + ": " +
                  (sink.status == 0 ? connection.get_close_reason() : "status " + std::to_string(sink.status)),
              {.status = sink.status, .retryable = sink.status / 100 != 4});
}

}  // namespace libagent::detail
