// The command line, with the default limits and a cap on its memory and CPU time, against servers that never stop.

#include "support/process.hpp"
#include "support/protocols.hpp"

namespace libagent::testing {
namespace {

#if defined(LIBAGENT_CLI) && !defined(LIBAGENT_SANITIZED)

std::string refusal_of(const ServerReply& reply) {
  const ScriptedServer server({reply}, {.tls = false});
  const ProcessResult result =
      run_capped({LIBAGENT_CLI, "complete", "--model", "vllm:m", "--base-url", server.url(), "Hi"});
  EXPECT_EQ(result.status, 1);
  return result.err;
}

std::string refusal_of_endless(const std::string& piece) { return refusal_of(endless(sse_reply(""), piece)); }

TEST(EndlessInput, IsRefusedByNameWithinBoundedMemoryAndTime) {
  const std::string text(1000, 'x');
  const auto delta = [](const std::string& members) { return sse({R"({"choices":[{"delta":{)" + members + "}}]}"}); };
  const auto call = [&](const std::string& members) { return delta(R"("tool_calls":[{)" + members + "}]"); };
  EXPECT_THAT(refusal_of_endless("data: " + text), HasSubstr("max_event_bytes"));
  EXPECT_THAT(refusal_of_endless("data: " + text + "\n"), HasSubstr("max_event_bytes"));
  EXPECT_THAT(refusal_of_endless(": " + text + "\n\n"), HasSubstr("max_stream_bytes"));
  EXPECT_THAT(refusal_of_endless(delta(R"("content":")" + text + '"')), HasSubstr("max_content_bytes"));
  EXPECT_THAT(refusal_of_endless(call(R"("function":{"arguments":")" + text + "\"}")), HasSubstr("max_content_bytes"));
  std::string calls;
  for (int id = 0; id < 5000; ++id) calls += call(R"("id":")" + std::to_string(id) + R"(","function":{"name":"f"})");
  EXPECT_THAT(refusal_of_endless(calls), HasSubstr("max_parts"));
  std::string values = R"({"choices":[0)";
  while (values.size() < 20'000'000) values += ",0";
  EXPECT_THAT(refusal_of_endless(sse({values + "]}"})), HasSubstr("max_values"));
  EXPECT_THAT(refusal_of_endless(sse({R"({"choices":)" + std::string(100'000, '[')})), HasSubstr("max_depth"));
}

TEST(EndlessInput, InAHeadOrABodyThatIsNoStreamIsRefusedToo) {
  EXPECT_THAT(refusal_of(endless({.raw = true}, "HTTP/1.1 200 OK")), HasSubstr("max_header_bytes"));
  EXPECT_THAT(refusal_of(endless(json_reply(""), R"({"a":")")), HasSubstr("max_event_bytes"));
  EXPECT_THAT(refusal_of(endless({.status = 400}, "No. ")), HasSubstr("400"));
}

#endif

}  // namespace
}  // namespace libagent::testing
