#include "unit/providers/support.hpp"

namespace libagent::testing::codecs {
namespace {

// The text "Partial", 7 output tokens and `reason`, as a stream and as one body.
std::array<std::string, 2> make_finished_bodies(Protocol protocol, const std::string& reason) {
  if (protocol == Protocol::openai_chat) {
    const std::string choices = R"({"choices":[{"message":{"content":"Partial"},"finish_reason":")" + reason + "\"}]";
    const std::string usage = R"("usage":{"completion_tokens":7}})";
    return {sse({choices + "}", "{" + usage, "[DONE]"}), choices + "," + usage};
  }
  const std::string usage = R"("usage":{"output_tokens":7}})";
  if (protocol == Protocol::anthropic) {
    const std::string block = R"({"type":"text","text":"Partial"})";
    return {sse({R"({"type":"content_block_start","content_block":)" + block + "}",
                 R"({"type":"message_delta","delta":{"stop_reason":")" + reason + "\"}," + usage}),
            R"({"content":[)" + block + R"(],"stop_reason":")" + reason + "\"," + usage};
  }
  if (protocol == Protocol::openai_responses) {
    const std::string response =
        R"({"output":[{"type":"message","content":[{"text":"Partial"}]}],"status":")" + reason + "\"," + usage;
    return {sse({R"({"type":"response.completed","response":)" + response + "}"}), response};
  }
  const std::string body = R"({"candidates":[{"content":{"parts":[{"text":"Partial"}]},"finishReason":")" + reason +
                           R"("}],"usageMetadata":{"candidatesTokenCount":7}})";
  return {sse({body}), body};
}

RunError run_until_failure(Protocol protocol, const std::string& body, std::size_t& request_count) {
  const ScriptedServer server({ServerReply{.body = body}});
  RunError error = failure_of(FunctionCallingAgent({.llm = llm_at(server, spec_of(protocol))}).run("Hello"));
  request_count = server.requests().size();
  return error;
}

TEST(FinishReasons, TheNormalSpellingsOfCompatibleServersAreAccepted) {
  for (const Protocol protocol : {Protocol::openai_chat, Protocol::anthropic}) {
    for (const char* reason : {"stop", "STOP", "eos", "eos_token", "end", "end_turn", "stop_sequence", "COMPLETE",
                               "normal", "eosFound", "stopStringFound", "FINISH_REASON_STOP", "never_seen_before"}) {
      for (const auto& body : make_finished_bodies(protocol, reason))
        EXPECT_EQ(decoded(protocol, body).finish, FinishReason::stop) << reason;
    }
  }
}

TEST(FinishReasons, AnAbnormalReasonFailsTheRunAndEveryAttemptIsCounted) {
  struct Case {
    Protocol protocol;
    const char* reason;
    ErrorCode code;
    std::size_t request_count;
  };
  using enum ErrorCode;
  using enum Protocol;
  const std::vector<Case> cases{{openai_chat, "network_error", overloaded, 3},
                                {openai_chat, "repetition", invalid_output, 3},
                                {openai_chat, "OTHER", invalid_output, 3},
                                {openai_chat, "stream_terminated", overloaded, 3},
                                {gemini, "NEVER_SEEN_BEFORE", invalid_output, 3},
                                {openai_chat, "sensitive", filtered, 1},
                                {openai_chat, "MAX_TOKENS", truncated, 1},
                                {openai_chat, "model_length", context_too_long, 1},
                                {openai_chat, "function_call", invalid_output, 4},
                                {anthropic, "tool_use", invalid_output, 4},
                                {anthropic, "server_timeout", timeout, 3},
                                {anthropic, "model_context_window_exceeded", context_too_long, 1},
                                {anthropic, "pause_turn", truncated, 1},
                                {openai_responses, "failed", overloaded, 3},
                                {openai_responses, "incomplete", truncated, 1},
                                {gemini, "ESCALATION", filtered, 1},
                                {gemini, "PUP_LIMITED_DISABLED", filtered, 1},
                                {gemini, "MODEL_ARMOR", filtered, 1},
                                {gemini, "MISSING_THOUGHT_SIGNATURE", bad_request, 1},
                                {gemini, "MALFORMED_FUNCTION_CALL", invalid_output, 3}};
  for (const Case& expected : cases) {
    for (const auto& body : make_finished_bodies(expected.protocol, expected.reason)) {
      SCOPED_TRACE(body);
      std::size_t request_count = 0;
      const RunError error = run_until_failure(expected.protocol, body, request_count);
      EXPECT_EQ(to_string(error.code()), to_string(expected.code));
      EXPECT_EQ(request_count, expected.request_count);
      EXPECT_EQ(error.partial().usage.output_tokens, static_cast<std::int64_t>(7 * request_count));
      const bool advises_max_tokens = std::string_view(error.what()).find("raise max_tokens") != std::string_view::npos;
      EXPECT_EQ(advises_max_tokens, std::string_view(expected.reason) == "MAX_TOKENS");
    }
  }
}

