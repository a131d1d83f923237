#include "net/client/connection.hpp"
#include "net/client/dial/resolver.hpp"
#include "support/namespace.hpp"
#include "support/reserved_port.hpp"
#include "unit/net/http_support.hpp"

#include <boost/asio/ip/tcp.hpp>

namespace libagent::testing {
namespace {

void expect_missed(const HttpClient& client, const std::string& deadline) {
  const auto error = failure_of<Error>(get(client));
  EXPECT_EQ(error.code(), ErrorCode::timeout);
  EXPECT_THAT(error.what(), HasSubstr("the " + deadline + " deadline"));
  EXPECT_TRUE(error.details().retryable);
}

// Completes TCP handshakes, and never says a word.
struct SilentListener {
  asio::io_context context;
  asio::ip::tcp::acceptor acceptor{context, {asio::ip::address_v4::loopback(), 0}};

  Url url() const { return Url::parse("https://127.0.0.1:" + std::to_string(acceptor.local_endpoint().port()), "url"); }
};

}  // namespace

TEST(Deadlines, ConnectCoversTheTlsHandshake) {
  const SilentListener listener;
  expect_missed(HttpClient(listener.url(), {.timeouts = {.connect = 30ms}}), "connect");
}

TEST(Deadlines, FirstByte) {
  const ScriptedServer server({raw_reply("", Ending::stall)});
  expect_missed(client_of(server, {.timeouts = {.first_byte = 30ms}}), "first_byte");
  EXPECT_TRUE(server.wait_until_closed());
}

TEST(Deadlines, FirstByteHoldsAfterTheSinkWasCongested) {
  struct Slow final : ResponseSink {
    void on_head(ResponseHead /*head*/) override {}
    void on_body(std::string_view /*bytes*/) override {}
    bool congested() override { return std::exchange(behind, false); }
    asio::awaitable<void> drained() override { co_return; }
    bool behind = true;
  } sink;
  const ScriptedServer server({raw_reply("", Ending::stall)});
  const HttpClient client = client_of(server, {.timeouts = {.first_byte = 30ms, .total = 10s}});
  EXPECT_THAT(failure_of<Error>(client.send(HttpRequest(), sink)).what(), HasSubstr("first_byte"));
}

TEST(Deadlines, Idle) {
  const ScriptedServer server({{.body = "a", .ending = Ending::stall}});
  expect_missed(client_of(server, {.timeouts = {.idle = 30ms}}), "idle");
}

TEST(Deadlines, IdleStartsAgainWithEachRead) {
  const ScriptedServer server({{.body = std::string(60, 'a'), .piece_size = 1, .pace = 50ms}});
  EXPECT_THAT(wait(get(client_of(server, {.timeouts = {.idle = 2500ms}}))), SizeIs(60));
}

TEST(Deadlines, TotalEndsAReplyThatDripsOrFloodsForEver) {
  for (const auto pace : {5ms, 0ms}) {
    const ScriptedServer server({{.body = "ab", .piece_size = 1, .pace = pace, .repeat = 1'000'000'000}});
    expect_missed(client_of(server, {.timeouts = {.total = 100ms}}), "total");
  }
}

TEST(Deadlines, EachCanBeTurnedOff) {
  const ScriptedServer server({{.body = "a", .delay = 10ms}});
  constexpr auto never = Duration::max();
  EXPECT_EQ(wait(get(client_of(server, {.timeouts = {never, never, never, never}, .keep_alive = never}))), "a");
}

TEST(Deadlines, AllWhoWaitForASilentServerFail) {
  const SilentListener listener;
  const HttpClient client(listener.url(), {.timeouts = {.connect = 50ms}});
  asio::io_context context;
  std::string outcomes;
  for (int i = 0; i < 200; ++i) {
    asio::co_spawn(context, get_each(client, 1),
                   [&](const std::exception_ptr&, const std::string& one) { outcomes += one; });
  }
  context.run();
  EXPECT_EQ(outcomes.size(), 200 * std::string("<timeout>").size());
}

TEST(KeepAlive, AConnectionIsNotReusedCloseToTheServersTimeout) {
  const std::map<std::string, std::size_t> expected_connection_counts{{"timeout=5, max=100", 2},
                                                                      {"max=9, Timeout = \"5\"", 2},
                                                                      {"timeout=0", 3},
                                                                      {"timeout=soon", 1},
                                                                      {"timeout=99999999999", 1}};
  for (const auto& [header, expected_count] : expected_connection_counts) {
    ManualClock clock;
    const ScriptedServer server({{.headers = {{"Keep-Alive", header}}, .body = "a"}}, {.tls = false});
    const HttpClient client = client_of(server);
    const std::array delays{3500ms, 4500ms, 0ms};
    const auto scenario = [&]() -> asio::awaitable<void> {
      for (const auto delay : delays) {
        co_await get(client);
        clock.advance_time(delay);
      }
    };
    wait(scenario());
    EXPECT_EQ(server.connections(), expected_count) << header;
  }
}

TEST(Connecting, ARefusalNamesTheServer) {
  const ReservedPort refusing;
  const Url url = Url::parse("https://127.0.0.1:" + refusing.number(), "url");
  const auto error = failure_of<Error>(get(HttpClient(url, {})));
  EXPECT_EQ(error.code(), ErrorCode::connection);
  EXPECT_THAT(error.what(), HasSubstr(url.authority()));
}

TEST(Connecting, TurnsOnKeepaliveSoThatADeadPeerIsFound) {
  SilentListener listener;
  asio::io_context io;
  asio::ip::tcp::socket socket(io);
  socket.connect(listener.acceptor.local_endpoint());
  const int descriptor = socket.native_handle();
  const Connection connection(std::move(socket));
  const auto get_option = [&](int level, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    getsockopt(descriptor, level, name, &value, &size);
    return value;
  };
  EXPECT_EQ(get_option(SOL_SOCKET, SO_KEEPALIVE), 1);
  EXPECT_EQ(get_option(IPPROTO_TCP, TCP_KEEPIDLE) +
                get_option(IPPROTO_TCP, TCP_KEEPCNT) * get_option(IPPROTO_TCP, TCP_KEEPINTVL),
            60);
  EXPECT_EQ(get_option(IPPROTO_TCP, TCP_USER_TIMEOUT), 60'000);
}

TEST(Connecting, ANameIsLookedUpOnceUntilForgotten) {
  CachedResolver resolver;
  // One resolver serves one host, so asking it about another port shows whether it looked again.
  const auto port_found = [&](int asked) {
    const Url url = Url::parse("http://localhost:" + std::to_string(asked), "url");
    return wait(resolver.resolve(url)).at(0).port();
  };
  EXPECT_EQ(port_found(1), 1);
  EXPECT_EQ(port_found(2), 1);
  resolver.clear_cache();
  EXPECT_EQ(port_found(3), 3);
}

}  // namespace libagent::testing
