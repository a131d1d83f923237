#include "unit/providers/support.hpp"

namespace libagent::testing::codecs {
namespace {

std::string make_chunk(const std::string& text, const std::string& reason, const std::string& token = "") {
  json::object candidate{{"content", json::object{{"parts", json::array(1, json::object{{"text", text}})}}}};
  if (!reason.empty()) candidate["finishReason"] = reason;
  if (!token.empty()) candidate["continuationToken"] = token;
  return json_text(
      json::object{{"candidates", json::array(1, candidate)},
                   {"usageMetadata", json::object{{"promptTokenCount", 10}, {"candidatesTokenCount", 3}}}});
}

TEST(GeminiContinuation, RepeatsTheRequestWithTheTokenAndJoinsOutputAndUsage) {
  const ScriptedServer server(
      {json_reply(make_chunk("One, ", "CONTINUATION", "first")),
       sse_reply(sse({make_chunk("two, ", "", "second"), make_chunk("three, ", "CONTINUATION")})),
       sse_reply(sse({make_chunk("four", "", "third"), make_chunk(".", "STOP")}))});
  const Streamed streamed = collect(FunctionCallingAgent({.llm = llm_at(server, "gemini:m")}).stream("Count."));
  EXPECT_EQ(streamed.text(), "One, two, three, four.");
  EXPECT_EQ(streamed.error, std::nullopt);
  EXPECT_THAT(streamed.all<Usage>(), ElementsAre(Usage{30, 9}));
  ASSERT_THAT(server.requests(), SizeIs(3));
  json::value expected = server.requests()[0].json();
  EXPECT_EQ(at(expected, "/continuationToken"), "absent");
  expected.as_object()["continuationToken"] = "first";
  EXPECT_EQ(server.requests()[1].json(), expected);
  EXPECT_EQ(server.requests()[2].json().at("continuationToken"), "second");
}

TEST(GeminiContinuation, WithoutANewTokenIsTruncated) {
  for (const auto& [token, request_count] : {std::pair("", 1), {"same", 2}}) {
    const ScriptedServer server({json_reply(make_chunk("One", "CONTINUATION", token))});
    EXPECT_EQ(failure_of(FunctionCallingAgent({.llm = llm_at(server, "gemini:m")}).run("Count.")).code(),
              ErrorCode::truncated);
    EXPECT_EQ(server.request_count(), request_count);
  }
}

TEST(GeminiContinuation, IsBoundedInRequestsAndInContent) {
  int index = 0;
  const ScriptedServer server([&](const ReceivedRequest& /*request*/) {
    return json_reply(make_chunk("0123456789", "CONTINUATION", std::to_string(++index)));
  });
  EXPECT_EQ(wait(llm_at(server, "gemini:m").complete("Count.")).finish, FinishReason::length);
  EXPECT_EQ(server.request_count(), 65);
  LLMOptions options = options_for(server);
  options.limits.max_content_bytes = 25;
  EXPECT_EQ(failure_of<Error>(make_llm("gemini:m", options).complete("Count.")).code(), ErrorCode::limit_exceeded);
}

TEST(GeminiContinuation, ThatFailsStartsAgainAndCountsTheDiscardedUsage) {
  const ScriptedServer server({json_reply(make_chunk("Lost", "CONTINUATION", "first")), chat_error(503, "Busy"),
                               json_reply(make_chunk("Done.", "STOP"))});
  const RunResult result = wait(FunctionCallingAgent({.llm = llm_at(server, "gemini:m")}).run("Count."));
  EXPECT_EQ(result.output, "Done.");
  EXPECT_EQ(result.usage, (Usage{20, 6}));
  EXPECT_EQ(at(server.requests().at(2).json(), "/continuationToken"), "absent");
}

}  // namespace
}  // namespace libagent::testing::codecs
