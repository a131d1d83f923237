#include "support/running_server.hpp"

#include <libagent/net/http_client.hpp>

namespace libagent::testing {
namespace {

using ::testing::EndsWith;
using ::testing::StartsWith;

constexpr const char* plain_get = "GET / HTTP/1.1\r\nHost: h\r\n\r\n";

asio::awaitable<void> echo_request(const IncomingRequest& request, Responder& responder) {
  responder.send(200, {}, std::string(request.path()).append(request.header("x-tag")) + "<" + request.body + ">");
  co_return;
}

std::string erase_date_headers(std::string responses) {
  for (std::size_t index = responses.find("date: "); index != std::string::npos; index = responses.find("date: "))
    responses.erase(index, responses.find('\n', index) + 1 - index);
  return responses;
}

TEST(HttpServer, AnswersPipelinedRequestsInOrderHoweverTheyAreSplit) {
  const RunningServer running(echo_request);
  const std::string requests =
      "POST /a?q HTTP/1.1\r\nHost: h\r\nX-Tag: 1\r\nContent-Length: 2\r\n\r\nhi"
      "HEAD /b HTTP/1.1\r\nHost: h\r\n\r\n"
      "POST /c HTTP/1.1\r\nHost: h\r\nConnection: close\r\nTransfer-Encoding: "
      "chunked\r\n\r\n1\r\nx\r\n2\r\nyz\r\n0\r\n\r\n";
  for (const std::size_t piece : {std::size_t{1}, requests.size()}) {
    RawClient client(running);
    for (std::size_t at = 0; at < requests.size(); at += piece) client.send(requests.substr(at, piece));
    EXPECT_EQ(erase_date_headers(client.read_all()),
              "HTTP/1.1 200 OK\r\ncontent-length: 7\r\n\r\n/a1<hi>"
              "HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\n"
              "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 7\r\n\r\n/c<xyz>");
  }
}

TEST(HttpServer, SharesItsPortOnlyWhenAsked) {
  const RunningServer first(echo_request, {.reuse_port = true});
  const RunningServer second(echo_request, {.port = first.server.port(), .reuse_port = true});
  EXPECT_THAT(RawClient(second, plain_get).read_until(">"), EndsWith("/<>"));
  EXPECT_THROW(RunningServer(echo_request, {.port = first.server.port()}), Error);
}

TEST(HttpServer, ATrailerIsNoHeader) {
  const RunningServer running(echo_request);
  RawClient client(
      running, "POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\nX-Tag: late\r\n\r\n");
  EXPECT_THAT(client.read_until(">"), EndsWith("/<x>"));
}

TEST(HttpServer, InvitesTheBodyOfAClientThatAsks) {
  const RunningServer running(echo_request);
  RawClient client(running, "POST / HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n");
  EXPECT_EQ(client.read_until("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  client.send("x");
  EXPECT_THAT(client.read_until(">"), EndsWith("/<x>"));
}

TEST(HttpServer, RefusesWhatIsMalformedOrTooLarge) {
  const RunningServer running(echo_request, {.max_header_bytes = 200, .max_body_bytes = 10});
  std::string many_headers;
  while (many_headers.size() < 20'000) many_headers += "A: b\r\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"nonsense\r\n\r\n", "400"},
      {"POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 11\r\n\r\n", "413"},
      {"POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\nb\r\n01234567890\r\n0\r\n\r\n", "413"},
      {"POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: gzip\r\n\r\n", "501"},
      {"GET / HTTP/1.1\r\nHost: h\r\nA: " + std::string(300, 'a') + "\r\n\r\n", "431"},
      {"GET / HTTP/1.1\r\nHost: h\r\n" + many_headers, "431"}};
  for (const auto& [request, status] : cases) {
    EXPECT_THAT(RawClient(running, request).read_all(), StartsWith("HTTP/1.1 " + status)) << request.substr(0, 60);
  }
}

TEST(HttpServer, DropsSilentClientsAndRefusesThoseBeyondItsLimit) {
  const RunningServer impatient(echo_request, {.idle_timeout = 20ms, .read_timeout = 20ms});
  EXPECT_EQ(RawClient(impatient).read_all(), "");
  EXPECT_EQ(RawClient(impatient, "GET / HT").read_all(), "");

  const RunningServer small(echo_request, {.max_connections = 1});
  RawClient first(small, plain_get);
  EXPECT_THAT(first.read_until(">"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(RawClient(small, plain_get).read_all(), StartsWith("HTTP/1.1 503"));
}

TEST(HttpServer, AFailingHandlerGivesA500OrABrokenStream) {
  const RunningServer running([](const IncomingRequest& request, Responder& responder) -> asio::awaitable<void> {
    if (request.path() == "/split") responder.send(200, {{"a", "b\r\nc: d"}}, "");
    responder.start(200, {});
    co_await responder.write("part");
    if (request.path() == "/break") throw std::runtime_error("private");
  });
  EXPECT_THAT(RawClient(running, "GET /split HTTP/1.1\r\nHost: h\r\n\r\n").read_until("\r\n\r\n"),
              StartsWith("HTTP/1.1 500"));
  EXPECT_THAT(RawClient(running, "GET /break HTTP/1.1\r\nHost: h\r\n\r\n").read_all(), EndsWith("4\r\npart\r\n"));
  EXPECT_THAT(RawClient(running, plain_get).read_until("0\r\n\r\n"), EndsWith("4\r\npart\r\n0\r\n\r\n"));
  EXPECT_THAT(RawClient(running, "GET / HTTP/1.0\r\n\r\n").read_all(), EndsWith("close\r\n\r\npart"));
}

TEST(HttpServer, CancelsAHandlerWhenItsClientLeavesOrTheServerStops) {
  Hangs hangs;
  std::optional<RunningServer> running;
  running.emplace([&](const IncomingRequest&, Responder&) { return hangs.hang(); });
  const RawClient staying(*running, plain_get);
  {
    const RawClient leaving(*running, plain_get);
    ASSERT_TRUE(comes_true([&] { return hangs.started == 2; }));
  }
  EXPECT_TRUE(comes_true([&] { return hangs.cancelled == 1; }));
  running.reset();
  EXPECT_EQ(hangs.cancelled, 2);
}

TEST(HttpServer, LetsAHandlerFinishWithinTheStopTimeout) {
  std::atomic<bool> started = false;
  const auto slow = [&](const IncomingRequest& request, Responder& responder) -> asio::awaitable<void> {
    started = true;
    co_await sleep_for(50ms);
    co_await echo_request(request, responder);
  };
  const RunningServer running(slow, {.stop_timeout = 60s});
  RawClient client(running, plain_get);
  ASSERT_TRUE(comes_true([&] { return started.load(); }));
  running.server.stop();
  EXPECT_THAT(client.read_all(), EndsWith("/<>"));
}

TEST(HttpServer, AClientThatDoesNotReadHoldsItsWriterBackAndIsDropped) {
  std::atomic<std::size_t> written = 0;
  std::atomic<bool> ended = false;
  const auto flood = [&](const IncomingRequest&, Responder& responder) -> asio::awaitable<void> {
    responder.start(200, {});
    try {
      for (;; written += 16'384) co_await responder.write(std::string(16'384, 'x'));
    } catch (const boost::system::system_error&) {
      ended = true;
    }
  };
  const RunningServer running(flood, {.write_timeout = 100ms});
  const RawClient client(running, plain_get);
  EXPECT_TRUE(comes_true([&] { return ended.load(); }));
  EXPECT_LT(written, std::size_t{64} << 20);
}

TEST(HttpServer, CarriesLargeBodiesBothWays) {
  const RunningServer running(echo_request, {.max_body_bytes = 8'000'000});
  const std::string body(8'000'000, 'x');
  const HttpRequest request{.method = "POST", .body = {body}};
  const HttpClient client(Url::parse(running.server.url(), "url"), {});
  EXPECT_TRUE(wait(client.fetch(request, 9'000'000)).body == "/<" + body + ">");
}

TEST(HttpServer, RequiresExactlyOneHostHeader) {
  const RunningServer running(echo_request);
  for (const char* request : {"GET / HTTP/1.1\r\n\r\n", "GET / HTTP/1.1\r\nHost: a\r\nhost: a\r\n\r\n",
                              "GET / HTTP/1.0\r\nHost: a\r\nHost: b\r\n\r\n",
                              "POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n"}) {
    EXPECT_THAT(RawClient(running, request).read_until("\r\n\r\n"), StartsWith("HTTP/1.1 400")) << request;
  }
  EXPECT_THAT(RawClient(running, "GET / HTTP/1.0\r\n\r\n").read_all(), StartsWith("HTTP/1.1 200"));
}

TEST(HttpServer, SendsTheDateUnlessTheHandlerDoes) {
  const RunningServer running([](const IncomingRequest& request, Responder& responder) -> asio::awaitable<void> {
    responder.send(200, request.path() == "/own" ? Headers{{"Date", "own"}} : Headers(), "");
    co_return;
  });
  const std::time_t start_time = std::time(nullptr);
  const std::string head = RawClient(running, plain_get).read_until("\r\n\r\n");
  std::tm time{};
  ASSERT_NE(strptime(head.c_str(), "HTTP/1.1 200 OK date: %a, %d %b %Y %H:%M:%S GMT", &time), nullptr) << head;
  EXPECT_THAT(timegm(&time), AllOf(::testing::Ge(start_time), ::testing::Le(std::time(nullptr))));
  EXPECT_THAT(RawClient(running, "GET /own HTTP/1.0\r\n\r\n").read_all(),
              AllOf(HasSubstr("Date: own"), Not(HasSubstr("date: "))));
}

TEST(HttpServer, ReportsAHandlersExceptionButNotItsCancellation) {
  const auto handler = [](const IncomingRequest& request, Responder& responder) -> asio::awaitable<void> {
    if (request.path() != "/early") responder.start(200, {});
    if (request.path() == "/cancelled") co_await sleep_for(Duration::max());
    throw std::runtime_error("private");
  };
  std::vector<std::string> reports;
  const auto on_error = [&](const IncomingRequest& request, const std::exception_ptr& error) {
    reports.push_back(request.target + " " +
                      thrown_by<std::runtime_error>([&] { std::rethrow_exception(error); }).what());
    throw std::logic_error("ignored");
  };
  asio::io_context io;
  const HttpServer server(io.get_executor(), {}, handler, on_error);
  asio::co_spawn(io, server.run(), [](const std::exception_ptr& error) { EXPECT_FALSE(error); });
  std::jthread thread([&] { io.run(); });
  EXPECT_THAT(RawClient(server, "GET /early HTTP/1.0\r\n\r\n").read_all(), StartsWith("HTTP/1.1 500"));
  RawClient(server, "GET /late HTTP/1.0\r\n\r\n").read_all();
  RawClient(server, "GET /cancelled HTTP/1.0\r\n\r\n").read_until("\r\n\r\n");
  server.stop();
  thread.join();
  EXPECT_THAT(reports, ElementsAre("/early private", "/late private"));
}

TEST(HttpServer, SaysWhyItCannotListen) {
  const RunningServer first(echo_request);
  const Error error = thrown_by([&] { RunningServer(echo_request, {.port = first.server.port()}); });
  EXPECT_EQ(error.code(), ErrorCode::invalid_config);
  EXPECT_THAT(error.what(), HasSubstr("in use"));
}

}  // namespace
}  // namespace libagent::testing
