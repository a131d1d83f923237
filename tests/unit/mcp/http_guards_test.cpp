// What our server makes of requests that our client would never send.

#include "unit/mcp/mcp_support.hpp"

namespace libagent::testing {
namespace {

int status_of(const Served& served, const std::string& headers, const std::string& body = greeting) {
  return std::stoi(RawClient(served.http, raw_post(headers, body)).read_all().substr(9));
}

TEST(MCPGuards, ChecksHostAndOrigin) {
  const Served served({}, {.allowed_hosts = {"tools.example.test"}, .allowed_origins = {"https://app.example.test"}});
  const auto with_host = [&](const std::string& host) {
    return status_of(served, "Content-Type: application/json\r\nHost: " + host + "\r\n");
  };
  for (const char* good : {"localhost:80", "127.0.0.1", "[::1]:8", "Tools.Example.Test:443"})
    EXPECT_EQ(with_host(good), 200) << good;
  for (const char* bad : {"", "other.test", "localhost.other.test", "127.0.0.1.other.test", "localhost:1@other.test"})
    EXPECT_EQ(with_host(bad), 403) << bad;
  const auto with_origin = [&](const std::string& origin) {
    return status_of(served, usual_headers("Origin: " + origin + "\r\n"));
  };
  for (const char* good : {"http://localhost:3000", "https://app.example.test"})
    EXPECT_EQ(with_origin(good), 200) << good;
  for (const char* bad : {"null", "", "http://app.example.test", "http://localhost.other.test"})
    EXPECT_EQ(with_origin(bad), 403) << bad;
}

TEST(MCPGuards, RefusesBadMessages) {
  const Served served({}, {.max_message_bytes = 1000});
  EXPECT_EQ(status_of(served, "Host: localhost\r\nContent-Type: text/plain\r\n"), 415);
  EXPECT_EQ(status_of(served, usual_headers(), std::string(1001, ' ')), 413);
  for (const char* bad : {"", "{", "[]", "7", R"({"id":1,"method":"initialize"})",
                          R"({"jsonrpc":"2.0","id":{},"method":"x"})", ping_request}) {
    EXPECT_EQ(status_of(served, usual_headers(), bad), 400) << bad;
  }
}

TEST(MCPGuards, ASessionIsItsTenantsOwnAndTheOldestMakesRoom) {
  const auto by_header = [](const IncomingRequest& request) -> asio::awaitable<std::optional<std::string>> {
    co_return std::string(request.header("x-user"));
  };
  const Served served({}, {.authenticate = by_header, .max_sessions = 2});
  const std::string ada = session_header(served, "X-User: ada\r\n");
  const std::string older = session_header(served);
  EXPECT_EQ(status_of(served, usual_headers(ada + "X-User: bob\r\n"), ping_request), 404);
  EXPECT_EQ(status_of(served, usual_headers(ada + "X-User: ada\r\n"), ping_request), 200);
  session_header(served);
  EXPECT_EQ(status_of(served, usual_headers(older), ping_request), 404);
  EXPECT_EQ(status_of(served, usual_headers(ada + "X-User: ada\r\n"), ping_request), 200);
}

TEST(MCPGuards, AHandshakeCallOutlivesItsConnection) {
  std::atomic<int> stage = 0;
  const auto work = [&]() -> asio::awaitable<void> {
    for (stage = 1; stage == 1;) co_await sleep_for(1ms);
    co_await sleep_for(50ms);
    stage = 3;
  };
  const Served served({make_tool("work", "", work)});
  {
    const RawClient client(served.http,
                           raw_post(usual_headers(session_header(served)),
                                    R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"work"}})"));
    ASSERT_TRUE(comes_true([&] { return stage == 1; }));
  }
  stage = 2;
  EXPECT_TRUE(comes_true([&] { return stage == 3; }));
}

}  // namespace
}  // namespace libagent::testing
