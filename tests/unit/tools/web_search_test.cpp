#include "builtin_test_support.hpp"

namespace libagent::testing {
namespace {

Tool search_at(const ScriptedServer& server, const Secret& key = test_key) {
  return make_web_search_tool(
      key, {.base_url = server.url(), .country = "pt", .retry = quick_retries, .http = {.ca_file = server.ca_file()}});
}

TEST(WebSearch, SpeaksAsSerperDoes) {
  const ScriptedServer server({{.body = R"({
      "searchParameters": {"q": "x"}, "credits": 1,
      "answerBox": {"title": "Capital", "answer": "Lisbon"},
      "knowledgeGraph": {"title": "Portugal", "description": "A country", "attributes": {"a": "b"}},
      "organic": [{"title": "One", "link": "https://example.test/1", "snippet": "First", "position": 1}, 7,
                  {"title": "Two", "imageUrl": "data:image/png;base64,AAAA"}, {"title": "Three"}]})"}});
  EXPECT_EQ(json_of(reply_of(search_at(server), {{"query", "\"capital\" of\nPortugal"}, {"count", 2}})), json_of(R"({
      "answer": {"title": "Capital", "answer": "Lisbon"}, "about": {"title": "Portugal", "description": "A country"},
      "results": [{"title": "One", "link": "https://example.test/1", "snippet": "First"}, {"title": "Two"}]})"));
  const auto request = server.requests().at(0);
  EXPECT_EQ(request.method + " " + request.target, "POST /search");
  EXPECT_EQ(request.header("x-api-key"), test_key);
  EXPECT_EQ(request.json(), json_of(R"({"gl": "pt", "q": "\"capital\" of\nPortugal", "num": 2})"));
}

TEST(WebSearch, EachTypeHasItsPathAndItsList) {
  const ScriptedServer server(
      [](const ReceivedRequest& request) -> ServerReply {
        return {.body = "{\"" + request.target.substr(1) + R"(": [{"title": "Found", "rating": 4.5}]})"};
      },
      without_tls);
  for (const char* type : {"news", "images", "videos", "places"}) {
    EXPECT_EQ(reply_of(search_at(server), {{"query", "x"}, {"type", type}}),
              R"({"results":[{"title":"Found","rating":4.5}]})");
  }
  EXPECT_EQ(reply_of(search_at(server), {{"query", "x"}}), R"({"results":[]})");
}

TEST(WebSearch, RefusesBadArgumentsBeforeAsking) {
  const ScriptedServer server({ServerReply()}, without_tls);
  const Tool tool = search_at(server);
  EXPECT_THAT(refusal_of(tool, {{"query", "x"}, {"type", "../account"}}), HasSubstr("type"));
  EXPECT_THAT(refusal_of(tool, {{"query", "x"}, {"count", 1000}}), HasSubstr("count"));
  EXPECT_THAT(refusal_of(tool, {{"query", ""}}), HasSubstr("query"));
  EXPECT_EQ(server.request_count(), 0);
}

TEST(WebSearch, ReportsFailuresWithoutTheKey) {
  const ScriptedServer foreign({ServerReply()}, without_tls);
  const ScriptedServer server({{.status = 429},
                               {.status = 403, .body = std::string("Unauthorized: ") + test_key},
                               {.status = 307, .headers = {{"Location", foreign.url()}}},
                               {.body = "<html>"},
                               {.body = R"({"organic": 3})"},
                               {.body = std::string(4096, ' '), .repeat = 100000},
                               {.body = R"({"organic": [{"title": ")" + std::string(test_key) + "\"}]}"}},
                              without_tls);
  const Tool tool = search_at(server);
  for (const char* expected :
       {"HTTP 403\n\nUnauthorized: [redacted]", "HTTP 307", "not a JSON object", "not a list", "too large"}) {
    EXPECT_THAT(refusal_of(tool, {{"query", "x"}}), HasSubstr(expected));
  }
  EXPECT_EQ(reply_of(tool, {{"query", "x"}}), R"({"results":[{"title":"[redacted]"}]})");
  EXPECT_EQ(foreign.connections(), 0);
}

TEST(WebSearch, NeverFindsAKeyByItself) {
  const ScriptedServer server({ServerReply()}, without_tls);
  const ScopedVariable variable("SERPER_API_KEY", test_key);
  EXPECT_THAT(config_error_of([&] { search_at(server, Secret()); }), HasSubstr("empty"));
}

TEST(WebSearch, TheHostSetsTheLanguageAndTheMostResults) {
  const ScriptedServer server({{.body = "{}"}}, without_tls);
  const Tool search = make_web_search_tool(test_key, {.base_url = server.url(), .language = "pt", .max_count = 3});
  reply_of(search, {{"query", "x"}});
  EXPECT_EQ(server.requests().at(0).json(), json_of(R"({"hl": "pt", "q": "x", "num": 3})"));
  EXPECT_THAT(refusal_of(search, {{"query", "x"}, {"count", 4}}), HasSubstr("count"));
}

}  // namespace
}  // namespace libagent::testing
