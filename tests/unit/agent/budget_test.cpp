#include "support/fixtures.hpp"

namespace libagent::testing {
namespace {

TEST(Budget, CostFollowsTheModelThatAnsweredAndItsCachePrices) {
  ScriptedTurn turn = say("Hi.");
  turn.reply.origin = "other:big@example.test";
  turn.reply.usage = Usage{
      .input_tokens = 1'000'000, .output_tokens = 500'000, .cache_read_tokens = 400'000, .cache_write_tokens = 100'000};
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(turn),
       .prices = {{"scripted", {100, 100}}, {"other:big", {.input = 2, .output = 8, .cache_read = 0.5}}}});
  EXPECT_DOUBLE_EQ(wait(agent.run("q")).cost, 1 + 4 + 0.2 + 0.2);
}

TEST(Budget, ALimitOnCostNeedsAPriceThatMakesSense) {
  const LLM llm = scripted_llm(say("Hi."));
  EXPECT_THAT(failure_of(FunctionCallingAgent({.llm = llm, .limits = {.max_cost = 1}}).run("q")).what(),
              HasSubstr("price for 'scripted'"));
  EXPECT_THROW(FunctionCallingAgent({.llm = llm, .prices = {{"scripted", {-1, 0}}}}), Error);
}

TEST(Budget, AServerThatReportsNoUsageIsEstimated) {
  ScriptedTurn turn = together({say(std::string(400, 'x')), call("add", R"({"a":1,"b":2})")});
  turn.reply.usage.reset();
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(turn), .tools = {add_tool()}, .limits = {.max_total_tokens = 300}});
  const RunError error = failure_of(agent.run("q"));
  EXPECT_THAT(error.what(), HasSubstr("max_total_tokens"));
  EXPECT_EQ(error.partial().requests, 2);
}

TEST(Budget, AToolsOwnModelCallsCountAndItCannotCatchTheLimit) {
  const auto ask_often = [](AgentContext& context) -> asio::awaitable<void> {
    for (int i = 0; i < 9; ++i) {
      try {
        co_await context.llm().complete("Again.");
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what the test is about
      }
    }
  };
  const auto llm = scripted_llm(call("ask"), say("Hi."));
  const FunctionCallingAgent agent(
      {.llm = llm, .tools = {make_tool("ask", "", ask_often)}, .limits = {.max_requests = 3}});
  EXPECT_EQ(failure_of(agent.run("q")).code(), ErrorCode::limit_exceeded);
  EXPECT_THAT(llm->requests(), SizeIs(3));
}

TEST(Budget, WhatAnEarlierAttemptUsedStillCounts) {
  const auto llm = scripted_llm(call("add", R"({"a":1,"b":2})"));
  const FunctionCallingAgent agent(
      {.llm = llm, .tools = {add_tool()}, .memory = make_in_memory_store(), .limits = {.max_requests = 3}});
  failure_of<MaxStepsExceeded>(agent.run("q", {.run_id = "r", .max_steps = 2}));
  EXPECT_EQ(failure_of(agent.resume("r", {.max_steps = 9})).code(), ErrorCode::limit_exceeded);
  EXPECT_THAT(llm->requests(), SizeIs(3));
}

TEST(Budget, AnInnerAgentsOwnLimitEndsOnlyItself) {
  const FunctionCallingAgent inner({.llm = scripted_llm(call("add", R"({"a":1,"b":2})")),
                                    .tools = {add_tool()},
                                    .name = "inner",
                                    .limits = {.max_requests = 2}});
  const FunctionCallingAgent outer(
      {.llm = scripted_llm(call("inner", R"({"task":"Go"})"), say("Done.")), .tools = {inner.as_tool()}});
  const RunResult result = wait(outer.run("q"));
  EXPECT_EQ(result.requests, 4);
  EXPECT_THAT(result_text(std::get<ToolResult>(result.messages.at(2).parts().at(0)).content),
              HasSubstr("max_requests = 2"));
}

}  // namespace
}  // namespace libagent::testing
