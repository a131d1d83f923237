#include "unit/providers/support.hpp"

namespace libagent::testing::codecs {
namespace {

using enum Protocol;

constexpr std::string_view chat_hi = R"({"choices":[{"delta":{"content":"Hi"}}]})";
constexpr std::string_view chat_stop = R"({"choices":[{"finish_reason":"stop"}]})";
constexpr std::string_view responses_hi = R"({"type":"response.output_text.delta","output_index":0,"delta":"Hi"})";
constexpr std::string_view anthropic_hi =
    R"({"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Hi"}})";
constexpr std::string_view gemini_hi = R"({"candidates":[{"content":{"parts":[{"text":"Hi"}]}}]})";
constexpr std::array unfinished{chat_hi, responses_hi, anthropic_hi, gemini_hi};

std::string_view start_of(Protocol protocol) { return unfinished.at(static_cast<std::size_t>(protocol)); }

TEST(EndOfReply, AStreamWithoutFinishOrEndMarkerIsTruncated) {
  for (const Protocol protocol : all_protocols) {
    for (const std::string& body : {sse({start_of(protocol)}), std::string()}) {
      const auto failure = failure_from(protocol, body);
      EXPECT_EQ(failure.code, ErrorCode::truncated);
      EXPECT_TRUE(failure.retryable);
    }
  }
}

TEST(EndOfReply, AFinishReasonSufficesAndUsageMayFollowIt) {
  const Reply reply = decoded(openai_chat, sse({chat_hi, chat_stop, R"({"choices":[],"usage":{"prompt_tokens":3}})",
                                                R"({"choices":[],"usage":null})"}));
  EXPECT_EQ(reply.text(), "Hi");
  EXPECT_EQ(reply.usage, Usage{.input_tokens = 3});
}

TEST(EndOfReply, AnErrorUnderStatus200FailsAsEventChunkOrBody) {
  constexpr std::string_view error = R"({"error":{"type":"overloaded_error","message":"Busy"}})";
  for (const Protocol protocol : all_protocols) {
    const std::string start = sse({start_of(protocol)});
    for (const auto& body :
         {start + sse({error, "[DONE]"}), start + "event: error\n" + sse({error}), std::string(error)}) {
      const auto failure = failure_from(protocol, body);
      EXPECT_EQ(failure.code, ErrorCode::overloaded);
      EXPECT_EQ(failure.message, "Busy");
    }
  }
  EXPECT_EQ(failure_from(openai_chat, sse({chat_hi, chat_stop, error})).message, "Busy");
  const std::string named_only = sse({chat_hi}) + "event: error\n" + sse({R"({"message":"Busy"})", "[DONE]"});
  EXPECT_EQ(failure_from(openai_chat, named_only).message, "Busy");
}

TEST(EndOfReply, ResponsesErrorsComeFlatOrInAFailedResponse) {
  for (const auto* event :
       {R"({"type":"error","code":"rate_limit_exceeded","message":"Slow"})",
        R"({"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Slow"}}})"}) {
    const auto failure = failure_from(openai_responses, sse({event}));
    EXPECT_EQ(failure.code, ErrorCode::rate_limit);
    EXPECT_EQ(failure.message, "Slow");
  }
}

TEST(EndOfReply, NullsAndTheUnknownAreTolerated) {
  const Reply reply = decoded(openai_chat, sse({R"({"choices":null,"error":null,"new":1})", R"({"choices":[{}]})", "",
                                                R"({"choices":[{"delta":{"content":null,"tool_calls":null}}]})",
                                                chat_hi, R"({"choices":[{"index":1,"delta":{"content":"other"}}]})",
                                                R"({"choices":[{"finish_reason":"eos"}]})"}));
  EXPECT_EQ(reply.text(), "Hi");
  EXPECT_EQ(reply.finish, FinishReason::stop);
  EXPECT_EQ(reply.finish_raw, "eos");
  const Reply nulls = decoded(
      Protocol::gemini, sse({R"({"promptFeedback":{"blockReason":null},"candidates":[{)"
                             R"("content":{"parts":[{"text":"Hi","functionCall":null}]},"finishReason":"STOP"}]})"}));
  EXPECT_EQ(nulls.text(), "Hi");
  EXPECT_EQ(nulls.finish, FinishReason::stop);
  EXPECT_EQ(decoded(openai_chat, "event: ping\ndata: alive\n\n" + sse({chat_hi, chat_stop})).text(), "Hi");
}

TEST(EndOfReply, WhatIsNotTheProtocolIsNeverSkipped) {
  for (const Protocol protocol : all_protocols) {
    for (const auto& body : {sse({start_of(protocol), "{oops", "[DONE]"}), std::string("<html>Sign in</html>"),
                             std::string(R"({"hello":1})")}) {
      EXPECT_EQ(failure_from(protocol, body).code, ErrorCode::protocol) << body;
    }
  }
}

TEST(EndOfReply, LimitsFiltersAndRefusalsAreNotNormalEndings) {
  const auto finish = [](Protocol protocol, std::string_view last) {
    return decoded(protocol, sse({start_of(protocol), last})).finish;
  };
  using enum FinishReason;
  EXPECT_EQ(finish(openai_chat, R"({"choices":[{"finish_reason":"length"}]})"), length);
  EXPECT_EQ(finish(openai_chat, R"({"choices":[{"finish_reason":"content_filter"}]})"), content_filter);
  EXPECT_EQ(finish(openai_chat, R"({"choices":[{"delta":{"refusal":"No"},"finish_reason":"stop"}]})"), refusal);
  EXPECT_EQ(finish(openai_responses, R"({"type":"response.incomplete","response":{}})"), length);
  EXPECT_EQ(finish(openai_responses,
                   R"({"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}})"),
            content_filter);
  EXPECT_EQ(finish(anthropic, R"({"type":"message_delta","delta":{"stop_reason":"refusal"}})"), refusal);
  EXPECT_EQ(finish(anthropic, R"({"type":"message_delta","delta":{"stop_reason":"pause_turn"}})"), length);
  EXPECT_EQ(finish(anthropic, R"({"type":"message_delta","delta":{"stop_reason":"max_tokens"}})"), length);
  EXPECT_EQ(finish(gemini, R"({"candidates":[{"finishReason":"MAX_TOKENS"}]})"), length);
  EXPECT_EQ(finish(gemini, R"({"candidates":[{"finishReason":"RECITATION"}]})"), content_filter);
  EXPECT_EQ(finish(gemini, R"({"promptFeedback":{"blockReason":"OTHER"}})"), content_filter);
  EXPECT_EQ(decoded(openai_chat, sse({R"({"choices":[{"finish_reason":"length"}]})", chat_stop})).finish, length);
}

