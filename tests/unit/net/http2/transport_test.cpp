#include "net/client/transport.hpp"

#include "support/connect_proxy.hpp"
#include "unit/net/http_support.hpp"

#include <boost/asio/detached.hpp>

namespace libagent::testing {
namespace {

#ifndef LIBAGENT_WITH_HTTP2

TEST(Http2, IsAnInvalidOptionInABuildWithoutIt) {
  EXPECT_THAT(config_error_of([] { HttpClient(Url::parse("https://localhost", "url"), {.http2 = true}); }),
              HasSubstr("nghttp2"));
}

#else

const ServerOptions http2_server{.http2 = true};

HttpClient make_http2_client(const ScriptedServer& server, HttpOptions options = {}) {
  options.http2 = true;
  return client_of(server, std::move(options));
}

void start_gets(asio::io_context& context, const HttpClient& client, int count, std::string& outcomes) {
  while (count-- > 0) {
    asio::co_spawn(context, get_each(client, 1),
                   [&](const std::exception_ptr&, const std::string& outcome) { outcomes += outcome; });
  }
}

void run_until(asio::io_context& context, const std::function<bool()>& condition) {
  ASSERT_TRUE(comes_true([&] {
    context.restart();
    context.run_for(2ms);
    return condition();
  }));
}

struct CountingSink : ResponseSink {
  void on_head(ResponseHead /*head*/) override {}
  void on_body(std::string_view bytes) override { byte_count += bytes.size(); }

  std::size_t byte_count = 0;
};

struct PausedSink final : CountingSink {
  void on_head(ResponseHead /*head*/) override { has_head = true; }
  bool congested() override { return is_paused && has_head; }
  asio::awaitable<void> drained() override {
    while (is_paused) co_await sleep_for(1ms);
  }

