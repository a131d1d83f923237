#include "support/reserved_port.hpp"
#include "unit/net/http_support.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace libagent::testing {

class HttpOverEither : public ::testing::TestWithParam<bool> {
 protected:
  static ServerOptions transport() { return {.tls = GetParam()}; }
};

INSTANTIATE_TEST_SUITE_P(Transports, HttpOverEither, ::testing::Bool(),
                         [](const auto& info) { return info.param ? "Tls" : "Plain"; });

TEST_P(HttpOverEither, OneConnectionServesRequestsInTurnEvenAfterAnErrorStatus) {
  const ScriptedServer server({{.body = "a"}, {.status = 500, .body = "b"}, {.body = "c"}}, transport());
  EXPECT_EQ(wait(get_each(client_of(server), 3)), "abc");
  EXPECT_EQ(server.connections(), 1U);
  EXPECT_TRUE(server.wait_until_closed()) << "connections end with their execution context";
}

TEST_P(HttpOverEither, ABodyInPiecesLargerThanTheSocketsBuffersArrivesWhole) {
  const ScriptedServer server({{.body = "ok"}}, transport());
  const std::string large(8'000'000, 'x');
  const HttpRequest request{
      .method = "POST", .target = "/a?b=c", .headers = {{"x-one", "1"}}, .body = {"<", "", large, ">"}};
  EXPECT_EQ(wait(client_of(server).fetch(request, 10)).body, "ok");
  const auto received = server.requests().at(0);
  EXPECT_TRUE(received.body == "<" + large + ">");
  EXPECT_EQ(received.target, "/a?b=c");
  EXPECT_EQ(received.header("x-one"), "1");
}