TEST(EndOfReply, AGenerationThatWentWrongFailsWithItsReason) {
  const auto malformed = failure_from(gemini, sse({R"({"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]})"}));
  EXPECT_THAT(malformed.message, HasSubstr("MALFORMED_FUNCTION_CALL"));
  EXPECT_TRUE(malformed.retryable);
  EXPECT_EQ(failure_from(anthropic, R"({"content":[],"stop_reason":"schema_enforcement_failed"})").code,
            ErrorCode::invalid_output);
  EXPECT_EQ(failure_from(openai_chat, sse({chat_hi, R"({"choices":[{"finish_reason":"error"}]})"})).code,
            ErrorCode::overloaded);
}

TEST(Decoding, ReasoningStaysOutOfTheAnswer) {
  for (const Reply& reply :
       {decoded(openai_chat, sse({R"({"choices":[{"delta":{"reasoning_content":"Hmm."}}]})", chat_hi, chat_stop})),
        decoded(openai_responses, whole_reply(openai_responses, {.text = "Hi", .signature = "s"}).body),
        decoded(anthropic, whole_reply(anthropic, {.text = "Hi", .signature = "s"}).body),
        decoded(gemini, sse({R"({"candidates":[{"content":{"parts":[{"text":"Hmm.","thought":true}]}}]})", gemini_hi,
                             R"({"candidates":[{"finishReason":"STOP"}]})"}))}) {
    EXPECT_EQ(reply.reasoning(), "Hmm.");
    EXPECT_EQ(reply.text(), "Hi");
  }
}

TEST(Decoding, ASurrogatePairSplitAcrossDeltasIsJoined) {
  const std::string body = sse({R"({"choices":[{"delta":{"content":"a\ud83d"}}]})",
                                R"({"choices":[{"delta":{"content":"\ude00 \ud83d"}}]})", chat_stop});
  EXPECT_THAT(decoded(openai_chat, body).text(), ::testing::StartsWith("a\U0001F600 \uFFFD"));
}

// Streams each fragment in a chunk of its own, and gives the calls as `id name arguments`.
std::vector<std::string> assembled(std::initializer_list<std::string_view> fragments) {
  std::string body = sse({chat_hi});
  for (const auto fragment : fragments) {
    body += sse({R"({"choices":[{"delta":{"tool_calls":[)" + std::string(fragment) + "]}}]}"});
  }
  const Reply reply = decoded(openai_chat, body + sse({chat_stop}));
  EXPECT_EQ(reply.finish, FinishReason::tool_calls);
  std::vector<std::string> calls;
  for (const auto* call : reply.tool_calls()) calls.push_back(call->id + " " + call->name + " " + call->arguments);
  return calls;
}