  bool is_paused = true;
  bool has_head = false;
};

TEST(Http2, IsUsedOnlyIfBothSidesWantIt) {
  for (const bool server_has_it : {false, true}) {
    for (const bool client_has_it : {false, true}) {
      const ScriptedServer server({{.body = "a"}, {.status = 500, .body = "b"}}, {.http2 = server_has_it});
      EXPECT_EQ(wait(get_each(client_of(server, {.http2 = client_has_it}), 3)), "abb");
      EXPECT_EQ(server.requests().at(2).http2, server_has_it && client_has_it);
      EXPECT_EQ(server.connections(), 1U);
      EXPECT_TRUE(server.wait_until_closed());
    }
  }
  const ScriptedServer plain({{.body = "a"}}, {.tls = false});
  EXPECT_EQ(wait(get(make_http2_client(plain))), "a");
}

TEST(Http2, AColdStartOpensOnlyTheConnectionsThatTheStreamLimitRequires) {
  for (const bool has_http2 : {true, false}) {
    const ScriptedServer server({{.body = "a", .ending = Ending::stall}},
                                {.http2 = has_http2, .max_concurrent_streams = 10});
    std::string outcomes;
    {
      asio::io_context context;
      start_gets(context, make_http2_client(server), 25, outcomes);
      run_until(context, [&] { return server.request_count() == 25; });
      EXPECT_EQ(server.connections(), has_http2 ? 3U : 25U);
    }
    EXPECT_EQ(outcomes, "");
    EXPECT_TRUE(server.wait_until_closed()) << "the context was destroyed with its streams in flight";
  }
}

TEST(Http2, AContextMayBeDestroyedAfterAnyHandler) {
  const ScriptedServer server({{.body = "ab", .piece_size = 1}}, {.http2 = true, .max_concurrent_streams = 2});
  const HttpClient client = make_http2_client(server);
  std::string outcomes;
  for (int handler_count = 1; outcomes != "ababab"; handler_count += 1 + handler_count / 16) {
    outcomes.clear();
    asio::io_context context;
    start_gets(context, client, 3, outcomes);
    for (int i = 0; i < handler_count; ++i) context.run_one();
    ASSERT_THAT(outcomes, Not(HasSubstr("<")));
  }
  EXPECT_TRUE(server.wait_until_closed());
}

TEST(Http2, AllWhoWaitForAConnectionShareItsFailure) {
  const ScriptedServer server({{.body = "a"}}, {.certificate = Certificate::expired, .http2 = true});
  asio::io_context context;
  std::string outcomes;
  start_gets(context, make_http2_client(server), 3, outcomes);
  context.run();
  EXPECT_EQ(outcomes, "<tls><tls><tls>");
  EXPECT_EQ(server.connections(), 1U);
}

TEST(Http2, AnotherRequestConnectsWhenTheFirstGivesUp) {
  const ScriptedServer server({{.body = "a"}}, http2_server);
  asio::io_context context;
  std::string outcomes;
  start_gets(context, make_http2_client(server, {.timeouts = {.total = 0ms}}), 1, outcomes);
  start_gets(context, make_http2_client(server), 2, outcomes);
  context.run();
  EXPECT_EQ(outcomes, "<timeout>aa");
}

asio::awaitable<void> expect_echoes(HttpClient client, std::string text) {
  const HttpRequest request{.method = "POST", .body = {text}};
  for (int i = 0; i < 10; ++i) {
    const HttpResponse response = co_await client.fetch(request, 10'000);
    EXPECT_EQ(response.body, text);
  }
}

TEST(Http2, StreamsKeepTheirBytesOnManyThreadsAndManyContexts) {
  const auto echo = [](const ReceivedRequest& request) { return ServerReply{.body = request.body, .piece_size = 100}; };
  const ScriptedServer server(echo, {.record = false, .http2 = true, .max_concurrent_streams = 8});
  const HttpClient client = make_http2_client(server);
  std::array<asio::io_context, 2> contexts;
  std::atomic<int> finished_count = 0;
  for (int i = 0; i < 40; ++i) {
    asio::co_spawn(contexts.at(i % 2), expect_echoes(client, std::string(1000 + i, static_cast<char>('A' + i))),
                   [&](const std::exception_ptr& error) { finished_count += error ? 0 : 1; });
  }
  {
    std::vector<std::jthread> threads;
    for (const int index : {0, 0, 0, 1}) threads.emplace_back([&, index] { contexts.at(index).run(); });
  }
  EXPECT_EQ(finished_count, 40);
  EXPECT_LE(server.connections(), 6U);
}

TEST(Http2, ASlowReaderStallsOnlyItsOwnStreamAndBuffersOneWindow) {
  const ScriptedServer server({{.body = std::string(10'000, 'x'), .repeat = 200}}, http2_server);
  const HttpClient client = make_http2_client(server);
  const HttpRequest request;
  PausedSink slow;
  CountingSink fast;
  asio::io_context context;
  asio::co_spawn(context, client.send(request, slow), asio::detached);
  asio::co_spawn(context, client.send(request, fast), asio::detached);
  run_until(context, [&] { return fast.byte_count == 2'000'000 && slow.has_head; });
  EXPECT_LE(slow.byte_count, 16384U);
  EXPECT_LE(server.bytes_sent(), 2'000'000U + (512U << 10U));
  slow.is_paused = false;
  context.run();
  EXPECT_EQ(slow.byte_count, 2'000'000U);
  EXPECT_EQ(server.connections(), 1U);
}

TEST(Http2, ARequestArrivesWholeWithoutItsConnectionSpecificHeaders) {
  const ScriptedServer server({{.body = "ok"}}, http2_server);
  const std::string large(3'000'000, 'x');
  const HttpRequest request{
      .method = "POST",
      .target = "/a?b=c",
      .headers = {{"X-One", " 1 "}, {"Connection", "close"}, {"Keep-Alive", "5"}, {"TE", "gzip"}, {"Upgrade", "h2c"}},
      .body = {"<", "", large, ">"}};
  EXPECT_EQ(wait(make_http2_client(server).fetch(request, 10)).body, "ok");
  const auto received = server.requests().at(0);
  EXPECT_TRUE(received.body == "<" + large + ">");
  EXPECT_EQ(received.target, "/a?b=c");
  EXPECT_EQ(received.headers, (HeaderList{{"host", server.url().substr(8)},
                                          {"x-one", "1"},
                                          {"user-agent", "libagent"},
                                          {"content-length", "3000002"}}));
}

TEST(Http2, AnInvalidRequestIsNotSent) {
  const ScriptedServer server({{.body = "a"}}, http2_server);
  for (const HttpRequest& request : {HttpRequest{.target = "/a b"}, HttpRequest{.headers = {{"x", "a\r\nb: c"}}},
                                     HttpRequest{.headers = {{":authority", "other"}}}}) {
    EXPECT_EQ(failure_of<Error>(make_http2_client(server).fetch(request, 10)).code(), ErrorCode::invalid_config);
  }
  EXPECT_EQ(server.request_count(), 0U);
}

TEST(Http2, AReplyToHeadHasNoBody) {
  const ScriptedServer server({{.headers = {{"content-length", "3"}}, .body = "abc"}}, http2_server);
  const HttpResponse response = wait(make_http2_client(server).fetch({.method = "HEAD"}, 10));
  EXPECT_EQ(response.header("content-length"), "3");
  EXPECT_EQ(response.body, "");
}

TEST(Http2, AReplyOverALimitEndsOnlyItsStream) {
  const HeaderList headers(20, {"x-large", std::string(100, 'x')});
  const ScriptedServer server({{.headers = headers}, endless({}, "x"), {.body = "a"}}, http2_server);
  const HttpClient client = make_http2_client(server, {.max_header_bytes = 2000});
  const auto scenario = [&]() -> asio::awaitable<void> {
    const std::string first = co_await get_each(client, 1);
    EXPECT_EQ(first, "<limit_exceeded>");
    const HttpRequest request;
    const HttpResponse second = co_await client.fetch(request, 1500);
    EXPECT_TRUE(second.truncated);
    const std::string third = co_await get(client);
    EXPECT_EQ(third, "a");
  };
  wait(scenario());
  EXPECT_EQ(server.connections(), 1U);
}

TEST(Http2, HeadersAreBoundedByALimitThatCanBeRaised) {
  const ScriptedServer many({{.headers = HeaderList(200, {"x-large", std::string(4000, '~')}), .body = "a"}},
                            http2_server);
  EXPECT_EQ(wait(get_each(make_http2_client(many), 1)), "<limit_exceeded>");
  EXPECT_EQ(wait(get_each(make_http2_client(many, {.max_header_bytes = 1'000'000}), 1)), "a");
  const ScriptedServer one({{.headers = {{"x-large", std::string(100'000, 'x')}}}}, http2_server);
  EXPECT_THAT(failure_of<Error>(get(make_http2_client(one))).what(), HasSubstr("max_header_bytes = 65536"));
}

TEST(Http2, EachTimeoutApplies) {
  const auto get_timeout_message = [](const ServerReply& reply, const Timeouts& timeouts, ResponseSink&& sink) {
    const ScriptedServer server({reply}, http2_server);
    const auto error = failure_of<Error>(make_http2_client(server, {.timeouts = timeouts}).send(HttpRequest(), sink));
    EXPECT_EQ(error.code(), ErrorCode::timeout);
    return std::string(error.what());
  };
  struct SatisfiedSink final : CountingSink {
    std::optional<Duration> get_trailer_timeout() const override { return 30ms; }
  };
  const ServerReply stalled{.body = "a", .ending = Ending::stall};
  const ServerReply dripping{.body = "ab", .piece_size = 1, .pace = 1ms, .repeat = 1'000'000'000};
  EXPECT_THAT(get_timeout_message(raw_reply("", Ending::stall), {.first_byte = 30ms}, CountingSink()),
              HasSubstr("first_byte"));
  EXPECT_THAT(get_timeout_message(stalled, {.idle = 30ms}, CountingSink()), HasSubstr("idle"));
  EXPECT_THAT(get_timeout_message(dripping, {}, SatisfiedSink()), HasSubstr("idle"));
  EXPECT_THAT(get_timeout_message(dripping, {.total = 100ms}, CountingSink()), HasSubstr("total"));
  EXPECT_THAT(get_timeout_message(endless({}, "x"), {.total = 100ms}, CountingSink()), HasSubstr("total"));
  EXPECT_THAT(get_timeout_message(stalled, {.idle = 30ms, .total = 150ms}, PausedSink()), HasSubstr("total"));
}

TEST(Http2, OnlyARepeatableRequestOnAReusedConnectionIsResentAndOnlyOnce) {
  const ServerReply silence = raw_reply("", Ending::cut);
  const ScriptedServer server({{.body = "a"},
                               silence,
                               {.body = "b"},
                               silence,
                               silence,
                               silence,
                               {.body = "c"},
                               {.body = "x", .ending = Ending::cut},
                               {.body = "d"},
                               silence},
                              http2_server);
  const HttpClient client = make_http2_client(server);
  const auto scenario = [&]() -> asio::awaitable<void> {
    const std::string outcomes = co_await get_each(client, 7);
    EXPECT_EQ(outcomes, "ab<connection><connection>c<truncated>d");
    const HttpRequest payment{.method = "POST", .repeatable = false};
    co_await client.fetch(payment, 10);
  };
  EXPECT_EQ(failure_of<Error>(scenario()).code(), ErrorCode::connection);
  EXPECT_EQ(server.request_count(), 10U);
}

TEST(Http2, AServerMayRequireHttp1ForARequest) {
  const ScriptedServer server({raw_reply("HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\na")}, http2_server);
  EXPECT_EQ(wait(get(make_http2_client(server))), "a");
  EXPECT_TRUE(server.requests().at(0).http2);
  EXPECT_FALSE(server.requests().at(1).http2);
}

TEST(Http2, IdleConnectionsExpireAndAreBounded) {
  for (const HttpOptions& options : {HttpOptions{.keep_alive = 0ms}, HttpOptions{.max_idle_connections = 0}}) {
    const ScriptedServer server({{.body = "a"}}, http2_server);
    EXPECT_EQ(wait(get_each(make_http2_client(server, options), 2)), "aa");
    EXPECT_EQ(server.connections(), 2U);
  }
  const ScriptedServer server({{.body = "a"}}, http2_server);
  const HttpClient client = make_http2_client(server);
  ManualClock clock;
  const auto scenario = [&]() -> asio::awaitable<void> {
    const HttpRequest last{.keeps_connection = false};
    co_await client.fetch(last, 10);
    EXPECT_TRUE(server.wait_until_closed());
    co_await get(client);
    clock.advance_time(61s);
    co_await get(client);
    EXPECT_EQ(server.connections(), 3U);
    EXPECT_TRUE(comes_true([&] { return server.open_connections() == 1; }));
  };
  wait(scenario());
}

TEST(Http2, AConnectionDoesNotOutliveItsCertificate) {
  const ScriptedServer server({{.body = "a"}}, {.certificate = Certificate::expiring, .http2 = true});
  const HttpClient client = make_http2_client(server);
  const auto scenario = [&]() -> asio::awaitable<std::string> {
    const std::string before = co_await get_each(client, 1);
    co_await sleep_for(3100ms);
    const std::string after = co_await get_each(client, 1);
    co_return before + after;
  };
  const std::string outcomes = wait(scenario());
  if (outcomes == "<tls><tls>") GTEST_SKIP() << "the certificate expired before the first handshake";
  EXPECT_EQ(outcomes, "a<tls>");
}

TEST(Http2, ANewConnectionTakesOverWhenTheStreamIdsRunOut) {
  const ScriptedServer server({{.body = "a"}}, http2_server);
  auto route = std::make_shared<detail::HttpRoute>(
      *detail::make_route(Url::parse(server.url(), "url"), {.ca_file = server.ca_file(), .http2 = true}));
  route->first_stream_id = std::numeric_limits<std::int32_t>::max() - 2;
  const HttpRequest request{.repeatable = false};
  CountingSink sink;
  asio::io_context context;
  for (int i = 0; i < 15; ++i)
    asio::co_spawn(context, detail::get_http2_transport().send(route, request, sink), asio::detached);
  context.run();
  EXPECT_EQ(sink.byte_count, 15U);
  EXPECT_EQ(server.request_count(), 15U);
  EXPECT_GE(server.connections(), 8U);
}

TEST(Http2, GoesThroughAProxysTunnel) {
  const ScriptedServer server({{.body = "a"}}, http2_server);
  const ConnectProxy proxy(server.port());
  const HttpClient client(Url::parse("https://llm.example.test", "url"),
                          {.ca_file = server.ca_file(), .proxy = proxy.url(), .http2 = true});
  EXPECT_EQ(wait(get_each(client, 2)), "aa");
  EXPECT_THAT(proxy.targets(), ElementsAre("llm.example.test:443"));
  EXPECT_TRUE(server.requests().at(1).http2);
  EXPECT_EQ(server.requests().at(1).header("host"), "llm.example.test");
}

#endif

}  // namespace
}  // namespace libagent::testing