TEST(FinishReasons, AFailureBesideANormalReasonIsRetried) {
  for (const char* event : {R"({"choices":[{"finish_reason":"stop"}],"x_groq":{"error":"over capacity"}})",
                            R"({"choices":[{"finish_reason":"stop","native_finish_reason":"network_error"}]})"}) {
    const auto failure =
        failure_from(Protocol::openai_chat, sse({R"({"choices":[{"delta":{"content":"Half"}}]})", event, "[DONE]"}));
    EXPECT_EQ(failure.code, ErrorCode::overloaded) << event;
    EXPECT_TRUE(failure.retryable);
  }
}

TEST(FinishReasons, AnUnspecifiedBlockReasonDoesNotFilterTheAnswer) {
  for (const std::string reason : {"BLOCK_REASON_UNSPECIFIED", "BLOCKED_REASON_UNSPECIFIED"}) {
    const std::string body =
        R"({"promptFeedback":{"blockReason":")" + reason + R"("},"candidates":[{"finishReason":"STOP"}]})";
    EXPECT_EQ(decoded(Protocol::gemini, body).finish, FinishReason::stop);
  }
}

TEST(FinishReasons, ARefusalKeepsItsStopDetails) {
  const std::string stop =
      R"("stop_reason":"refusal","stop_details":{"category":"cyber","explanation":"Not allowed."}})";
  for (const auto& body : {R"({"content":[],)" + stop, sse({R"({"type":"message_delta","delta":{)" + stop + "}"})})
    EXPECT_EQ(decoded(Protocol::anthropic, body).refusal, "Not allowed. (category: cyber)");
}

TEST(FinishReasons, AReActActionSatisfiesAnAnnouncedCall) {
  const ScriptedServer server(
      {ServerReply{
           .body =
               R"({"choices":[{"finish_reason":"tool_calls","message":{"content":"Action: add\nAction Input: {\"a\":1,\"b\":2}"}}]})"},
       whole_reply(Protocol::openai_chat, {.text = "Final Answer: 3"})});
  const ReActAgent agent({.llm = llm_at(server), .tools = {add_tool()}, .return_intermediate_steps = true});
  EXPECT_THAT(wait(agent.run("1 + 2?")).intermediate_steps, SizeIs(1));
}

TEST(ThinkingChunks, KeepTheirSignature) {
  const Reply reply = decoded(
      Protocol::openai_chat,
      sse({R"({"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hmm."}]}]}}]})",
           R"({"choices":[{"delta":{"content":[{"type":"thinking","thinking":[],"signature":"c2ln"}]}}]})",
           R"({"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]})"}));
  EXPECT_EQ(reply.reasoning(), "Hmm.");
  EXPECT_EQ(std::get<Reasoning>(reply.parts.at(0)).vendor.at("signature"), "c2ln");
}

}  // namespace
}  // namespace libagent::testing::codecs
