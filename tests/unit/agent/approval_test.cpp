#include "support/fixtures.hpp"

namespace libagent::testing {
namespace {

struct Receipt {
  int paid = 0;
};
BOOST_DESCRIBE_STRUCT(Receipt, (), (paid))

class ApprovalTest : public ::testing::Test {
 protected:
  // Refunds over 100 need approval. The model makes `calls`, and then answers with their results.
  AgentConfig config(const std::vector<ScriptedTurn>& calls) {
    const auto refund = [this](int amount, const std::string& /*currency*/) {
      refunds.push_back(amount);
      return "refunded";
    };
    const auto model = [turn = together(calls)](const Request& request) {
      std::string results;
      const bool typed = request.messages.back().role() == Role::system;
      for (const auto* result : parts_of<ToolResult>(request.messages.rbegin()[typed ? 1 : 0].parts()))
        results += result_text(result->content) + ";";
      if (results.empty()) return turn;
      return say(typed ? R"({"paid":"1"})" : results);
    };
    const Tool gated =
        with_approval(make_tool("refund", "", refund, arg("amount"), arg("currency") = "EUR"),
                      [](const json::object& arguments) { return arguments.at("amount").as_int64() > 100; });
    return {.llm = scripted_llm(model), .tools = {with_timeout(gated, 1h)}, .memory = memory, .name = "shop"};
  }

  static ScriptedTurn refund_of(int amount) {
    return call("refund", R"({"amount":")" + std::to_string(amount) + "\"}");
  }
  Agent agent(const std::vector<ScriptedTurn>& calls = {refund_of(500)}) { return FunctionCallingAgent(config(calls)); }
  static RunPaused pause_of(asio::awaitable<RunResult> run) { return failure_of<RunPaused>(std::move(run)); }

  Memory memory = make_in_memory_store();
  std::vector<int> refunds;
};

}  // namespace

TEST_F(ApprovalTest, TheRunPausesShowsTheExactCallAndRunsItOnceWhenApproved) {
  const auto streamed = collect(agent({refund_of(500), refund_of(5)}).stream("q"));
  EXPECT_THAT(streamed.types(), ElementsAre("usage", "action", "observation", "paused"));
  EXPECT_EQ(streamed.error.value().code(), ErrorCode::paused);
  const Paused paused = streamed.all<Paused>().at(0);
  EXPECT_EQ(paused.calls.at(0).arguments, json_of(R"({"amount":500,"currency":"EUR"})"));
  EXPECT_THAT(refunds, ElementsAre(5));
  EXPECT_THAT(wait(Runs(memory).get(paused.run_id)).pending, SizeIs(1));
  EXPECT_THAT(pause_of(agent().resume(paused.run_id)).calls(), SizeIs(1));

  for (int again = 0; again < 2; ++again) {
    const RunResult result = wait(agent().resume(paused.run_id, RunSettings().approve(paused.calls[0].call_id)));
    EXPECT_EQ(result.output, "refunded;refunded;");
    EXPECT_EQ(result.steps, 2);
    EXPECT_EQ(result.usage.input_tokens, 20);
  }
  EXPECT_THAT(refunds, ElementsAre(5, 500));
}

TEST_F(ApprovalTest, EachCallHasItsOwnDecision) {
  const auto paused = pause_of(agent({refund_of(500), refund_of(500), refund_of(700)}).run("q"));
  const auto id = [&](std::size_t n) { return paused.calls().at(n).call_id; };
  EXPECT_THAT(pause_of(agent().resume(paused.run_id(), RunSettings().approve(id(0)))).calls(), SizeIs(2));
  EXPECT_THAT(refunds, ElementsAre(500));
  const auto result =
      wait(agent().resume(paused.run_id(), RunSettings().deny(id(1), "twice").edit(id(2), {{"amount", 300}})));
  EXPECT_THAT(result.output, AllOf(HasSubstr("Reason: twice"), HasSubstr(R"(arguments to {"amount":300})")));
  EXPECT_THAT(refunds, ElementsAre(500, 300));
}

TEST_F(ApprovalTest, AWrongDecisionChangesNothing) {
  const auto paused = pause_of(agent().run("q", {.tenant = "t"}));
  const std::string id = paused.calls().at(0).call_id;
  const auto code = [&](const RunSettings& settings) {
    return failure_of(agent().resume(paused.run_id(), settings)).code();
  };
  EXPECT_EQ(code(RunSettings().tenant("other").approve(id)), ErrorCode::not_found);
  EXPECT_EQ(code(RunSettings().tenant("t").approve(id).approve("guess")), ErrorCode::conflict);
  EXPECT_EQ(code(RunSettings().tenant("t").edit(id, {{"amount", "much"}})), ErrorCode::invalid_config);
  EXPECT_EQ(wait(Runs(memory, "t").get(paused.run_id())).status, RunStatus::paused);
  wait(Runs(memory, "t").decide(paused.run_id(), Decision::deny(id)));
  EXPECT_EQ(code(RunSettings().tenant("t").approve(id)), ErrorCode::conflict);
  EXPECT_THAT(wait(agent().resume(paused.run_id(), {.tenant = "t"})).output, HasSubstr("denied"));
  EXPECT_THAT(refunds, IsEmpty());
}

