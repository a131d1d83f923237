#include "support/fixtures.hpp"

#include <libagent/core/text.hpp>

namespace libagent::testing {
namespace {

template <class Thrown>
Tool throwing_tool(std::string name, Thrown thrown) {
  return make_tool(std::move(name), "Fails.", [thrown]() -> int { throw thrown; });
}

std::vector<Observation> observations_of(AgentConfig config, const std::vector<ScriptedTurn>& calls) {
  config.llm = scripted_llm(together(calls), say("done"));
  config.return_intermediate_steps = true;
  std::vector<Observation> observations;
  for (auto& step : wait(FunctionCallingAgent(config).run("q")).intermediate_steps)
    observations.push_back(step.observation);
  return observations;
}

}  // namespace

TEST(ToolCalls, EachKindOfFailureIsAnObservationAndTheOtherCallsGoOn) {
  const auto seen = observations_of(
      {.tools = {add_tool(), throwing_tool("expected", ToolError("no stock")), throwing_tool("odd", 7),
                 throwing_tool("aborted", boost::system::system_error(asio::error::operation_aborted))}},
      {call("expected"), call("odd"), call("aborted"), call("nope"), call("add", R"({"a":2.5})"),
       call("add", R"({"a":1,"b":2)"), call("add", "[1,2]"), call("add", R"({"a":"17","b":1.0})")});
  ASSERT_THAT(seen, SizeIs(8));
  EXPECT_EQ(seen[0].text, "Error: no stock");
  EXPECT_THROW(std::rethrow_exception(seen[0].error), ToolError);
  EXPECT_THROW(std::rethrow_exception(seen[1].error), int);
  EXPECT_TRUE(seen[2].error) << "a tool's own cancelled operation is not the run's cancellation";
  EXPECT_THAT(seen[3].text, AllOf(HasSubstr("'nope'"), HasSubstr("add, expected")));
  EXPECT_THAT(seen[4].text, AllOf(HasSubstr("a: expected an integer"), HasSubstr("b: is required")));
  EXPECT_THAT(seen[5].text, HasSubstr("not a valid, complete JSON object"));
  EXPECT_THAT(seen[6].text, HasSubstr("expected an object"));
  EXPECT_EQ(seen[7].text, "18");
  EXPECT_FALSE(seen[7].error);
}

TEST(ToolCalls, NestingIsRefusedByALimitThatCanBeRaised) {
  const Tool keep = make_tool("keep", "", [](const json::value& /*data*/) { return "kept"; }, arg("data"));
  const auto outcome = [&](std::size_t depth, const RunLimits& limits) {
    const std::string arguments = R"({"data":)" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + "}";
    return observations_of({.tools = {keep}, .limits = limits}, {call("keep", arguments)}).at(0).text;
  };
  EXPECT_EQ(outcome(128, {}), "kept");
  EXPECT_THAT(outcome(129, {}), HasSubstr("max_argument_depth is 128"));
  EXPECT_THAT(outcome(100'000, {}), HasSubstr("max_argument_depth is 128"));
  EXPECT_THAT(outcome(4, {.max_argument_depth = 3}), HasSubstr("max_argument_depth is 3"));
  const Tool list = make_tool("list", "", [](const json::array& /*data*/) {}, arg("data"));
  const auto spelled =
      observations_of({.tools = {list}, .limits = {.max_argument_depth = 3}}, {call("list", R"({"data":"[[[]]]"})")});
  EXPECT_THAT(spelled.at(0).text, HasSubstr("max_argument_depth is 3"));
  EXPECT_EQ(outcome(max_json_depth, {.max_argument_depth = max_json_depth}), "kept");
  EXPECT_THAT(config_error_of([&] { outcome(2, {.max_argument_depth = max_json_depth + 1}); }),
              HasSubstr("at most 200"));
}

TEST(ToolCalls, TheModelsCopyIsBoundedValidAndClearedOfKeys) {
  const Secret key(test_key);
  std::string text = "\xFF" + std::string(80, 'x') + test_key + std::string(10'000, 'y');
  const auto seen = observations_of(
      {.tools = {throwing_tool("fails", std::runtime_error(text)), make_tool("leaks", "", [&] { return text; })},
       .limits = {.max_tool_output_bytes = 100, .max_tool_error_bytes = 100}},
      {call("fails"), call("leaks")});
  for (const auto& observation : seen) {
    EXPECT_THAT(observation.text, AllOf(HasSubstr("[redacted]"), HasSubstr("[cut: 100 of"), Not(HasSubstr("sk-"))));
    EXPECT_TRUE(is_valid_utf8(observation.text));
  }
  EXPECT_EQ(thrown_by<std::runtime_error>([&] { std::rethrow_exception(seen.at(0).error); }).what(), text);
}

TEST(ToolCalls, StreamedObservationsAreValidText) {
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(together({call("fails"), call("gives")}), say("done")),
       .tools = {throwing_tool("fails", ToolError("\xFF")), make_tool("gives", "", [] { return "\xFF"; })}});
  const auto seen = collect(agent.stream("q")).all<Observation>();
  ASSERT_THAT(seen, SizeIs(2));
  for (const auto& observation : seen) EXPECT_THAT(observation.text, ::testing::EndsWith("\uFFFD"));
}

TEST(ToolCalls, PartsPastTheLimitsBecomeOneNote) {
  Content parts(3, Media{.media_type = "image/png", .bytes = std::string(40, 'x')});
  parts.insert(parts.end(), 1000, Text{"12345"});
  const auto llm = scripted_llm(call("many"), say("done"));
  wait(FunctionCallingAgent({.llm = llm,
                             .tools = {make_tool("many", "", [&] { return ToolOutput(parts); })},
                             .limits = {.max_tool_output_bytes = 10, .max_tool_media_bytes = 100}})
           .run("q"));
  const Content sent = std::get<ToolResult>(llm->requests().at(1).messages.back().parts()[0]).content;
  EXPECT_THAT(parts_of<Media>(sent), SizeIs(2));
  EXPECT_THAT(result_text(sent), ::testing::MatchesRegex("12345\n12345\n.cut: 4 of 1003 parts[^\n]*"));
}

TEST(ToolCalls, AHookReplacesTheErrorText) {
  const auto seen =
      observations_of({.tools = {throwing_tool("db", std::runtime_error("table users"))},
                       .format_tool_error = [](const Action& action, const auto&) { return action.tool + " is down"; }},
                      {call("db")});
  EXPECT_EQ(seen.at(0).text, "db is down");
}

TEST(ToolCalls, WithoutHandlingTheRunFailsWithTheToolsErrorAndItsSiblingsAreCancelled) {
  const auto llm = scripted_llm(together({call("hang"), call("pay")}));
  const FunctionCallingAgent agent(
      {.llm = llm, .tools = {hang_tool(), throwing_tool("pay", ToolError("declined"))}, .handle_tool_errors = false});
  const auto error = failure_of(agent.run("q"));
  EXPECT_EQ(error.code(), ErrorCode::tool_failed);
  EXPECT_THAT(error.what(), HasSubstr("declined"));
  EXPECT_THROW(std::rethrow_exception(error.cause()), ToolError);
  EXPECT_NO_THROW(check_calls_are_answered(error.partial().messages));
  EXPECT_THAT(llm->requests(), SizeIs(1));
}

TEST(ToolCalls, ATurnsCallsOverlapUpToTheBoundAndKeepTheirOrder) {
  int running = 0;
  int most = 0;
  const auto slow = [&](int n) -> asio::awaitable<int> {
    most = std::max(most, ++running);
    co_await sleep_for(Duration(10 - n));
    --running;
    co_return n;
  };
  std::vector<ScriptedTurn> calls;
  calls.reserve(10);
  for (int n = 0; n < 10; ++n) calls.push_back(call("slow", R"({"n":)" + std::to_string(n) + "}"));
  const auto seen =
      observations_of({.tools = {make_tool("slow", "", slow, arg("n"))}, .limits = {.max_parallel_tools = 4}}, calls);
  EXPECT_EQ(most, 4);
  for (std::size_t n = 0; n < 10; ++n) EXPECT_EQ(seen.at(n).text, std::to_string(n));
}

TEST(ToolCalls, ANestedCallThatItsParentsTimeoutCancelsStillEnds) {
  const Tool outer = make_tool("outer", "", [](AgentContext& context) { return context.call_tool("hang"); });
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(call("outer"), say("a")), .tools = {with_timeout(outer, 50ms), hang_tool()}});
  EXPECT_THAT(collect(agent.stream("q")).all<Observation>(), SizeIs(2));
}