TEST_P(HttpOverEither, AReplyMayBeLargerThanBeastsDefaultLimit) {
  const ScriptedServer server({{.body = std::string(100'000, 'x'), .repeat = 100}}, transport());
  EXPECT_EQ(wait(get(client_of(server))).size(), 10'000'000U);
}

TEST_P(HttpOverEither, FramingMayBeSplitAtAnyByte) {
  ServerReply reply = raw_reply(
      "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: "
      "chunked\r\n\r\n3;x=y\r\nabc\r\n1\r\nd\r\n0\r\nT: v\r\n\r\n");
  reply.piece_size = 1;
  const ScriptedServer server({reply}, transport());
  EXPECT_EQ(wait(get_each(client_of(server), 2)), "abcdabcd");
  EXPECT_EQ(server.connections(), 1U);
}

TEST_P(HttpOverEither, AConnectionThatTheServerClosedWhileIdleIsReplaced) {
  const ScriptedServer server({{.body = "a", .ending = Ending::close}}, transport());
  EXPECT_EQ(wait(get_each(client_of(server), 20)), std::string(20, 'a'));
}

TEST_P(HttpOverEither, OnlyAReusedConnectionThatDiesBeforeAnyReplyByteIsTriedAgainAndOnlyOnce) {
  const ServerReply silence = raw_reply("", Ending::cut);
  const ScriptedServer server({{.body = "a"}, silence, {.body = "b"}, silence, silence, silence, {.body = "c"}},
                              transport());
  EXPECT_EQ(wait(get_each(client_of(server), 5)), "ab<connection><connection>c");
  EXPECT_EQ(server.request_count(), 7U);
}

TEST_P(HttpOverEither, ACutOrResetReplyIsAnErrorAndItsConnectionIsNotReused) {
  const ScriptedServer server({{.body = "x", .ending = Ending::cut},
                               raw_reply("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nx", Ending::cut),
                               {.body = "xy", .piece_size = 1, .pace = 20ms, .ending = Ending::reset},
                               {.body = "a"}},
                              transport());
  EXPECT_EQ(wait(get_each(client_of(server), 4)), "<truncated><truncated><truncated>a");
}

TEST_P(HttpOverEither, AWholeReplyNeedsNoCloseNotify) {
  const ScriptedServer server({raw_reply("HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\na", Ending::cut)}, transport());
  EXPECT_EQ(wait(get(client_of(server))), "a");
}

TEST_P(HttpOverEither, ABodyEndedByClosingCountsOverTlsOnlyWithCloseNotify) {
  const ScriptedServer server({raw_reply("HTTP/1.0 200 OK\r\n\r\na", Ending::cut)}, transport());
  EXPECT_EQ(wait(get_each(client_of(server), 1)), GetParam() ? "<truncated>" : "a");
}

TEST(HttpClient, WhatIsNotHttpIsAProtocolError) {
  const ScriptedServer server({raw_reply("SSH-2.0-OpenSSH_9.2\r\n\r\n", Ending::stall)});
  EXPECT_EQ(wait(get_each(client_of(server), 1)), "<protocol>");
}

TEST(HttpClient, HeadersAreBoundedTogetherByALimitThatCanBeRaised) {
  const std::string status = "HTTP/1.1 200 OK\r\n";
  const std::string rest = "Content-Length: 2\r\n\r\nok";
  std::string many;
  while (many.size() < 100'000) many += "X: " + std::string(50, 'x') + "\r\n";
  const std::string whole = status + many + rest;
  for (const std::string& head : {status + "X: " + std::string(100'000, 'x'), status + many, whole}) {
    const ScriptedServer server({raw_reply(head, Ending::stall)});
    const auto error = failure_of<Error>(get(client_of(server)));
    EXPECT_EQ(error.code(), ErrorCode::limit_exceeded);
    EXPECT_THAT(error.what(), HasSubstr("max_header_bytes = 65536"));
  }
  const ScriptedServer server({raw_reply(whole, Ending::stall)});
  EXPECT_EQ(wait(get_each(client_of(server, {.max_header_bytes = 200'000}), 1)), "ok");
}

TEST(HttpClient, ARequestThatMustNotBeRepeatedNeverUsesAPooledConnection) {
  const ScriptedServer server({{.body = "a"}, raw_reply("", Ending::cut)});
  const auto client = client_of(server);
  const auto scenario = [&]() -> asio::awaitable<void> {
    co_await get(client);
    const HttpRequest payment{.method = "POST", .repeatable = false};
    co_await client.fetch(payment, 10);
  };
  EXPECT_EQ(failure_of<Error>(scenario()).code(), ErrorCode::connection);
  EXPECT_EQ(server.request_count(), 2U);
}

TEST(HttpClient, IdleConnectionsExpireAndAreBounded) {
  for (const HttpOptions& options : {HttpOptions{.keep_alive = 0ms}, HttpOptions{.max_idle_connections = 0}}) {
    const ScriptedServer server({{.body = "a"}});
    EXPECT_EQ(wait(get_each(client_of(server, options), 2)), "aa");
    EXPECT_EQ(server.connections(), 2U);
  }
}

TEST(HttpClient, FetchStopsAtItsLimit) {
  const ScriptedServer server({{.body = std::string(1000, 'x'), .repeat = 1'000'000'000}});
  const HttpRequest request;
  const auto response = wait(client_of(server).fetch(request, 1500));
  EXPECT_TRUE(response.truncated);
  EXPECT_EQ(response.body.size(), 1500U);
}

TEST(HttpClient, TextCannotAddAHeaderOrARequest) {
  const ScriptedServer server({{.body = "a"}});
  for (const HttpRequest& request :
       {HttpRequest{.target = "/ HTTP/1.1\r\nx: y"}, HttpRequest{.method = "GET /"},
        HttpRequest{.headers = {{"x", "secret\r\ny: z"}}}, HttpRequest{.headers = {{"x: y", "z"}}},
        HttpRequest{.headers = {{"Content-Length", "0"}}}}) {
    const auto error = failure_of<Error>(client_of(server).fetch(request, 10));
    EXPECT_EQ(error.code(), ErrorCode::invalid_config);
    EXPECT_THAT(error.what(), Not(HasSubstr("secret")));
  }
  EXPECT_EQ(server.request_count(), 0U);
}

TEST(Url, ABadOneIsRefusedWithoutBeingQuoted) {
  for (const char* text : {"localhost:8080", "ftp://user:hunter2@host", "http://", "http://host:99999", "http://a b"}) {
    const auto error = thrown_by([&] { Url::parse(text, "base_url"); });
    EXPECT_THAT(error.what(), AllOf(HasSubstr("base_url"), Not(HasSubstr("hunter2")))) << text;
  }
  EXPECT_EQ(Url::parse(" HTTPS://[::1]/v1\n", "url").authority(), "[::1]:443");
}

TEST_P(HttpOverEither, AReusedConnectionThatDiesAfterAReplyByteIsNotTriedAgain) {
  const ScriptedServer server({{.body = "a"}, {.body = "x", .ending = Ending::cut}, {.body = "b"}}, transport());
  EXPECT_EQ(wait(get_each(client_of(server), 2)), "a<truncated>");
  EXPECT_EQ(server.request_count(), 2U);
}

TEST_P(HttpOverEither, ARequestIsSentAgainOnANewConnectionThoughOthersArePooled) {
  const ScriptedServer server({{.body = "a"}, {.body = "a"}, raw_reply("", Ending::cut), {.body = "b"}}, transport());
  asio::io_context io;
  for (const int at_once : {2, 1}) {
    for (int i = 0; i < at_once; ++i) asio::co_spawn(io, get(client_of(server)), asio::detached);
    io.restart();
    io.run();
  }
  EXPECT_EQ(server.requests().at(3).connection, 2U);
}

TEST(HttpClient, AWholeReplyDoesNotWaitForTheServerToClose) {
  const ScriptedServer server(
      {raw_reply("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok", Ending::stall)});
  EXPECT_EQ(wait(get_each(client_of(server, {.timeouts = {.total = 10s}}), 1)), "ok");
}

TEST(HttpClient, AFailedConnectGivesUpItsPlace) {
  const ReservedPort refusing;
  const Url url = Url::parse("http://127.0.0.1:" + refusing.number(), "url");
  EXPECT_THAT(wait(get_each(HttpClient(url, {.timeouts = {.total = 10s}}), 66)),
              AllOf(HasSubstr("<connection>"), Not(HasSubstr("<timeout>"))));
}

TEST(HttpClient, HeaderNamesAndValuesAllowExactlyTheBytesOfRfc9110) {
  const auto is_accepted = [](const std::string& name, const std::string& value) {
    try {
      check_header(name, value);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  for (int byte = 0; byte < 256; ++byte) {
    const std::string text(1, static_cast<char>(byte));
    const bool is_delimiter = std::string_view(R"x("(),/:;<=>?@[\]{})x").find(text) != std::string_view::npos;
    EXPECT_EQ(is_accepted(text, "a"), byte > ' ' && byte < 127 && !is_delimiter) << byte;
    EXPECT_EQ(is_accepted("a", text), byte == '\t' || (byte >= ' ' && byte != 127)) << byte;
  }
}

TEST(Url, APasswordIsAKnownKeyByItself) {
  const Url url = Url::parse("https://ada:long%20password@example.test", "url");
  EXPECT_EQ(redact("wrong: long password"), "wrong: [redacted]");
}

}  // namespace libagent::testing
