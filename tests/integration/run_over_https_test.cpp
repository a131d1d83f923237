#include "support/fixtures.hpp"

namespace libagent::testing {
namespace {

std::string text_chunk(const std::string& escaped) {
  return R"(data: {"choices":[{"delta":{"content":")" + escaped + "\"}}]}\n\n";
}

constexpr const char* stop_chunk = "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n";

ServerReply ended(ServerReply reply, Ending ending) {
  reply.ending = ending;
  return reply;
}

Agent agent_at(const ScriptedServer& server) {
  return FunctionCallingAgent({.llm = llm_at(server), .tools = {add_tool()}});
}

}  // namespace

TEST(OverHttps, AToolLoopUsesOneConnection) {
  const ScriptedServer server(
      {chat_calls({{"add", R"({"a":1,"b":2})"}, {"add", R"({"a":3,"b":4})"}}), chat_text("3 and 7")});
  EXPECT_EQ(wait(agent_at(server).run("q")).output, "3 and 7");
  const auto request = server.requests().at(1);
  EXPECT_EQ(request.target, "/v1/chat/completions");
  EXPECT_EQ(request.header("authorization"), std::string("Bearer ") + test_key);
  EXPECT_EQ(request.json().at_pointer("/messages/4/content"), "7");
  EXPECT_EQ(server.connections(), 1U);
}

TEST(OverHttps, QueryStreamsWithoutAnAgentAndSharesConnections) {
  const ScriptedServer server({chat_calls({{"add", R"({"a":1,"b":2})"}}), chat_text("It is 3.")}, {.tls = false});
  const Tool add = add_tool();
  const auto scenario = [&]() -> asio::awaitable<std::string> {
    auto named = query("q", {.model = "openai:m", .base_url = server.base_url(), .api_key = test_key, .tools = {add}});
    const Streamed first = co_await read_all(std::move(named));
    const Streamed second = co_await read_all(query("q", {.llm = llm_at(server), .system_prompt = "Be brief."}));
    co_return first.all<Observation>().at(0).text + " " + second.text();
  };
  EXPECT_EQ(wait(scenario()), "3 It is 3.");
  EXPECT_EQ(server.connections(), 1U);
}

TEST(OverHttps, AfterACutTheRequestIsRepeatedAndAStreamIsToldToRestart) {
  const std::vector<ServerReply> script{ended(sse_reply(text_chunk("Half")), Ending::cut), chat_error(503, "busy"),
                                        chat_text("Whole")};
  const ScriptedServer for_run(script);
  EXPECT_EQ(wait(agent_at(for_run).run("q")).output, "Whole");
  const ScriptedServer for_stream(script);
  const auto streamed = collect(agent_at(for_stream).stream("q"));
  EXPECT_THAT(streamed.types(), ElementsAre("text_delta", "usage", "restart", "text_delta", "usage", "answer"));
  EXPECT_EQ(streamed.text(), "Whole");
}

TEST(OverHttps, ACutStreamIsNeverAnAnswerAndCutArgumentsNeverRun) {
  const std::string whole = chat_calls({{"add", R"({"a":1,"b":234})"}}).body;
  const std::size_t finished = whole.find("\n\n", whole.find(R"("finish_reason":"tool_calls")"));
  for (std::size_t size = 0; size < finished; size += 37) {
    for (const Ending ending : {Ending::clean, Ending::cut}) {
      const ScriptedServer server({ended(sse_reply(whole.substr(0, size)), ending)}, {.tls = false});
      const auto streamed = collect(agent_at(server).stream("q"));
      ASSERT_EQ(streamed.error.value().code(), ErrorCode::truncated) << size;
      ASSERT_THAT(streamed.all<Action>(), IsEmpty());
    }
  }
}

TEST(OverHttps, AFinishedReplyIsNotHeldUpOrLostByWhatFollows) {
  const std::string finished = text_chunk("Done") + stop_chunk;
  for (const auto& reply : {ended(sse_reply(finished), Ending::cut), ended(sse_reply(finished), Ending::stall),
                            ended(sse_reply(finished + "data: [DONE]\n\n"), Ending::stall),
                            sse_reply(finished + R"(data: {"choices":[],"usa)")}) {
    const ScriptedServer server({reply});
    EXPECT_EQ(wait(agent_at(server).run("q", {.timeout = 1min})).output, "Done");
    EXPECT_EQ(server.request_count(), 1U);
  }
}

TEST(OverHttps, PingsAfterTheEndDoNotHoldTheReply) {
  ServerReply pinging = sse_reply(text_chunk("Done") + stop_chunk + "data: [DONE]\n\n");
  pinging.pace = 20ms;
  pinging.repeat = 1'000'000;
  const ScriptedServer server({pinging});
  EXPECT_EQ(wait(agent_at(server).run("q", {.timeout = 60s})).output, "Done");
}

TEST(OverHttps, DeltasAreValidUtf8WhereverTheServerSplitsThem) {
  const ScriptedServer server(
      {sse_reply(text_chunk("a\\ud83c") + text_chunk("\\udf1e\\\\ud83c\xE6\x99") + text_chunk("\xB4") + stop_chunk)});
  const auto deltas = collect(agent_at(server).stream("q")).all<TextDelta>();
  ASSERT_THAT(deltas, SizeIs(3));
  EXPECT_EQ(deltas[0].text + "|" + deltas[1].text + "|" + deltas[2].text, "a|🌞\\ud83c|晴");
}

TEST(OverHttps, AnEnvelopeThatRepeatsOrChangesHidesNothing) {
  const auto chunk = [](const std::string& opening, const std::string& rest) {
    return "data: {" + opening + "," + rest + "}\n\n";
  };
  const auto text = [](const std::string& delta) { return R"("choices":[{"delta":{"content":")" + delta + "\"}}]"; };
  const std::string id = R"("id":"\"choices\":","x":{"choices":1})";
  const std::string start = chunk(id, text("a")) + chunk(id, text("b")) + chunk(id, text(std::string(2000, 'c'))) +
                            chunk(R"("id":"2")", text("d"));
  const ScriptedServer whole({sse_reply(start + stop_chunk)});
  EXPECT_EQ(wait(agent_at(whole).run("q")).output, "ab" + std::string(2000, 'c') + "d");
  for (const char* rest : {R"("error":{"message":"no"})", R"("choices":[)", ""}) {
    const ScriptedServer broken({sse_reply(start + chunk(R"("id":"2")", rest) + stop_chunk)});
    EXPECT_THROW(wait(agent_at(broken).run("q")), RunError) << rest;
  }
}