TEST(ToolCalls, AJsonValueIsAnEntrypointsParsedInputAndAWholeSetOfArguments) {
  const Entrypoint relay(
      "relay", "", [](const json::value& input, AgentContext& context) { return context.call_tool("add", input); },
      {.tools = {add_tool()}});
  EXPECT_EQ(wait(relay.run(R"({"a":1,"b":2})")).output, "3");
}

TEST(ToolCalls, ARunLimitIsNeverAnObservation) {
  const auto llm = scripted_llm(call("add", R"({"a":1,"b":2})"));
  const auto streamed =
      collect(FunctionCallingAgent({.llm = llm, .tools = {add_tool()}, .limits = {.max_tool_calls = 2}}).stream("q"));
  EXPECT_EQ(streamed.error.value().code(), ErrorCode::limit_exceeded);
  EXPECT_THAT(streamed.all<Observation>(), SizeIs(2));
}

TEST(ToolCalls, AtTheDeadlineEveryCallIsClosedWithWhatIsKnown) {
  const auto llm = scripted_llm(together({call("add", R"({"a":1,"b":2})"), call("hang"), call("hang"), call("hang")}));
  const FunctionCallingAgent agent(
      {.llm = llm, .tools = {add_tool(), hang_tool()}, .limits = {.max_parallel_tools = 2}});
  const auto streamed = collect(agent.stream("q", {.timeout = 2s}));
  EXPECT_THAT(streamed.all<Observation>(), SizeIs(1));
  EXPECT_EQ(streamed.error.value().code(), ErrorCode::deadline_exceeded);
  const RunResult& partial = streamed.error->partial();
  EXPECT_EQ(partial.usage.input_tokens, 10);
  EXPECT_EQ(partial.intermediate_steps.at(0).observation.text, "3");
  EXPECT_THAT(partial.intermediate_steps.at(1).observation.text, HasSubstr("unknown"));
  EXPECT_THAT(partial.intermediate_steps.at(3).observation.text, HasSubstr("before this call"));
}

}  // namespace libagent::testing
