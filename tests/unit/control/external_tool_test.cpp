#include "control_support.hpp"

namespace libagent::testing {
namespace {

class ExternalTools : public ControlTest {
 protected:
  static Tool make_ask_tool(std::optional<Duration> timeout = std::nullopt) {
    const auto schema = json_of(R"({"properties":{"question":{"type":"string","default":"why"}}})").as_object();
    return make_external_tool("ask", "Asks the user.", schema, timeout);
  }
  std::vector<std::string> get_results(const std::string& id) const {
    return get_texts(wait_for_status(id, RunStatus::finished).result.messages, Role::tool);
  }
};
INSTANTIATE_TEST_SUITE_P(Stores, ExternalTools, get_store_names(), get_parameter_name);

TEST_P(ExternalTools, ResultsAndErrorsAreAcceptedOnce) {
  const auto llm = scripted_llm(
      together({call("ask"), call("ask", R"({"question":"who"})"), call("ask", R"({"question":[]})")}), say("done"));
  const WorkerThread worker(make_agent(llm, {make_ask_tool()}));
  submit("q", "s");
  wait_for_status("q", RunStatus::paused);
  const auto pending = wait(runs.find_current_run("s")).value().pending;
  ASSERT_THAT(pending, SizeIs(2));
  EXPECT_TRUE(pending[0].awaits_result);
  EXPECT_EQ(json_text(pending[0].arguments), R"({"question":"why"})");
  const std::string id = pending[0].call_id;
  EXPECT_EQ(failure_of<Error>(runs.decide("q", Decision::approve(id))).code(), ErrorCode::conflict);
  EXPECT_EQ(failure_of<Error>(runs.submit_tool_result("q", "unknown", "x")).code(), ErrorCode::conflict);
  EXPECT_EQ(failure_of<Error>(Runs(remote, "other").submit_tool_result("q", id, "x")).code(), ErrorCode::not_found);

  wait(runs.submit_tool_result("q", id, "because"));
  wait(runs.submit_tool_result("q", id, "because"));
  EXPECT_EQ(failure_of<Error>(runs.submit_tool_result("q", id, "other")).code(), ErrorCode::conflict);
  EXPECT_THAT(wait_for_status("q", RunStatus::paused).pending, SizeIs(1));
  wait(runs.submit_tool_error("q", pending[1].call_id, "closed the dialog"));
  EXPECT_THAT(get_results("q"), ElementsAre("because", "Error: closed the dialog", HasSubstr("Invalid arguments")));
  EXPECT_NO_THROW(wait(runs.submit_tool_result("q", id, "because")));
  EXPECT_THAT(read_events(runs.follow("q")).all<Action>(), SizeIs(3));
}

TEST_P(ExternalTools, AWorkerContinuesAfterTheTimeout) {
  const auto llm = scripted_llm(call("ask"), say("done"));
  const WorkerThread worker(make_agent(llm, {with_timeout(make_ask_tool(1h), 50ms)}));
  submit("q");
  EXPECT_THAT(get_results("q"), ElementsAre(HasSubstr("timed out")));
  const std::string id = wait(runs.get("q")).result.intermediate_steps.at(0).action.call_id;
  EXPECT_EQ(failure_of<Error>(runs.submit_tool_result("q", id, "late")).code(), ErrorCode::conflict);
}

TEST_P(ExternalTools, AResultIsRecordedWhileASiblingExecutesAndThenDoesNotTimeOut) {
  const auto llm = scripted_llm(together({call("ask"), call("block")}), say("done"));
  const Agent agent = make_agent(llm, {make_ask_tool(1min), barrier.make_blocked_tool("block")});
  auto result = std::async(std::launch::async, [&] { return wait(agent.run("q", {.run_id = "q"})); });
  ASSERT_TRUE(barrier.wait_for_arrival());
  ASSERT_TRUE(comes_true([&] { return wait(runs.get("q")).pending.size() == 1; }));
  const std::string id = wait(runs.get("q")).pending.at(0).call_id;
  EXPECT_THAT(failure_of<Error>(runs.submit_tool_result("q", "unknown", "x")).what(), HasSubstr("is not pending"));
  const std::string output(20'000, 'x');
  wait(runs.submit_tool_result("q", id, output));
  EXPECT_THAT(wait(runs.get("q")).pending, IsEmpty());
  EXPECT_EQ(failure_of<Error>(runs.submit_tool_result("q", id, "other")).code(), ErrorCode::conflict);
  EXPECT_THAT(wait(remote->scan({{"", LogKind::run, "q"}, "libagent.results", ""}, 10)), IsEmpty());
  barrier.is_released = true;
  EXPECT_THAT(get_texts(result.get().messages, Role::tool), ElementsAre(output, "released"));
  EXPECT_THAT(read_events(runs.follow("q")).all<Action>(), SizeIs(2));
}

TEST_P(ExternalTools, OfRacingResultsInsideATeamOneIsAccepted) {
  const auto inner_llm = scripted_llm(together({call("ask"), call("block")}), say("inner done"));
  const FunctionCallingAgent inner(
      {.llm = inner_llm, .tools = {make_ask_tool(), barrier.make_blocked_tool("block")}, .name = "inner"});
  const auto llm = scripted_llm(call("delegate", R"({"tasks":[{"worker":"inner","task":"t"}]})"), say("done"));
  const HandoffChain team(make_agent(llm), {inner});
  auto streamed = std::async(std::launch::async, [&] { return collect(team.stream("q", {.run_id = "q"})); });
  ASSERT_TRUE(barrier.wait_for_arrival());
  ASSERT_TRUE(comes_true([&] { return wait(runs.get("q")).pending.size() == 1; }));
  const std::string id = wait(runs.get("q")).pending.at(0).call_id;
  const auto try_submit = [&](const std::string& text) {
    try {
      wait(runs.submit_tool_error("q", id, text));
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::conflict);
      return std::string();
    }
    return text;
  };
  auto first = std::async(std::launch::async, try_submit, "first");
  const std::string accepted = try_submit("second") + first.get();
  barrier.is_released = true;
  const Streamed events = streamed.get();
  EXPECT_THAT(events.all<Answer>(), SizeIs(1));
  EXPECT_THAT(events.all<Action>(), SizeIs(4));  // delegate, its task, ask and block
  EXPECT_THAT(events.all<Observation>(), SizeIs(4));
  EXPECT_EQ(barrier.arrival_count, 1);
  EXPECT_THAT(get_texts(inner_llm->requests().back().messages, Role::tool),
              ElementsAre("Error: " + accepted, "released"));
}

TEST_P(ExternalTools, AnApprovedToolInsideATeamDefersAndIsNotRunAgain) {
  std::atomic<int> start_count = 0;
  const auto start = [&](AgentContext& context) -> std::string {
    ++start_count;
    context.add_message(Message::user("job started"));
    context.defer_result();
  };
  const auto inner_llm = scripted_llm(call("start"), say("inner done"));
  const FunctionCallingAgent inner({.llm = inner_llm,
                                    .tools = {with_approval(with_retry(idempotent(make_tool("start", "", start))))},
                                    .name = "inner"});
  const auto llm = scripted_llm(call("delegate", R"({"tasks":[{"worker":"inner","task":"t"}]})"), say("done"));
  const WorkerThread worker(HandoffChain(make_agent(llm), {inner}));
  submit("q");
  const std::string id = wait_for_status("q", RunStatus::paused).pending.at(0).call_id;
  EXPECT_EQ(failure_of<Error>(runs.submit_tool_result("q", id, "unapproved")).code(), ErrorCode::conflict);
  wait(runs.decide("q", Decision::approve(id)));
  const PendingCall deferred = wait_for_status("q", RunStatus::paused).pending.at(0);
  EXPECT_TRUE(deferred.awaits_result);
  EXPECT_EQ(deferred.agent, "inner");
  wait(runs.submit_tool_result("q", id, "job finished"));
  EXPECT_THAT(get_results("q"), ElementsAre(HasSubstr("inner done")));
  EXPECT_EQ(start_count, 1);
  EXPECT_THAT(get_texts(inner_llm->requests().back().messages, Role::tool), ElementsAre("job finished"));
  EXPECT_EQ(inner_llm->requests().back().messages.back().text(), "job started");
}

TEST_P(ExternalTools, ADeferralSurvivesTheLossOfItsAttempt) {
  const auto start = [](AgentContext& context) -> std::string { context.defer_result(); };
  const Agent agent = make_agent(scripted_llm(together({call("start"), call("block")}), say("done")),
                                 {make_tool("start", "", start), idempotent(barrier.make_blocked_tool("block"))});
  submit("q");
  {
    const WorkerThread worker(agent);
    ASSERT_TRUE(comes_true([&] { return wait(runs.get("q")).pending.size() == 1; }));
  }
  wait(runs.submit_tool_result("q", wait(runs.get("q")).pending.at(0).call_id, "early"));
  barrier.is_released = true;
  const WorkerThread worker(agent);
  EXPECT_THAT(get_results("q"), ElementsAre("early", "released"));
}

TEST(ExternalTool, HooksSeeTheCallOnceAndTheSubmittedResult) {
  std::vector<std::string> seen;
  const auto make_hooks = [&](const std::string& name) {
    return Hooks{.before_tool =
                     [&seen, name](ToolUse& use) {
                       seen.push_back(name + " before");
                       use.arguments[name] = true;
                     },
                 .after_tool =
                     [&seen, name](const ToolUse& /*use*/, ToolOutput& output) {
                       seen.push_back(name + " after");
                       output = output.text() + " " + name;
                     }};
  };
  const FunctionCallingAgent agent({.llm = scripted_llm(call("ask"), say("done")),
                                    .tools = {with_hooks(make_external_tool("ask", "", {}), make_hooks("tool"))},
                                    .hooks = make_hooks("run")});
  const auto paused = failure_of<RunPaused>(agent.run("q"));
  EXPECT_EQ(json_text(paused.calls().at(0).arguments), R"({"run":true,"tool":true})");
  const auto result =
      wait(agent.resume(paused.run_id(), RunSettings().set_tool_result(paused.calls()[0].call_id, "r")));
  EXPECT_THAT(get_texts(result.messages, Role::tool), ElementsAre("r tool run"));
  EXPECT_THAT(seen, ElementsAre("run before", "tool before", "tool after", "run after"));
}

TEST(ExternalTool, AResumeNeedNotHaveTheToolAndKeepsMediaWithinTheLimits) {
  const auto llm = scripted_llm(call("ask"), say("done"));
  const FunctionCallingAgent agent({.llm = llm, .limits = {.max_tool_output_bytes = 100}});
  const auto paused = failure_of<RunPaused>(agent.run("q", RunSettings().add_tool(make_external_tool("ask", "", {}))));
  EXPECT_THAT(failure_of<RunPaused>(agent.resume(paused.run_id())).calls(), SizeIs(1));
  const Content content{Text{std::string(10'000, 'x')}, Media{"image/png", "png"}};
  const auto result =
      wait(agent.resume(paused.run_id(), RunSettings().set_tool_result(paused.calls()[0].call_id, content)));
  const Content& stored = parts_of<ToolResult>(result.messages.at(2).parts()).at(0)->content;
  EXPECT_LT(result_text(stored).size(), 300);
  EXPECT_THAT(parts_of<Media>(stored), SizeIs(1));
}

TEST(ExternalTool, OnlyAModelsOwnCallCanWait) {
  const Tool ask = make_external_tool("ask", "", {});
  EXPECT_THAT(failure_of<ToolError>(ask.call()).what(), HasSubstr("cannot wait"));
  const auto nested = [](AgentContext& context) { return context.call_tool("ask"); };
  const auto invoking = [&](AgentContext& context) { return ask.invoke(json::object(), context); };
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(together({call("nested"), call("invoking")}), say("done")),
       .tools = {ask, make_tool("nested", "", nested), make_tool("invoking", "", invoking)}});
  EXPECT_THAT(get_texts(wait(agent.run("q")).messages, Role::tool),
              ElementsAre(HasSubstr("cannot wait"), HasSubstr("cannot wait")));
}

}  // namespace
}  // namespace libagent::testing
