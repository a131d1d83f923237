#include "support/fixtures.hpp"

namespace libagent::testing {
namespace {

ScriptedTurn add_1_2() { return call("add", R"({"a":1,"b":2})"); }

ScriptedTurn ending_with(FinishReason finish, ScriptedTurn turn) {
  turn.reply.finish = finish;
  return turn;
}

}  // namespace

TEST(Executor, AsksActsObservesAndAnswers) {
  const auto llm = scripted_llm(together({say("Adding."), add_1_2()}), say("It is 3."));
  const FunctionCallingAgent agent(
      {.llm = llm, .tools = {add_tool()}, .system_prompt = "Be brief.", .return_intermediate_steps = true});
  const RunResult result = wait(agent.run("1 + 2?"));

  EXPECT_EQ(result.output, "It is 3.");
  EXPECT_EQ(result.steps, 2);
  EXPECT_EQ(result.usage, (Usage{.input_tokens = 20, .output_tokens = 10}));
  ASSERT_THAT(result.intermediate_steps, SizeIs(1));
  EXPECT_EQ(result.intermediate_steps[0].thought, "Adding.");
  EXPECT_EQ(result.intermediate_steps[0].action.arguments, json_of(R"({"a":1,"b":2})"));
  EXPECT_EQ(result.intermediate_steps[0].observation.text, "3");
  const auto sent = llm->requests().at(1).messages;
  ASSERT_THAT(sent, SizeIs(4));
  EXPECT_EQ(sent[0].text(), "Be brief.");
  EXPECT_EQ(sent[1].text(), "1 + 2?");
  EXPECT_EQ(result_text(std::get<ToolResult>(sent[3].parts().at(0)).content), "3");
}

TEST(Executor, StepsAreReturnedOnlyOnRequest) {
  const FunctionCallingAgent agent({.llm = scripted_llm(add_1_2(), say("3")), .tools = {add_tool()}});
  EXPECT_THAT(wait(agent.run("q")).intermediate_steps, IsEmpty());
}

TEST(Executor, TheStepLimitIsAFailureThatCarriesAllThatWasDone) {
  const auto llm = scripted_llm(add_1_2());
  const FunctionCallingAgent agent({.llm = llm, .tools = {add_tool()}, .max_steps = 3});
  const auto error = failure_of<MaxStepsExceeded>(agent.run("q"));
  EXPECT_EQ(error.code(), ErrorCode::max_steps_exceeded);
  EXPECT_EQ(error.partial().steps, 3);
  EXPECT_EQ(error.partial().usage.input_tokens, 30);
  EXPECT_THAT(error.partial().intermediate_steps, SizeIs(3));
  EXPECT_THAT(error.partial().messages, SizeIs(7));
  EXPECT_THAT(llm->requests(), SizeIs(3));
  EXPECT_EQ(failure_of(agent.run("q", {.max_steps = 1})).partial().steps, 1);
}

TEST(Executor, ItsToolsAndOptionsOverrideTheAgents) {
  const auto llm = scripted_llm(say("Action: add\nAction Input: {\"a\":1,\"b\":2}"));
  const ReActAgent agent({.llm = llm, .tools = {hang_tool()}, .system_prompt = "Old."});
  const AgentExecutor executor(agent, {add_tool()}, {.max_steps = 2, .system_prompt = "New."});
  const auto error = failure_of<MaxStepsExceeded>(executor.invoke("q"));
  EXPECT_EQ(error.partial().intermediate_steps.at(1).observation.text, "3");
  EXPECT_EQ(llm->requests().at(0).messages.at(0).text(), "New.");
  EXPECT_EQ(agent.config().max_steps, 10);
}

TEST(Executor, ACutFilteredOrRefusedReplyIsNeverAnAnswerAndRunsNoTool) {
  const std::map<FinishReason, ErrorCode> codes{{FinishReason::length, ErrorCode::truncated},
                                                {FinishReason::content_filter, ErrorCode::filtered},
                                                {FinishReason::refusal, ErrorCode::refused}};
  for (const auto& [finish, code] : codes) {
    const auto llm = scripted_llm(ending_with(finish, together({say("Half a"), add_1_2()})));
    const auto error = failure_of(FunctionCallingAgent({.llm = llm, .tools = {add_tool()}}).run("q"));
    EXPECT_EQ(error.code(), code);
    EXPECT_EQ(error.partial().output, "Half a");
    EXPECT_EQ(error.partial().usage.output_tokens, 5);
    EXPECT_THAT(error.partial().intermediate_steps, IsEmpty());
  }
}

TEST(Executor, AnEmptyReplyIsAskedForAgainWithinABoundAndNeverSentBack) {
  const auto llm = scripted_llm(say(" "), say("Here."));
  EXPECT_EQ(wait(FunctionCallingAgent({.llm = llm}).run("q")).output, "Here.");
  const Request second = llm->requests().at(1);
  for (const auto& message : second.messages) EXPECT_NE(message.role(), Role::assistant);

  const auto error = failure_of(FunctionCallingAgent({.llm = scripted_llm(say(""))}).run("q"));
  EXPECT_EQ(error.code(), ErrorCode::invalid_output);
  EXPECT_EQ(error.partial().steps, 4);
}

TEST(Executor, EveryCallGetsAnIdOfItsOwn) {
  ScriptedTurn same = add_1_2();
  std::get<ToolCall>(same.reply.parts[0]).id = "call_0";
  const auto llm = scripted_llm(together({same, same, add_1_2()}), same, say("done"));
  const auto result =
      wait(FunctionCallingAgent({.llm = llm, .tools = {add_tool()}, .return_intermediate_steps = true}).run("q"));
  std::set<std::string> ids;
  for (const auto& step : result.intermediate_steps) ids.insert(step.action.call_id);
  EXPECT_THAT(ids, AllOf(SizeIs(4), Contains("call_0"), Not(Contains(""))));
}

TEST(Executor, AForcedCallEndsOnceOneIsMade) {
  const auto llm = scripted_llm(add_1_2(), say("3"));
  wait(FunctionCallingAgent({.llm = llm, .tools = {add_tool()}, .settings = {.tool_choice = ToolChoice::required()}})
           .run("q"));
  EXPECT_EQ(llm->requests().at(0).settings.tool_choice.mode, ToolChoice::Mode::required);
  EXPECT_EQ(llm->requests().at(1).settings.tool_choice.mode, ToolChoice::Mode::automatic);
}

TEST(Executor, AConversationContinuesFromAResultsMessagesIfItsCallsAreAnswered) {
  const auto llm = scripted_llm(add_1_2(), say("3"));
  const FunctionCallingAgent agent({.llm = llm, .tools = {add_tool()}});
  auto messages = wait(agent.run("q")).messages;
  EXPECT_THAT(wait(agent.run("again", RunSettings().history(messages))).messages, SizeIs(6));
  messages.erase(messages.begin() + 2);
  EXPECT_THAT(failure_of(agent.run("again", RunSettings().history(messages))).what(), HasSubstr("has no result"));
}

TEST(Executor, AModelsFailureKeepsItsCodeAndWhatCameBefore) {
  const auto llm = scripted_llm(add_1_2(), fail(Error(ErrorCode::auth, "no", {.status = 401})));
  const auto error = failure_of(FunctionCallingAgent({.llm = llm, .tools = {add_tool()}}).run("q"));
  EXPECT_EQ(error.code(), ErrorCode::auth);
  EXPECT_EQ(error.details().status, 401);
  EXPECT_THAT(error.partial().intermediate_steps, SizeIs(1));
}

TEST(Executor, AVetoedReplyIsStillPaidFor) {
  const Hooks hooks{.after_model = [](const Request&, Reply&) { throw Veto("no"); }};
  EXPECT_EQ(failure_of(FunctionCallingAgent({.llm = scripted_llm(say("a")), .hooks = hooks}).run("q"))
                .partial()
                .usage.input_tokens,
            10);
}

TEST(Executor, AConfigurationThatCannotWorkIsRefusedAtOnce) {
  const LLM llm = scripted_llm(say("a"));
  EXPECT_THAT(thrown_by([] { FunctionCallingAgent({.tools = {}}); }).what(), HasSubstr("no model"));
  EXPECT_THAT(thrown_by([&] { FunctionCallingAgent({.llm = llm, .tools = {add_tool(), add_tool()}}); }).what(),
              HasSubstr("'add'"));
  EXPECT_THAT(thrown_by([&] { ReActAgent({.llm = llm, .max_steps = 0}); }).what(), HasSubstr("max_steps"));
}

TEST(Executor, OnlyVerboseWritesToStdout) {
  const auto output_of = [](bool verbose) {
    const auto llm = scripted_llm(together({say("Adding\x1B."), add_1_2()}), say("It is 3."));
    ::testing::internal::CaptureStdout();
    wait(FunctionCallingAgent({.llm = llm, .tools = {add_tool()}, .verbose = verbose}).run("q"));
    return ::testing::internal::GetCapturedStdout();
  };
  EXPECT_EQ(output_of(false), "");
  EXPECT_EQ(output_of(true),
            "Thought: Adding\\x1b.\nAction: add({\"a\":1,\"b\":2})\nObservation: 3\nAnswer: It is 3.\n");
}

TEST(Executor, VerboseOutputHoldsNoKey) {
  const Secret key(test_key);
  ::testing::internal::CaptureStdout();
  wait(FunctionCallingAgent({.llm = scripted_llm(say(test_key)), .verbose = true}).run("q"));
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "Answer: [redacted]\n");
}