TEST(Decoding, AnEventThatOnlyLooksLikeTheOnesBeforeItIsReadInFull) {
  const auto text = [](const std::string& content, const std::string& noise = "x") {
    return sse({R"({"choices":[{"delta":{"content":")" + content + R"("}}],"obfuscation":")" + noise + "\"}"});
  };
  const std::string start = text("a") + text("b") + text("c", "");
  EXPECT_EQ(decoded(openai_chat, start + text(R"(\"\n\ud83d)") + text(R"(\ude00)", "yz") + sse({chat_stop})).text(),
            "abc\"\n😀");
  EXPECT_EQ(decoded(openai_chat, start + text(R"(d","reasoning":"e)") + sse({chat_stop})).reasoning(), "e");
  EXPECT_EQ(failure_from(openai_chat, start + text("d", R"(","error":"Busy)")).message, "Busy");
  for (const char* broken : {"\t", R"(\x)", R"(d\)"}) {
    EXPECT_EQ(failure_from(openai_chat, start + text(broken)).code, ErrorCode::protocol) << broken;
  }
}

TEST(Decoding, RepeatedEventsKeepTheirTextWhateverTheirEscapesAndPadding) {
  const auto make_delta = [](const std::string& text, const std::string& ending, const std::string& note = "") {
    return sse({R"({"type":"content_block_delta","note":")" + note + R"(","index":0,"delta":{"text":")" + text + "\"}" +
                ending});
  };
  const std::string start =
      sse({R"({"type":"content_block_start","index":0,"content_block":{"type":"text","text":"a"}})"});
  const std::string stop = sse({R"({"type":"message_stop"})"});
  const std::string padded =
      start + make_delta(R"(\"b\n)", "  }") + make_delta("c ", "}") + make_delta(R"(\\)", "     }");
  EXPECT_EQ(decoded(anthropic, padded + stop).text(), "a\"b\nc \\");
  EXPECT_EQ(failure_from(anthropic, padded + make_delta("d", "  ") + stop).code, ErrorCode::protocol);
  EXPECT_EQ(failure_from(anthropic, padded + make_delta("d", " ]") + stop).code, ErrorCode::protocol);
  // The first escape is not in the text, so the note must not be taken for it.
  EXPECT_EQ(decoded(anthropic, start + make_delta("\\n", "}", "\\n") + make_delta("\\n", "}", "x") + stop).text(),
            "a\n\n");
}

TEST(AssemblingCalls, RepeatedFragmentsGoToTheCallOfTheirIndexOrStartAnother) {
  const auto make_fragment = [](int index, const std::string& arguments, const std::string& name = "") {
    return R"({"index":)" + std::to_string(index) + R"(,"function":{"name":")" + name + R"(","arguments":")" +
           arguments + "\"}}";
  };
  EXPECT_THAT(assembled({R"({"index":0,"id":"a","function":{"name":"f","arguments":"["}})",
                         R"({"index":1,"id":"b","function":{"name":"g","arguments":"["}})", make_fragment(0, R"(\"x)"),
                         make_fragment(0, R"(y\")"), make_fragment(1, "1"), make_fragment(1, "2"),
                         make_fragment(0, "]"), make_fragment(1, "]")}),
              ElementsAre(R"(a f ["xy"])", "b g [12]"));
  EXPECT_THAT(assembled({make_fragment(0, R"({\"n\")", "f"), make_fragment(0, ":1}", "f"),
                         make_fragment(0, R"({\"n\":2})", "f")}),
              ElementsAre(R"( f {"n":1})", R"( f {"n":2})"));
}

TEST(AssemblingCalls, ANewIdOpensACallWhateverTheIndex) {
  EXPECT_THAT(assembled({R"({"id":"a","function":{"name":"f","arguments":"[1"}})", R"({"function":{"arguments":"]"}})",
                         R"({"index":0,"id":"b","function":{"name":"f","arguments":"[2]"}})",
                         R"({"index":0,"id":"c","function":{"name":"f","arguments":"[3"}})",
                         R"({"index":0,"function":{"arguments":"]"}})"}),
              ElementsAre("a f [1]", "b f [2]", "c f [3]"));
}

TEST(AssemblingCalls, IndexesAreKeysThatMayInterleave) {
  EXPECT_THAT(
      assembled({R"({"index":900000000,"id":"a","function":{"name":"f","arguments":"[1"}})",
                 R"({"index":3,"id":"a","function":{"name":"g","arguments":"[2"}})",
                 R"({"index":900000000,"function":{"arguments":"]"}})", R"({"index":3,"function":{"arguments":"]"}})"}),
      ElementsAre("a f [1]", "a g [2]"));
}

TEST(AssemblingCalls, AFragmentWithoutAnIndexContinuesTheLatestOfAll) {
  EXPECT_THAT(assembled({R"({"index":4,"id":"a","function":{"name":"f","arguments":"[1"}})",
                         R"({"function":{"arguments":"]"}})"}),
              ElementsAre("a f [1]"));
}

TEST(AssemblingCalls, AWholeCallThatRepeatsItsOwnFragmentsIsOneCall) {
  EXPECT_THAT(assembled({R"({"index":0,"id":"c","function":{"name":"f","arguments":"{\"a\":"}})",
                         R"({"index":0,"id":"c","function":{"name":"f","arguments":"1}"}})",
                         R"({"index":0,"id":"c","function":{"name":"f","arguments":"{\"a\":1}"}})"}),
              ElementsAre(R"(c f {"a":1})"));
}

