#include "support/fixtures.hpp"

namespace libagent::testing::entrypoints {

struct Sum {
  std::vector<int> terms;
  std::optional<std::vector<Sum>> groups;
};
BOOST_DESCRIBE_STRUCT(Sum, (), (terms, groups))

namespace {

asio::awaitable<int> add_up(Sum sum, AgentContext& context) {
  int total = 0;
  for (const int term : sum.terms) total = co_await context.call_tool<int>("add", total, term);
  co_return total;
}

Entrypoint adding(RunLimits limits = {}) {
  return {"add_up", "Adds numbers.", add_up, {.tools = {add_tool()}, .limits = limits}};
}

/// Its input names the tool to call.
Entrypoint dispatching(AgentConfig config) {
  const auto dispatch = [](std::string name, AgentContext& context) { return context.call_tool(std::move(name)); };
  return {"dispatch", "", dispatch, std::move(config)};
}

TEST(Entrypoint, IsNamedAndDescribed) {
  const Entrypoint entry = adding();
  EXPECT_EQ(entry.name(), "add_up");
  EXPECT_EQ(entry.description(), "Adds numbers.");
  EXPECT_THAT(Schema(entry.input_schema()).validate(json_of(R"({"terms":[],"groups":[{}]})")), SizeIs(1));
}

TEST(Entrypoint, CallsToolsWithNoModelAndGivesAnAgentsEvents) {
  const Streamed streamed = collect(adding().stream(R"({"terms":[1,2]})"));
  EXPECT_THAT(streamed.types(), ElementsAre("action", "observation", "action", "observation", "answer"));
  EXPECT_EQ(streamed.all<Action>().at(0).parent_call_id, "");
  const RunResult result = wait(adding().run(R"({"terms":[1,2,3]})"));
  EXPECT_EQ(result.output, "6");
  EXPECT_EQ(result.steps, 0);
}

TEST(Entrypoint, ValidatesItsInput) {
  EXPECT_THAT(failure_of(adding().run(R"({"terms":["x"]})")).what(), HasSubstr("input.terms[0]: expected an integer"));
  EXPECT_THAT(failure_of(adding().run("not JSON")).what(), HasSubstr("input: expected an object"));
}

TEST(Entrypoint, HasAnAgentsLimitsAndKeepsItsStepsOnFailure) {
  const RunError error = failure_of(adding({.max_tool_calls = 2}).run(R"({"terms":[1,2,3]})"));
  EXPECT_EQ(error.code(), ErrorCode::limit_exceeded);
  ASSERT_THAT(error.partial().intermediate_steps, SizeIs(2));
  EXPECT_EQ(error.partial().intermediate_steps[1].observation.text, "3");
  EXPECT_EQ(failure_of(dispatching({.tools = {hang_tool()}}).run("hang", {.timeout = 5ms})).code(),
            ErrorCode::deadline_exceeded);
}

TEST(Entrypoint, FailsWithAToolErrorThatItDoesNotCatch) {
  const RunError error =
      failure_of(dispatching({.tools = {make_tool("fail", "", [] { throw ToolError("no stock"); })}}).run("fail"));
  EXPECT_EQ(error.code(), ErrorCode::tool_failed);
  EXPECT_STREQ(thrown_by<ToolError>([&] { std::rethrow_exception(error.cause()); }).what(), "no stock");
}

TEST(Entrypoint, ObeysHooksAndTakesPerRunTools) {
  const Entrypoint entry = dispatching({.hooks = {.before_tool = [](ToolUse&) { throw Veto("closed"); }}});
  EXPECT_THAT(failure_of(entry.run("hang", RunSettings().add_tool(hang_tool()))).what(), HasSubstr("closed"));
}

TEST(Entrypoint, CanCallAnAddedToolAtOnce) {
  const Tool unlock = make_tool("unlock", "", [](AgentContext& context) { context.add_tool(add_tool()); });
  const auto body = [&](const std::string&, AgentContext& context) -> asio::awaitable<int> {
    context.add_tool(unlock);
    co_await context.call_tool("unlock");
    co_return co_await context.call_tool<int>("add", 1, 2);
  };
  EXPECT_EQ(wait(Entrypoint("grow", "", body, {}).run("")).output, "3");
}

TEST(Entrypoint, UsesAModelOnlyIfItHasOne) {
  const auto ask = [](std::string question, AgentContext& context) -> asio::awaitable<std::string> {
    const Reply reply = co_await context.llm().complete(question);
    co_return reply.text();
  };
  const RunResult result = wait(Entrypoint("ask", "", ask, {.llm = scripted_llm(say("Yes."))}).run("Well?"));
  EXPECT_EQ(result.output, "Yes.");
  EXPECT_EQ(result.usage.output_tokens, 5);
  EXPECT_THAT(failure_of(Entrypoint("ask", "", ask, {}).run("Well?")).what(), HasSubstr("no model was given"));
}

}  // namespace
}  // namespace libagent::testing::entrypoints