TEST(Executor, ARunNeedsNeitherItsAgentNorItsQueryToLast) {
  const std::string query(100, 'q');
  const auto echo = [](const Request& request) { return say(request.messages.back().text()); };
  auto work = FunctionCallingAgent({.llm = scripted_llm(echo)}).run(std::string(100, 'q'));
  EXPECT_EQ(wait(std::move(work)).output, query);
}

TEST(Executor, AnUnansweredCallIsNeverSentWhoeverLeftItOpen) {
  const auto llm = scripted_llm(say("Hi"));
  const Message open(Role::assistant, {ToolCall{"c", "f", "{}"}});
  EXPECT_THAT(failure_of<Error>(LLM(llm).complete(Request{.messages = {open}})).what(), HasSubstr("no result"));
  const auto spoil = [&](Request& request) { request.messages.push_back(open); };
  const FunctionCallingAgent agent({.llm = llm, .hooks = {.before_model = spoil}});
  EXPECT_THAT(failure_of(agent.run("q")).what(), HasSubstr("no result"));
  EXPECT_THAT(llm->requests(), IsEmpty());
}

TEST(Executor, OnlyToolsAreOfferedInTheOrderThatTheyWereNamedIn) {
  const auto llm = scripted_llm(say("Hi"));
  const FunctionCallingAgent agent({.llm = llm, .tools = {add_tool(), hang_tool()}});
  wait(agent.run("q", RunSettings().only_tools({"hang", "add"})));
  EXPECT_EQ(llm->requests().at(0).tools.all().front().name, "hang");
}

}  // namespace libagent::testing