TEST_F(ApprovalTest, NoOtherWayInRunsTheTool) {
  AgentConfig nesting = config({call("nest")});
  nesting.tools.push_back(
      make_tool("nest", "", [](AgentContext& context) { return context.call_tool("refund", 500); }));
  EXPECT_THAT(wait(FunctionCallingAgent(nesting).run("q")).output, HasSubstr("needs approval"));
  EXPECT_THROW(wait(nesting.tools[0].call(500)), ToolError);

  AgentConfig raising = config({refund_of(500), refund_of(5)});
  raising.hooks.before_tool = [](ToolUse& use) { use.arguments["amount"] = 9000; };
  const FunctionCallingAgent hooked(raising);
  EXPECT_THAT(pause_of(hooked.run("q")).calls(), SizeIs(2));
  EXPECT_THAT(refunds, IsEmpty());
}

TEST_F(ApprovalTest, APausedRunKeepsItsSessionUntilItEndsOrIsAbandoned) {
  const auto first = pause_of(agent().run("a", {.session_id = "s"}));
  EXPECT_THAT(failure_of(agent().run("b", {.session_id = "s"})).what(), HasSubstr(first.run_id()));
  wait(agent().resume(first.run_id(), RunSettings().approve(first.calls().at(0).call_id)));

  const auto second = pause_of(agent().run("c", {.session_id = "s"}));
  wait(Runs(memory).abandon(second.run_id()));
  EXPECT_EQ(failure_of(agent().resume(second.run_id(), RunSettings().approve(second.calls().at(0).call_id))).code(),
            ErrorCode::conflict);
  wait(agent({refund_of(5)}).run("d", {.session_id = "s"}));
  const auto history = wait(Sessions(memory).read("s"));
  EXPECT_THAT(history, SizeIs(11));
  EXPECT_NO_THROW(check_calls_are_answered(history));
  EXPECT_THAT(refunds, ElementsAre(500, 5));
}

TEST_F(ApprovalTest, WithoutAStoreTheAgentKeepsThePausedRunUntilItEnds) {
  memory = nullptr;
  const Agent alone = agent();
  const auto paused = failure_of<RunPaused>(alone.run<Receipt>("q"));
  EXPECT_EQ(wait(alone.resume(paused.run_id(), RunSettings().approve(paused.calls().at(0).call_id))).output,
            R"({"paid":1})");
  EXPECT_THAT(wait(Runs(alone.memory()).list()), IsEmpty());
}

TEST_F(ApprovalTest, ADeniedCallThatWasForcedIsNotForcedAgain) {
  const auto llm = scripted_llm(refund_of(500), say("Sorry."));
  AgentConfig forcing = config({});
  forcing.llm = llm;
  forcing.settings.tool_choice = ToolChoice::required("refund");
  const FunctionCallingAgent shop(forcing);
  const RunPaused paused = pause_of(shop.run("q"));
  wait(shop.resume(paused.run_id(), RunSettings().deny(paused.calls().at(0).call_id)));
  EXPECT_EQ(llm->requests().at(1).settings.tool_choice.mode, ToolChoice::Mode::automatic);
}

TEST_F(ApprovalTest, AnEditMayBeRepeatedHoweverItsNumbersAreStored) {
  const RunPaused paused = pause_of(agent().run("q"));
  const Decision edit = Decision::edit(paused.calls().at(0).call_id, {{"amount", 50.0}});
  for (int i = 0; i < 2; ++i) wait(agent().resume(paused.run_id(), RunSettings().decide(edit)));
  EXPECT_THAT(refunds, ElementsAre(50));
}

TEST_F(ApprovalTest, ARunResumesThoughAToolThatItNamedHasGone) {
  AgentConfig earlier = config({refund_of(500)});
  earlier.tools.insert(earlier.tools.end(), {add_tool(), hang_tool()});
  const RunPaused paused =
      pause_of(FunctionCallingAgent(earlier).run("q", RunSettings().only_tools({"refund", "add"}).remove_tool("add")));
  EXPECT_EQ(wait(agent().resume(paused.run_id(), RunSettings().approve(paused.calls().at(0).call_id))).output,
            "refunded;");
}

TEST_F(ApprovalTest, WhatCouldNotBeReadBackIsNotStored) {
  json::value deep;
  for (int i = 0; i < 500; ++i) deep = json::array(1, deep);
  EXPECT_THAT(failure_of(agent().run("q", RunSettings().run_id("r").metadata(deep))).what(),
              HasSubstr("metadata may nest"));
  const RunPaused paused = pause_of(agent().run("q"));
  const Decision edit = Decision::edit(paused.calls().at(0).call_id, {{"amount", deep}});
  EXPECT_THAT(failure_of(agent().resume(paused.run_id(), RunSettings().decide(edit))).what(),
              HasSubstr("arguments may nest"));
}

TEST_F(ApprovalTest, APersonsEditIsNotHeldToTheModelsLimitOnNesting) {
  const Tool keep = with_approval(make_tool("keep", "", [](const json::value& /*data*/) {}, arg("data")));
  const FunctionCallingAgent shallow({.llm = scripted_llm(call("keep", R"({"data":1})"), say("Done.")),
                                      .tools = {keep},
                                      .return_intermediate_steps = true,
                                      .limits = {.max_argument_depth = 1}});
  const RunPaused paused = pause_of(shallow.run("q"));
  const Decision edit = Decision::edit(paused.calls().at(0).call_id, {{"data", json_of("[[1]]")}});
  EXPECT_FALSE(
      wait(shallow.resume(paused.run_id(), RunSettings().decide(edit))).intermediate_steps.at(0).observation.error);
}

}  // namespace libagent::testing