TEST(AssemblingCalls, EqualCallsWithoutIdsAreAllKept) {
  constexpr std::string_view call = R"({"index":0,"id":"","function":{"name":"f","arguments":"{}"}})";
  EXPECT_THAT(assembled({call, call}), ElementsAre(" f {}", " f {}"));
}

TEST(AssemblingCalls, NameAndIdAreSetOnce) {
  EXPECT_THAT(assembled({R"({"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":"}})",
                         R"({"index":0,"id":"a","function":{"name":"f","arguments":"{}"}})",
                         R"({"index":0,"id":"","function":{"name":"","arguments":"}"}})"}),
              ElementsAre(R"(a f {"x":{}})"));
}

TEST(AssemblingCalls, ArgumentsAreUnwrappedButNeverRepaired) {
  EXPECT_THAT(
      assembled({R"({"id":"a","function":{"name":"f"}})", R"({"id":"b","function":{"name":"f","arguments":""}})",
                 R"({"id":"c","function":{"name":"f","arguments":"null"}})",
                 R"({"id":"d","function":{"name":"f","arguments":{"x":1}}})",
                 R"({"id":"e","function":{"name":"f","arguments":"\"{\\\"x\\\":1}\""}})",
                 R"({"id":"g","function":{"name":"f","arguments":"{\"x\":1"}})"}),
      ElementsAre("a f {}", "b f {}", "c f {}", R"(d f {"x":1})", R"(e f {"x":1})", R"(g f {"x":1)"));
}

TEST(EndOfReply, AnItemThatMovesInResponsesFinalOutputIsNotReadTwice) {
  const std::string items = R"({"type":"message","id":"m","content":[{"text":"Hi"}]})";
  const std::string call = R"({"type":"function_call","call_id":"c","name":"pay","arguments":"{}"})";
  const Reply reply =
      decoded(openai_responses,
              sse({R"({"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","id":"r"}})",
                   R"({"type":"response.output_item.done","output_index":1,"item":)" + items + "}",
                   R"({"type":"response.output_item.done","output_index":2,"item":)" + call + "}",
                   R"({"type":"response.completed","response":{"output":[)" + items + "," + call + "]}}"}));
  EXPECT_EQ(reply.text(), "Hi");
  EXPECT_THAT(reply.tool_calls(), SizeIs(1));
}

TEST(EndOfReply, CallsThatMoveInResponsesFinalOutputKeepTheirOwnArguments) {
  const auto item = [](const std::string& id, const std::string& arguments) {
    return R"({"type":"function_call","name":"f","call_id":")" + id + R"(","arguments":")" + arguments + "\"}";
  };
  const Reply reply = decoded(
      openai_responses, sse({R"({"type":"response.output_item.added","output_index":1,"item":)" + item("a", "") + "}",
                             R"({"type":"response.output_item.added","output_index":2,"item":)" + item("b", "") + "}",
                             R"({"type":"response.completed","response":{"output":[)" + item("a", "[1]") + "," +
                                 item("b", "[2]") + "]}}"}));
  std::string calls;
  for (const auto* call : parts_of<ToolCall>(reply.parts)) calls += call->id + call->arguments;
  EXPECT_EQ(calls, "a[1]b[2]");
}

}  // namespace
}  // namespace libagent::testing::codecs
