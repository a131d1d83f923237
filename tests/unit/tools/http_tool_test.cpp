#include "builtin_test_support.hpp"

#include <libagent/core/text.hpp>

namespace libagent::testing {
namespace {

Tool api_at(const ScriptedServer& server, HttpToolOptions options = HttpToolOptions(),
            HttpAuth auth = HttpAuth::bearer(test_key)) {
  options.retry = quick_retries;
  options.http.ca_file = server.ca_file();
  return make_http_tool(server.url() + "/api", std::move(auth), "api", std::move(options));
}

HttpToolOptions with_writes() { return {.methods = {"GET", "POST", "PUT", "PATCH"}}; }

ServerReply moved_to(const std::string& location, int status = 302) {
  return {.status = status, .headers = {{"Location", location}}};
}

// Redirects /api/go/N to `places[N]`.
ScriptedServer::Handler redirecting(const std::vector<std::string>& places) {
  return [&places](const ReceivedRequest& request) -> ServerReply {
    if (!request.target.starts_with("/api/go/")) return {.body = "at " + request.target};
    return moved_to(places.at(std::stoul(request.target.substr(8))));
  };
}

TEST(HttpTool, SendsPathQueryAndCredentials) {
  const ScriptedServer server({{.headers = {{"Content-Type", "application/json"}}, .body = R"({"price":19.99})"}});
  const json::object query{{"q", "a&b=c #d\r\n"}, {"tag", json::array{"x", 2}}, {"none", nullptr}};
  EXPECT_EQ(reply_of(api_at(server), {{"path", "/items/caf\u00e9 1"}, {"query", query}}),
            "HTTP 200\ncontent-type: application/json\n\n{\"price\":19.99}");
  const auto request = server.requests().at(0);
  EXPECT_EQ(request.method, "GET");
  EXPECT_EQ(request.target, "/api/items/caf%C3%A9%201?q=a%26b%3Dc%20%23d%0D%0A&tag=x&tag=2");
  EXPECT_EQ(request.header("authorization"), std::string("Bearer ") + test_key);
}

TEST(HttpTool, KeepsHarmlessPathsUnderTheBase) {
  const ScriptedServer server({ServerReply()}, without_tls);
  const Tool tool = api_at(server);
  const std::vector<std::pair<std::string, std::string>> cases{{"", "/api"},
                                                               {"/", "/api/"},
                                                               {"-admin", "/api/-admin"},
                                                               {"@host/x", "/api/@host/x"},
                                                               {"a%20b", "/api/a%20b"},
                                                               {"100%", "/api/100%25"},
                                                               {"v1..v2/.x", "/api/v1..v2/.x"},
                                                               {"a:run", "/api/a:run"}};
  for (const auto& [path, target] : cases) {
    reply_of(tool, {{"path", path}});
    EXPECT_EQ(server.requests().back().target, target);
  }
}

TEST(HttpTool, NoPathLeavesTheBase) {
  const ScriptedServer server({ServerReply()}, without_tls);
  const ScriptedServer foreign({ServerReply()}, without_tls);
  const Tool tool = api_at(server);
  const std::string host = foreign.url().substr(7);
  const std::vector<std::string> paths{"..",
                                       "../api-admin",
                                       "/a/../../x",
                                       "%2e%2e/x",
                                       ".%2E/x",
                                       "%252e%252e/x",
                                       "%25%32%65%25%32%65/x",
                                       "%25252525252e%25252525252e/x",
                                       "..%2fx",
                                       "a%2F..%2F..",
                                       "..\\x",
                                       "%5c..%5cx",
                                       "..;/x",
                                       "..;a=b/x",
                                       "..%3B/x",
                                       "..%3f",
                                       ".. /x",
                                       "..%00/x",
                                       ".\t./x",
                                       "%c0%ae%c0%ae/x",
                                       "%u002e%u002e/x",
                                       "\uFF0E\uFF0E/x",
                                       "x?a=b",
                                       "x#y",
                                       "x\r\nHost: y",
                                       "x%0d%0ay",
                                       std::string("x\0y", 3),
                                       "//" + host,
                                       "\\\\" + host,
                                       "/\\" + host,
                                       foreign.url() + "/api"};
  for (const auto& path : paths) EXPECT_THAT(refusal_of(tool, {{"path", path}}), HasSubstr("not allowed")) << path;
  EXPECT_THAT(refusal_of(tool, {{"path", std::string(10000, 'a')}}), HasSubstr("too long"));
  EXPECT_EQ(server.request_count(), 0);
  EXPECT_EQ(foreign.connections(), 0);
}

TEST(HttpTool, FollowsRedirectsInsideTheBase) {
  std::vector<std::string> places;
  const ScriptedServer server(redirecting(places), without_tls);
  places = {"/api/new?page=2", "../new?page=2", server.url() + "/api/new?page=2#top", "/api/go/0", "/api/go/4"};
  const Tool tool = api_at(server);
  for (const char* path : {"go/0", "go/1", "go/2", "go/3"}) {
    EXPECT_EQ(reply_of(tool, {{"path", path}}), "HTTP 200\n\nat /api/new?page=2") << path;
  }
  EXPECT_THAT(refusal_of(tool, {{"path", "go/4"}}), HasSubstr("5 redirects"));
}

TEST(HttpTool, NoRedirectLeavesTheBase) {
  std::vector<std::string> places;
  const ScriptedServer server(redirecting(places), without_tls);
  const ScriptedServer foreign({ServerReply()}, without_tls);
  const std::string own = server.url().substr(7);
  const std::string other = foreign.url().substr(7);
  places = {foreign.url() + "/api/x",
            "//" + other + "/api/x",
            "http://" + own + "@" + other + "/api/x",
            "/\\" + other,
            "https://" + own + "/api/x",
            "ftp://" + own + "/api/x",
            "/api-admin",
            "/",
            "../../x",
            "/api/../x",
            "/api/%2e%2e/x",
            "/api/..%2fx",
            "/api/..;/x",
            server.url() + "/api/../x"};
  const Tool tool = api_at(server);
  for (std::size_t i = 0; i < places.size(); ++i) {
    EXPECT_THAT(refusal_of(tool, {{"path", "go/" + std::to_string(i)}}), HasSubstr("outside the base URL"))
        << places[i];
  }
  EXPECT_EQ(server.request_count(), places.size());
  EXPECT_EQ(foreign.connections(), 0);
}

TEST(HttpTool, KeepsTheQueryAndCredentialsOfTheBaseUrl) {
  const ScriptedServer server({moved_to("/api/b?tenant=other&x=1"), ServerReply()}, without_tls);
  const Tool tool = make_http_tool("http://ann:open%20sesame@" + server.url().substr(7) + "/api/?tenant=ours");
  EXPECT_THAT(refusal_of(tool, json_of(R"({"path":"a","query":{"tenant":"other"}})")), HasSubstr("not allowed"));
  reply_of(tool, {{"path", "a"}});
  EXPECT_EQ(server.requests().at(0).target, "/api/a?tenant=ours");
  EXPECT_EQ(server.requests().at(1).target, "/api/b?tenant=ours&x=1");
  EXPECT_EQ(server.requests().at(1).header("authorization"), "Basic " + base64_encode("ann:open sesame"));
  EXPECT_THAT(tool.description(), Not(HasSubstr("sesame")));
}

TEST(HttpTool, OnlyReadsUnlessTheHostAllowsMore) {
  const ScriptedServer server({{.status = 201}}, without_tls);
  const Tool reader = api_at(server);
  for (const char* method : {"POST", "PUT", "PATCH", "DELETE", "delete", "CONNECT", "GET / HTTP/1.1\r\n"}) {
    EXPECT_THAT(refusal_of(reader, {{"method", method}, {"path", "x"}}), HasSubstr("method"));
  }
  EXPECT_THAT(refusal_of(reader, json_of(R"({"path":"x","query":{"_method":"DELETE"}})")), HasSubstr("not allowed"));
  EXPECT_THAT(refusal_of(reader, {{"path", "x"}, {"body", "text"}}), HasSubstr("takes no body"));
  EXPECT_EQ(server.request_count(), 0);
  EXPECT_TRUE(reader.base().idempotent());

  const Tool writer = api_at(server, with_writes());
  EXPECT_EQ(reply_of(writer, json_of(R"({"method":"POST","path":"x","body":{"a":1.5}})")), "HTTP 201");
  EXPECT_EQ(server.requests().at(0).body, R"({"a":1.5})");
  EXPECT_EQ(server.requests().at(0).header("content-type"), "application/json");
  EXPECT_FALSE(writer.base().idempotent());
}

TEST(HttpTool, RetriesOnlyWhatMayBeRepeated) {
  const ServerReply dropped{.ending = Ending::cut, .raw = true};
  for (const ServerReply& failure : {ServerReply{.status = 503}, dropped}) {
    for (const std::string method : {"GET", "PUT", "POST", "PATCH"}) {
      // The first request leaves a pooled connection, on which the client itself might resend.
      const ScriptedServer server({ServerReply(), failure, ServerReply()}, without_tls);
      const Tool tool = api_at(server, with_writes());
      const auto twice = [&]() -> asio::awaitable<bool> {
        co_await tool.call("GET", "first");
        try {
          co_await tool.call(method, "second");
        } catch (const ToolError&) {
          co_return false;
        }
        co_return true;
      };
      const bool safe = method == "GET" || method == "PUT";
      EXPECT_EQ(wait(twice()), safe) << method;
      EXPECT_EQ(server.request_count(), safe ? 3 : 2) << method;
    }
  }
}

TEST(HttpTool, GivesUpOnLastingFailures) {
  const ScriptedServer busy({{.status = 503, .body = "Busy"}}, without_tls);
  EXPECT_EQ(refusal_of(api_at(busy), {{"path", "x"}}), "HTTP 503\n\nBusy");
  EXPECT_EQ(busy.request_count(), 3);
  const ScriptedServer slow({{.status = 429, .headers = {{"Retry-After", "3600"}}}, {.status = 404}}, without_tls);
  EXPECT_EQ(refusal_of(api_at(slow), {{"path", "x"}}), "HTTP 429\nretry-after: 3600");
  EXPECT_EQ(refusal_of(api_at(slow), {{"path", "x"}}), "HTTP 404");
  EXPECT_EQ(slow.request_count(), 2);
}

TEST(HttpTool, DoesNotRepeatAWriteThatWasRedirectedAfterwards) {
  const ScriptedServer server({moved_to("/api/new", 307), moved_to("/api/items/7", 303)}, without_tls);
  EXPECT_EQ(reply_of(api_at(server, with_writes()), {{"method", "POST"}, {"path", "items"}, {"body", "a note"}}),
            "HTTP 303\nlocation: /api/items/7");
  ASSERT_EQ(server.request_count(), 2);
  EXPECT_EQ(server.requests().at(1).body, "a note");
}

TEST(HttpTool, EndsAtItsTimeoutOrWhenCancelled) {
  const ScriptedServer server({{.ending = Ending::stall}}, without_tls);
  EXPECT_TRUE(ends_cancelled(api_at(server).invoke({{"path", "x"}}), [&] { return server.request_count() == 1; }));
  EXPECT_THAT(refusal_of(api_at(server, {.methods = {"POST"}, .timeout = 20ms}), {{"path", "x"}}),
              AllOf(HasSubstr("deadline"), HasSubstr("may have been carried out")));
}

TEST(HttpTool, BoundsAndDescribesBodies) {
  const ScriptedServer server({{.body = "\u20AC\u20AC\u20AC\u20AC", .repeat = 100000000},
                               {.headers = {{"Content-Type", "image/png"}}, .body = "\x89PNG"},
                               {.headers = {{"Content-Type", "text/plain"}}, .body = "caf\xE9"}},
                              without_tls);
  const Tool tool = api_at(server, {.max_reply_bytes = 8});
  EXPECT_EQ(reply_of(tool, {{"path", "x"}}), "HTTP 200\n\n\u20AC\u20AC\n[The body was cut at the limit of 8 bytes.]");
  EXPECT_EQ(reply_of(tool, {{"path", "x"}}),
            "HTTP 200\ncontent-type: image/png\n\n[Binary content of 4 bytes, not shown.]");
  EXPECT_THAT(reply_of(tool, {{"path", "x"}}), HasSubstr("caf\uFFFD"));
}

TEST(HttpTool, ErasesEchoedCredentials) {
  const std::string key = "hush/hush+key=";
  const ScriptedServer server(
      [&](const ReceivedRequest& request) -> ServerReply {
        const std::string sent = request.header("authorization") + request.header("x-key");
        return {.status = request.target.ends_with("bad") ? 401 : 200,
                .headers = {{"Link", sent}},
                .body = sent + " " + key + R"( hush%2Fhush%2Bkey%3D hush\/hush+key= hush/hush\u002Bkey\u003d)"};
      },
      without_tls);
  for (const auto& auth : {HttpAuth::bearer(key + "\n"), HttpAuth::header("X-Key", key), HttpAuth::basic("ann", key)}) {
    const Tool tool = api_at(server, {}, auth);
    const auto clean =
        AllOf(HasSubstr("[redacted]"), Not(HasSubstr("hush")), Not(HasSubstr(base64_encode("ann:" + key))));
    EXPECT_THAT(reply_of(tool, {{"path", "good"}}), clean);
    EXPECT_THAT(refusal_of(tool, {{"path", "bad"}}), clean);
  }
  EXPECT_THAT(reply_of(api_at(server, {.max_reply_bytes = 10}, HttpAuth::header("X-Key", key)), {{"path", "cut"}}),
              Not(HasSubstr("hush")));
}

TEST(HttpTool, RejectsBadSettings) {
  const ScriptedServer server({ServerReply()}, without_tls);
  EXPECT_THAT(config_error_of([] { make_http_tool("not a URL"); }), HasSubstr("base_url"));
  EXPECT_THAT(config_error_of([&] { api_at(server, {.methods = {"TRACE"}}); }), HasSubstr("TRACE"));
  EXPECT_THAT(config_error_of([&] { api_at(server, {.methods = {}}); }), HasSubstr("methods"));
  EXPECT_THAT(config_error_of([&] { api_at(server, {.timeout = 0s}); }), HasSubstr("timeout"));
  EXPECT_THAT(config_error_of([] { HttpAuth::bearer(""); }), HasSubstr("empty"));
  EXPECT_THAT(config_error_of([] { HttpAuth::bearer("a\r\nb: c"); }), HasSubstr("line break"));
}

TEST(HttpTool, AKeyAmongItsHeadersNeverReachesTheModel) {
  const ScriptedServer server({{.body = "dark customers session-0123456789 second-key-0123456"}}, without_tls);
  const Headers headers{
      {"X-App-Key", "second-key-0123456"}, {"X-App-Key", "customers"}, {"Cookie", "id=session-0123456789; theme=dark"}};
  const Tool api = api_at(server, {.headers = headers, .max_reply_bytes = 45});
  EXPECT_THAT(reply_of(api, {{"path", "x"}}), HasSubstr("dark customers [redacted] \n[The body was cut"));
  EXPECT_EQ(redact("in an error, customers"), "in an error, [redacted]");
  EXPECT_EQ(std::ranges::count(server.requests().at(0).headers, "X-App-Key", &HeaderList::value_type::first), 2);
}

}  // namespace
}  // namespace libagent::testing