TEST(OverHttps, ASlowReaderSlowsTheSocketAndDoesNotTripTheIdleDeadline) {
  ServerReply flood = sse_reply(text_chunk(std::string(4000, 'x')));
  flood.repeat = 1'000'000;
  const ScriptedServer server({flood});
  LLMOptions options = options_for(server);
  options.http.timeouts.idle = 2s;
  const FunctionCallingAgent agent({.llm = make_llm("openai:m", options)});
  const auto scenario = [&]() -> asio::awaitable<void> {
    auto events = agent.stream("q");
    co_await events.next();
    for (std::size_t before = 0; before != server.bytes_sent();) {
      before = server.bytes_sent();
      co_await sleep_for(500ms);
    }
    co_await sleep_for(2s);
    EXPECT_LT(server.bytes_sent(), 20'000'000U) << "no more than the kernel's buffers hold";
    for (int i = 0; i < 300; ++i) {
      const auto event = co_await events.next();
      EXPECT_TRUE(std::holds_alternative<TextDelta>(event.value().payload));
    }
  };
  wait(scenario());
}

TEST(OverHttps, DroppingAStreamOrMissingTheDeadlineClosesTheRequestWithoutARetry) {
  const ScriptedServer server({ended(sse_reply(text_chunk("a")), Ending::stall)});
  const auto scenario = [&]() -> asio::awaitable<void> {
    {
      auto events = agent_at(server).stream("q");
      co_await events.next();
    }
    while (server.open_connections() > 0) co_await sleep_for(1ms);
  };
  wait(scenario());
  EXPECT_EQ(failure_of(agent_at(server).run("q", {.timeout = 2s})).code(), ErrorCode::deadline_exceeded);
  EXPECT_EQ(server.request_count(), 2U);
}

TEST(OverHttps, RetriesAreForPassingFailuresOnlyAndObeyRetryAfter) {
  const auto attempts = [](ServerReply reply, HeaderList headers = {}) {
    reply.headers = std::move(headers);
    const ScriptedServer server({reply}, {.tls = false});
    const auto error = failure_of(agent_at(server).run("q"));
    return std::string(to_string(error.code())) + " " + std::to_string(server.request_count());
  };
  EXPECT_EQ(attempts(chat_error(400, "bad")), "bad_request 1");
  EXPECT_EQ(attempts(chat_error(403, "no")), "auth 1");
  EXPECT_EQ(attempts(chat_error(429, "You exceeded your quota for this minute")), "rate_limit 3");
  EXPECT_EQ(attempts(chat_error(429, "slow"), {{"Retry-After", "86400"}}), "rate_limit 1");
  EXPECT_EQ(attempts(chat_error(429, "slow"), {{"Retry-After", "Fri, 31 Dec 2100 23:59:59 GMT"}}), "rate_limit 1");
  EXPECT_EQ(attempts(chat_error(429, "slow"), {{"Retry-After", "86400"}, {"retry-after-ms", "5"}}), "rate_limit 3");
  EXPECT_EQ(attempts({.status = 502, .body = "<html>Bad gateway</html>"}), "overloaded 3");
  EXPECT_EQ(attempts(json_reply(R"({"error":{"details":[{"retryDelay":"86400s"}]}})", 429)), "rate_limit 1");
  EXPECT_EQ(attempts({.status = 503}), "overloaded 3");
  EXPECT_EQ(attempts(chat_error(500, "no"), {{"x-should-retry", "false"}}), "overloaded 1");
}

TEST(OverHttps, AKeyThatTheServerEchoesIsNotInTheError) {
  const ScriptedServer server({chat_error(401, std::string("Incorrect API key: ") + test_key)});
  const auto error = failure_of(agent_at(server).run("q"));
  EXPECT_EQ(error.details().provider_message, "Incorrect API key: [redacted]");
  EXPECT_THAT(error.what(), Not(HasSubstr(test_key)));
}

}  // namespace libagent::testing
