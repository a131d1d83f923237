// Numbers between a model, an agent, its tools and its store.

#include "support/protocols.hpp"
#include "support/random_numbers.hpp"

#include <libagent/agui/request.hpp>

namespace libagent::testing::numbers {

struct Measurement {
  std::vector<double> values;
};
BOOST_DESCRIBE_STRUCT(Measurement, (), (values))

namespace {

// Inserts `literal` into the reply's text, so that no JSON library reformats it.
ServerReply make_call_reply(Protocol protocol, const std::string& tool, const std::string& literal) {
  const std::string placeholder = "424242";
  ServerReply reply = whole_reply(protocol, {.calls = {{"call_1", tool, R"({"value":)" + placeholder + "}"}}});
  reply.body.replace(reply.body.find(placeholder), placeholder.size(), literal);
  reply.body.insert(1, R"("unused":[1e400,123456789012345678901234567890],)");
  return reply;
}

struct EchoRun {
  Observation observation;
  std::string second_request;
};

template <class Value>
EchoRun run_echo_call(Protocol protocol, const std::string& literal) {
  const ScriptedServer server({make_call_reply(protocol, "echo", literal), whole_reply(protocol, {.text = "Done"})},
                              {.tls = false});
  const Tool echo = make_tool("echo", "Returns its argument.", [](Value value) { return value; }, arg("value"));
  const FunctionCallingAgent agent({.llm = llm_at(server, spec_of(protocol)), .tools = {echo}});
  const auto observations = collect(agent.stream("Echo")).template all<Observation>();
  return {observations.at(0), server.requests().at(1).body};
}

class ProtocolNumbers : public ::testing::TestWithParam<Protocol> {};
INSTANTIATE_TEST_SUITE_P(All, ProtocolNumbers, ::testing::ValuesIn(all_protocols));

TEST_P(ProtocolNumbers, DoublesReachTheToolAndTheHistoryUnchanged) {
  const std::string literal = json_text(to_json(make_random_doubles(500)));
  const EchoRun run = run_echo_call<std::vector<double>>(GetParam(), literal);
  EXPECT_EQ(run.observation.text, literal);
  EXPECT_THAT(run.second_request, HasSubstr(":" + literal + "}"));
}

TEST_P(ProtocolNumbers, AnOversizedIntegerIsRejectedByNameAndReplayedWithItsDigits) {
  for (const std::string& literal : make_random_oversized_integers(3)) {
    const EchoRun run = run_echo_call<json::value>(GetParam(), literal);
    EXPECT_TRUE(run.observation.error);
    EXPECT_THAT(run.observation.text, HasSubstr("The number " + literal + " is too large"));
    EXPECT_THAT(run.second_request, HasSubstr(":" + literal + "}"));
  }
  EXPECT_THAT(run_echo_call<double>(GetParam(), "1e400").observation.text, HasSubstr("The number 1e400"));
}

TEST_P(ProtocolNumbers, AnIntegerParameterIsExactOrRejected) {
  const auto echo_integer = [](const char* literal) {
    return run_echo_call<std::uint64_t>(GetParam(), literal).observation;
  };
  EXPECT_EQ(echo_integer("18446744073709551615").text, "18446744073709551615");
  EXPECT_EQ(echo_integer("1e3").text, "1000");
  EXPECT_EQ(echo_integer("9007199254740993.0").text, "9007199254740993");
  EXPECT_TRUE(echo_integer("9.007199254740993e15").error);
  EXPECT_TRUE(echo_integer("18446744073709551616").error);
}

TEST(AgentNumbers, AnOversizedTypedAnswerIsCorrectedAndDoublesAreExact) {
  const Measurement expected{make_random_doubles(300)};
  const ScriptedServer server(
      {chat_text(R"({"values": [18446744073709551617]})"), chat_text(json_text(to_json(expected)))}, {.tls = false});
  const FunctionCallingAgent agent({.llm = llm_at(server, spec_of(Protocol::openai_chat))});
  EXPECT_EQ(wait(agent.run<Measurement>("Measure")).value.values, expected.values);
  EXPECT_THAT(server.requests().at(1).body, HasSubstr("The number 18446744073709551617"));
}

TEST(AgentNumbers, ReActArgumentsAreExactOrRejected) {
  const std::string literal = json_text(to_json(make_random_doubles(100)));
  const auto make_action = [](const std::string& value) {
    return chat_text("Action: echo\nAction Input: {\"value\": " + value + "}");
  };
  const ScriptedServer server(
      {make_action("18446744073709551617"), make_action(literal), chat_text("Final Answer: Done")}, {.tls = false});
  const Tool echo = make_tool("echo", "Returns its argument.", [](json::value value) { return value; }, arg("value"));
  const ReActAgent agent({.llm = llm_at(server, spec_of(Protocol::openai_chat)), .tools = {echo}});
  const auto observations = collect(agent.stream("Echo")).all<Observation>();
  EXPECT_THAT(observations.at(0).text, HasSubstr("The number 18446744073709551617"));
  EXPECT_EQ(observations.at(1).text, literal);
}

TEST(AgentNumbers, ApprovedArgumentsAreReadBackFromTheStoreUnchanged) {
  const std::vector<double> expected = make_random_doubles(300);
  const ScriptedServer server({make_call_reply(Protocol::anthropic, "record", json_text(to_json(expected))),
                               whole_reply(Protocol::anthropic, {.text = "Done"})},
                              {.tls = false});
  std::vector<double> actual;
  const Tool record = make_tool(
      "record", "Records values.", [&](std::vector<double> values) { actual = std::move(values); }, arg("value"));
  const FunctionCallingAgent agent(
      {.llm = llm_at(server, spec_of(Protocol::anthropic)), .tools = {with_approval(record)}});
  const auto paused = failure_of<RunPaused>(agent.run("Record"));
  wait(agent.resume(paused.run_id(), RunSettings().approve(paused.calls().at(0).call_id)));
  EXPECT_EQ(actual, expected);
}

TEST(AguiNumbers, ForwardedNumbersAreNotRoundedAndAnOversizedEditIsRejected) {
  const std::string start = R"({"threadId": "t", "runId": "r", "state": 1e400, )";
  const auto input = agui::parse_run_input(start + R"("messages": [{"role": "user", "content": "Hi"}],
      "forwardedProps": [98.60000000000001, 100000000000000000000, 18446744073709551617]})");
  EXPECT_EQ(json_text(input.forwarded_props), R"([98.60000000000001,1e+20,"18446744073709551617"])");
  const std::string edit =
      start + R"("resume": [{"interruptId": ")" + agui::interrupt_id("run", "call") +
      R"(", "status": "resolved", "payload": {"approved": true, "arguments": {"id": 18446744073709551617}}}]})";
  EXPECT_THAT(thrown_by([&] { agui::parse_run_input(edit); }).what(), HasSubstr("The number 18446744073709551617"));
}

}  // namespace
}  // namespace libagent::testing::numbers
