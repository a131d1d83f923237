#include "support/running_server.hpp"

namespace libagent::testing {
namespace {

std::string last_results(const Request& request) {
  std::string text;
  for (const auto* result : parts_of<ToolResult>(request.messages.back().parts())) text += result_text(result->content);
  return text;
}

// Makes `calls`, and then answers with their results.
LLM relaying(ScriptedTurn calls) {
  return scripted_llm([calls = std::move(calls)](const Request& request) {
    return request.messages.back().role() == Role::tool ? say(last_results(request)) : calls;
  });
}

Agent named(std::string name, LLM llm, std::vector<Tool> tools = {}) {
  return FunctionCallingAgent({.llm = std::move(llm), .tools = std::move(tools), .name = std::move(name)});
}

ScriptedTurn ask_agent(const std::string& name) { return call(name, R"({"task":"Go"})"); }

ScriptedTurn delegate_to(const std::vector<std::string>& workers) {
  json::array tasks;
  for (const auto& worker : workers) tasks.push_back(json::object{{"worker", worker}, {"task", "Go " + worker}});
  return call("delegate", json_text(json::object{{"tasks", tasks}}));
}

ScriptedTurn outage() { return fail(Error(ErrorCode::overloaded, "the model is down")); }

TEST(AgentAsTool, InnerEventsCarryTheAgentsNameAndTheTotalsCoverBoth) {
  const Agent adder = named("adder", relaying(call("add", R"({"a":1,"b":2})")), {add_tool()});
  const Agent middle = named("middle", relaying(ask_agent("adder")), {adder.as_tool()});
  const Agent outer = named("outer", relaying(ask_agent("middle")), {middle.as_tool()});

  const Streamed streamed = collect(outer.stream("q"));
  EXPECT_THAT(streamed.all<Answer>(), SizeIs(1));
  std::vector<std::string> actions;
  for (const Event& event : streamed.events) {
    if (const auto* action = std::get_if<Action>(&event.payload))
      actions.push_back(std::string(event.agent()) + ">" + action->tool);
    if (event.agent() != "adder") continue;
    EXPECT_EQ(event.source->outer->agent, "middle");
    EXPECT_EQ(to_json(event).at("agent"), "adder");
    EXPECT_EQ(event.source->call_id, streamed.all<Action>().at(1).call_id);
  }
  EXPECT_THAT(actions, ElementsAre(">middle", "middle>adder", "adder>add"));

  const RunResult result = wait(outer.run("q"));
  EXPECT_EQ(result.output, "3");
  EXPECT_EQ(result.steps, 2);
  EXPECT_EQ(result.requests, 6);
  EXPECT_EQ(result.usage.input_tokens, 60);
}

TEST(AgentAsTool, GetsTheCallersTenantSessionAndDependenciesAndWorksAlone) {
  const Tool who = make_tool("who", "", [](AgentContext& context) {
    const int* number = context.dependencies().find<int>();
    return context.tenant() + "/" + context.session_id() + "/" + std::to_string(number != nullptr ? *number : 0);
  });
  const Tool inner = named("inner", relaying(call("who")), {who}).as_tool();
  const FunctionCallingAgent outer(
      {.llm = relaying(ask_agent("inner")), .tools = {inner}, .memory = make_in_memory_store()});
  EXPECT_EQ(wait(outer.run("q", RunSettings().tenant("t").session_id("s").provide(7))).output, "t/s/7");
  EXPECT_THAT(wait(Sessions(outer.memory(), "t").read("s")), SizeIs(4));
  EXPECT_EQ(wait(inner.call("Go")), "//0");
}

TEST(AgentAsTool, AnInnerFailureOrTimeoutIsAnObservation) {
  const Agent down = named("down", scripted_llm(outage()));
  const FunctionCallingAgent slow(
      {.llm = relaying(call("hang")), .tools = {hang_tool()}, .name = "slow", .limits = {.timeout = 5ms}});
  const Agent outer =
      named("", relaying(together({ask_agent("down"), ask_agent("slow")})), {down.as_tool(), slow.as_tool()});
  const Streamed streamed = collect(outer.stream("q"));
  EXPECT_THAT(streamed.all<Answer>().at(0).text, AllOf(HasSubstr("the model is down"), HasSubstr("its timeout")));
  EXPECT_EQ(thrown_by<RunError>([&] { std::rethrow_exception(streamed.all<Observation>().at(0).error); }).code(),
            ErrorCode::overloaded);
}

TEST(AgentAsTool, AnAgentThatCallsItselfStopsAtTheDepthLimit) {
  std::optional<Tool> self;
  const Tool recurse = make_tool("learn", "", [&](AgentContext& context) { context.add_tool(*self); });
  const auto model = [](const Request& request) {
    return request.tools.all().size() == 1 ? call("learn") : ask_agent("self");
  };
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(model), .tools = {recurse}, .name = "self", .limits = {.max_call_depth = 3}});
  self = agent.as_tool();
  const RunError error = failure_of(agent.run("q"));
  EXPECT_THAT(error.what(), HasSubstr("max_call_depth = 3"));
  EXPECT_EQ(error.partial().requests, 9);
}

TEST(AgentAsTool, CalledByAnotherToolItCannotPauseAndSoDoesNotMakeTheCall) {
  int paid = 0;
  const Agent payer = named("payer", relaying(call("pay")), {with_approval(make_tool("pay", "", [&] { ++paid; }))});
  const Tool relay = make_tool("relay", "", [](AgentContext& context) { return context.call_tool("payer", "Go"); });
  EXPECT_THAT(wait(named("", relaying(call("relay")), {relay, payer.as_tool()}).run("q")).output,
              HasSubstr("needs approval"));
  EXPECT_EQ(paid, 0);
}

TEST(HandoffChain, WorkersOfOneRoundRunTogetherAndEveryOutcomeGoesBack) {
  int arrived = 0;
  const Tool meet = make_tool("meet", "", [&]() -> asio::awaitable<std::string> {
    ++arrived;
    while (arrived < 2) co_await sleep_for(1ms);
    co_return "met";
  });
  const ReActAgent reasoner({.llm = scripted_llm(say("Action: meet\nAction Input: {}"), say("Final Answer: reasoned")),
                             .tools = {meet},
                             .description = "Thinks."});
  const auto boss = scripted_llm(delegate_to({"worker1", "b", "nobody", "down"}), say("Done."));
  const HandoffChain chain(named("boss", boss), {reasoner, named("b", relaying(call("meet")), {meet}),
                                                 named("down", scripted_llm(outage()))});

  const RunResult result = wait(chain.run("q"));
  EXPECT_EQ(result.output, "Done.");
  EXPECT_EQ(result.ending, TeamEnding::answered);
  EXPECT_THAT(boss->requests().at(0).tools.all()[0].description, HasSubstr("worker1: Thinks."));
  ASSERT_THAT(result.transcript, SizeIs(9));
  EXPECT_EQ(result.transcript[1], (Contribution{"boss", "Go b", "b"}));
  EXPECT_EQ(result.transcript[4], (Contribution{"worker1", "reasoned", "boss"}));
  EXPECT_EQ(result.transcript[5].text, "met");
  EXPECT_THAT(last_results(boss->requests().at(1)),
              AllOf(HasSubstr("no worker named 'nobody'. The workers are: worker1 b down"),
                    HasSubstr("[down]\nError: the model is down")));
}

TEST(HandoffChain, AReActSupervisorNamesSeveralWorkers) {
  const std::string tasks = delegate_to({"a", "b"}).reply.tool_calls()[0]->arguments;
  const auto boss = scripted_llm(say("Action: delegate\nAction Input: " + tasks), say("Final Answer: Done."));
  const HandoffChain chain(ReActAgent({.llm = boss}),
                           {named("a", scripted_llm(say("A"))), named("b", scripted_llm(say("B")))});
  EXPECT_EQ(wait(chain.run("q")).output, "Done.");
  EXPECT_THAT(boss->requests().at(1).messages.at(3).text(), HasSubstr("[a]\nA\n[b]\nB"));
}

TEST(HandoffChain, HandoffsMayShareATurnWithOtherCallsAndEachIsAnswered) {
  const LLM boss = relaying(together({delegate_to({"a"}), call("add", R"({"a":1,"b":2})"), delegate_to({"b"})}));
  const HandoffChain chain(named("", boss, {add_tool()}),
                           {named("a", scripted_llm(say("A"))), named("b", scripted_llm(say("B")))}, 2);
  EXPECT_EQ(wait(chain.run("q")).output, "[a]\nA3[b]\nB");
}

TEST(HandoffChain, TheNoteOnReportsThatWereCutIsNoWorkers) {
  const auto boss = scripted_llm(delegate_to({"a", "b"}), say("Done."));
  const HandoffChain chain(FunctionCallingAgent({.llm = boss, .limits = {.max_tool_output_bytes = 5}}),
                           {named("a", scripted_llm(say("A"))), named("b", scripted_llm(say("B")))});
  const RunResult result = wait(chain.run("q"));
  EXPECT_THAT(result.transcript, Contains(Contribution{"a", "A", "supervisor"}));
  for (const Contribution& said : result.transcript) EXPECT_THAT(said.text, Not(HasSubstr("parts shown")));
}

TEST(HandoffChain, RunningOutOfRoundsCarriesTheTranscriptAndOwnToolsUseNone) {
  const auto boss = scripted_llm(call("add", R"({"a":1,"b":2})"), delegate_to({"a"}));
  const HandoffChain chain(named("", boss, {add_tool()}), {named("a", scripted_llm(say("A")))}, 2);
  const auto error = failure_of<MaxRoundsExceeded>(chain.run("q"));
  EXPECT_THAT(error.what(), HasSubstr("max_rounds = 2"));
  EXPECT_THAT(boss->requests(), SizeIs(3));
  ASSERT_THAT(error.transcript(), SizeIs(4));
  EXPECT_EQ(error.transcript()[3], (Contribution{"a", "A", "supervisor"}));
}

TEST(Crew, TakesTurnsOnOneTranscriptUntilItsConditionHolds) {
  const auto critic = scripted_llm(say("Final Answer: More."), say("Final Answer: Good."));
  std::vector<int> seen;
  const Crew crew({named("writer", scripted_llm(say("One."), say("Two."))), ReActAgent({.llm = critic})}, 9,
                  [&](const CrewState& state) {
                    seen.push_back(state.rounds());
                    return state.task == "Write." && state.last().text == "Good.";
                  });
  const RunResult result = wait(crew.run("Write.", RunSettings().attach({"image/png", "bytes"})));
  EXPECT_EQ(result.output, "Good.");
  EXPECT_EQ(result.ending, TeamEnding::finished);
  EXPECT_THAT(seen, ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(result.transcript, ElementsAre(Contribution{"writer", "One."}, Contribution{"agent2", "More."},
                                             Contribution{"writer", "Two."}, Contribution{"agent2", "Good."}));
  const Message asked = critic->requests().at(1).messages.at(1);
  EXPECT_THAT(asked.text(), HasSubstr("[user]\nWrite.\n\n[writer]\nOne.\n\n[agent2]\nMore.\n\n[writer]\nTwo."));
  EXPECT_THAT(parts_of<Media>(asked.parts()), SizeIs(1));
}

TEST(Crew, EndsAfterItsRoundsAndRemembersASession) {
  const auto llm = scripted_llm(say("Hi."));
  const Crew crew({named("a", llm)}, 2, nullptr, {.memory = make_in_memory_store()});
  for (const char* task : {"First.", "Second."}) {
    const RunResult result = wait(crew.run(task, {.session_id = "s", .run_id = task}));
    EXPECT_EQ(result.ending, TeamEnding::max_rounds);
    EXPECT_THAT(result.transcript, SizeIs(2));
  }
  EXPECT_THAT(llm->requests().at(2).messages.at(1).text(),
              HasSubstr("[user]\nFirst.\n\n[a]\nHi.\n\n[a]\nHi.\n\n[user]\nSecond."));
  EXPECT_EQ(wait(crew.resume("First.")).ending, TeamEnding::max_rounds);
  EXPECT_THAT(llm->requests(), SizeIs(4));
}

TEST(Crew, AMembersFailureFailsTheRunAndResumingContinuesItsTurn) {
  int charged = 0;
  const Agent flaky = named("flaky", scripted_llm(call("charge"), outage(), say("Charged.")),
                            {make_tool("charge", "", [&] { ++charged; })});
  const Crew crew({named("first", scripted_llm(say("Hi."))), flaky}, 2, nullptr, {.memory = make_in_memory_store()});
  const RunError error = failure_of(crew.run("q", {.run_id = "r"}));
  EXPECT_EQ(error.code(), ErrorCode::overloaded);
  EXPECT_THAT(error.what(), HasSubstr("flaky failed"));
  EXPECT_THAT(error.partial().transcript, ElementsAre(Contribution{"first", "Hi."}));
  EXPECT_EQ(wait(crew.resume("r")).output, "Charged.");
  EXPECT_EQ(charged, 1);
}

TEST(Crew, ATurnThatItsSessionHadToCloseIsNotTakenAgain) {
  int charged = 0;
  const Agent flaky = named("flaky", scripted_llm(call("charge"), outage(), call("charge")),
                            {make_tool("charge", "", [&] { ++charged; })});
  const Crew crew({flaky}, 1, nullptr, {.memory = make_in_memory_store()});
  EXPECT_EQ(failure_of(crew.run("q", {.session_id = "s", .run_id = "r"})).code(), ErrorCode::overloaded);
  EXPECT_THAT(failure_of(crew.resume("r")).what(), HasSubstr("the turn of flaky broke off"));
  EXPECT_EQ(charged, 1);
}

TEST(Crew, AMemberKeepsItsDataInItsOwnStoreButNotThatOfTheRun) {
  const Memory own = make_in_memory_store();
  std::vector<DocumentKey> keys;
  const Tool save = make_tool("save", "", [&](AgentContext& context) -> asio::awaitable<void> {
    keys.push_back(DocumentKey{LogKey{"", LogKind::shared, "all"}, "notes", "a"});
    keys.push_back(DocumentKey{context.run_scope(), "notes", "a"});
    const std::string value = "1";
    for (const DocumentKey& key : keys) co_await context.memory().put(key, value);
  });
  wait(Crew({FunctionCallingAgent({.llm = relaying(call("save")), .tools = {save}, .memory = own})}, 1).run("q"));
  EXPECT_EQ(wait(own->get(keys.at(0))), "1");
  EXPECT_EQ(wait(own->get(keys.at(1))), std::nullopt);
}

TEST(HandoffChain, AWorkerThatFailedBeforeAPauseStaysFailed) {
  for (const std::string_view run_id : {"", "named"}) {
    const auto flaky = scripted_llm(outage(), say("Recovered."));
    const FunctionCallingAgent boss(
        {.llm = relaying(delegate_to({"flaky", "payer"})), .memory = make_in_memory_store()});
    const HandoffChain chain(boss, {named("flaky", flaky), named("payer", relaying(call("pay")),
                                                                 {with_approval(make_tool("pay", "", [] {}))})});
    const auto paused = failure_of<RunPaused>(chain.run("q", {.run_id = run_id}));
    EXPECT_THAT(wait(chain.resume(paused.run_id(), RunSettings().approve(paused.calls().at(0).call_id))).output,
                HasSubstr("[flaky]\nError: the model is down"));
    EXPECT_THAT(flaky->requests(), SizeIs(1));
  }
}

TEST(Teams, RefuseWhatCannotWork) {
  const Agent one = named("one", scripted_llm(say("Hi.")));
  EXPECT_THAT(thrown_by([&] { HandoffChain(one, {}); }).what(), HasSubstr("at least one worker"));
  const Entrypoint plain("plain", "", [](std::string input) { return input; }, {});
  EXPECT_THAT(thrown_by([&] { HandoffChain(one, {plain}); }).what(), HasSubstr("cannot be a worker"));
  EXPECT_THAT(thrown_by([&] { Crew({one, one}); }).what(), HasSubstr("named 'one'"));
  EXPECT_THAT(thrown_by([&] { Crew({one}, 0); }).what(), HasSubstr("max_rounds"));
  EXPECT_THAT(failure_of(Crew({one}).run("q", {.max_steps = 2})).what(), HasSubstr("its members do"));
}

// Each kind of team, around one inner agent.
class AnyTeam : public ::testing::TestWithParam<std::string> {
 protected:
  Runner around(const Agent& inner, AgentConfig config = AgentConfig()) const {
    if (GetParam() == "crew") return Crew({inner}, 1, nullptr, std::move(config));
    const bool as_tool = GetParam() == "tool";
    config.llm = relaying(as_tool ? ask_agent("inner") : delegate_to({"inner"}));
    if (as_tool) config.tools = {with_timeout(inner.as_tool(), 1h)};
    const FunctionCallingAgent outer(config);
    if (GetParam() == "nested") return HandoffChain(outer, {Crew({inner}, 1, nullptr, {.name = "inner"})});
    return as_tool ? Runner(outer) : HandoffChain(outer, {inner});
  }

  // Notes first, and then pays, which needs approval.
  Agent payer() {
    const auto model = [](const Request& request) {
      if (request.messages.size() == 2) return call("note");
      return request.messages.size() == 4 ? call("pay", R"({"sum":5})") : say(last_results(request));
    };
    const auto pay = [this](int sum) { return effects += "paid " + std::to_string(sum); };
    return named("inner", scripted_llm(model),
                 {make_tool("note", "", [this] { effects += "noted, "; }),
                  with_approval(make_tool("pay", "", pay, arg("sum")))});
  }

  Agent hanger() {
    return named("inner", relaying(call("hang")), {make_tool("hang", "", [this] { return hangs.hang(); })});
  }

  std::string effects;
  Hangs hangs;
};

INSTANTIATE_TEST_SUITE_P(Teams, AnyTeam, ::testing::Values("tool", "chain", "crew", "nested"),
                         [](const auto& tested) { return tested.param; });

TEST_P(AnyTeam, CancellationAndDeadlinesReachTheInnermostTool) {
  const Runner team = around(hanger());
  EXPECT_EQ(failure_of(team.run("q", {.timeout = 200ms})).code(), ErrorCode::deadline_exceeded);
  const int started_before = hangs.started;
  const auto leave = [&]() -> asio::awaitable<void> {
    EventStream events = team.stream("q");
    for (bool called = false; !called;) {
      const auto event = co_await events.next();
      called = event->agent() == "inner" && std::holds_alternative<Action>(event->payload) &&
               std::get<Action>(event->payload).tool == "hang";
    }
    for (const auto due = deadline_after(20s); hangs.started == started_before && Clock::now() < due;) {
      co_await sleep_for(1ms);
    }
    co_await events.close();
  };
  wait(leave());
  EXPECT_GT(hangs.started, started_before);
  EXPECT_EQ(hangs.cancelled, hangs.started.load());
}

TEST_P(AnyTeam, AnInnerApprovalPausesTheWholeRunAndResumesWhereItWas) {
  for (const std::string_view run_id : {"", "named"}) {
    effects.clear();
    const AgentConfig stored{.memory = make_in_memory_store(), .name = "team"};
    const auto paused = failure_of<RunPaused>(around(payer(), stored).run("q", {.session_id = "s", .run_id = run_id}));
    const PendingCall call = paused.calls().at(0);
    EXPECT_EQ(call.agent + ":" + call.tool, "inner:pay");
    EXPECT_EQ(wait(Runs(stored.memory).get(paused.run_id())).pending.at(0).call_id, call.call_id);

    const AgentDirectory elsewhere = AgentDirectory().add(around(payer(), stored));
    EXPECT_THAT(failure_of<RunPaused>(elsewhere.resume(paused.run_id())).calls(), SizeIs(1));
    EXPECT_EQ(failure_of(elsewhere.resume(paused.run_id(), RunSettings().edit(call.call_id, {{"sum", "x"}}))).code(),
              ErrorCode::invalid_config);
    const RunResult result = wait(elsewhere.resume(paused.run_id(), RunSettings().edit(call.call_id, {{"sum", 3}})));
    EXPECT_THAT(result.output, HasSubstr("paid 3"));
    EXPECT_EQ(effects, "noted, paid 3");
    EXPECT_EQ(result.usage.input_tokens, 10 * (GetParam() == "crew" ? 3 : 5));
    EXPECT_NO_THROW(check_calls_are_answered(wait(Sessions(stored.memory).read("s"))));

    std::vector<std::string> inner_calls;
    for (auto follower = Runs(stored.memory).follow(paused.run_id()); const auto event = wait(follower.next());) {
      const auto* action = std::get_if<Action>(&event->payload);
      if (action != nullptr && event->source && action->tool != "inner") inner_calls.push_back(action->tool);
    }
    EXPECT_THAT(inner_calls, ::testing::Contains("pay").Times(1));
  }
}

TEST_P(AnyTeam, TheOuterFormatOfToolErrorsServesAnInnerAgentWithoutOne) {
  const Tool broken = make_tool("broken", "", [] { throw std::runtime_error("/srv/private"); });
  const auto hide = [](const Action&, const std::exception_ptr&) { return std::string("It failed."); };
  const Runner team = around(named("inner", relaying(call("broken")), {broken}), {.format_tool_error = hide});
  EXPECT_THAT(wait(team.run("q")).output, HasSubstr("It failed."));
}

TEST_P(AnyTeam, ADeniedInnerCallIsNeverMade) {
  const Runner team = around(payer());
  const auto paused = failure_of<RunPaused>(team.run("q"));
  EXPECT_THAT(wait(team.resume(paused.run_id(), RunSettings().deny(paused.calls().at(0).call_id))).output,
              HasSubstr("denied"));
  EXPECT_EQ(effects, "noted, ");
}

TEST_P(AnyTeam, LimitsHoldOverTheWholeTree) {
  const auto llm = scripted_llm(call("add", R"({"a":1,"b":2})"));
  const Agent endless = FunctionCallingAgent({.llm = llm, .tools = {add_tool()}, .max_steps = 1000, .name = "inner"});
  const auto stopped_by = [&](const RunLimits& limits, const char* name) {
    const RunError error =
        failure_of(around(endless, {.limits = limits, .prices = {{"scripted", {1e5, 2e5}}}}).run("q"));
    EXPECT_EQ(error.code(), ErrorCode::limit_exceeded);
    EXPECT_THAT(error.what(), HasSubstr(name));
    return error.partial();
  };
  EXPECT_EQ(stopped_by({.max_requests = 4}, "max_requests = 4").requests, 4);
  EXPECT_EQ(stopped_by({.max_total_tokens = 45}, "max_total_tokens").usage.total_tokens(), 45);
  EXPECT_DOUBLE_EQ(stopped_by({.max_cost = 5}, "max_cost").cost, 6);
  EXPECT_LE(stopped_by({.max_tool_calls = 6}, "max_tool_calls").requests, 7);
}

TEST(HandoffChain, AWorkerThatFinishedBeforeAPauseIsNotAskedAgainAndAnIdIsNeverApprovedTwice) {
  int paid = 0;
  ScriptedTurn same_id = call("pay");
  std::get<ToolCall>(same_id.reply.parts[0]).id = "call_0";
  const Agent payer = named("payer", relaying(same_id), {with_approval(make_tool("pay", "", [&] { ++paid; }))});
  const auto quick = scripted_llm(say("Quick."));
  const HandoffChain chain(
      named("", scripted_llm(delegate_to({"quick", "payer"}), delegate_to({"payer"}), say("Done."))),
      {named("quick", quick), payer});
  const HandoffChain chain_again(named("", scripted_llm(delegate_to({"payer"}))), {payer});
  const auto first = failure_of<RunPaused>(chain.run("q"));
  const std::string approved = first.calls().at(0).call_id;
  const auto second = failure_of<RunPaused>(chain.resume(first.run_id(), RunSettings().approve(approved)));
  EXPECT_NE(second.calls().at(0).call_id, approved);
  EXPECT_NE(failure_of<RunPaused>(chain_again.run("q")).calls().at(0).call_id, approved);
  EXPECT_EQ(paid, 1);
  EXPECT_THAT(quick->requests(), SizeIs(1));
  EXPECT_EQ(second.partial().transcript.at(2).text, "Quick.");
}

TEST(HandoffChain, AReportKeepsItsAuthorWhenAHookReordersTheReportsAndAfterAReplay) {
  const auto reverse_reports = [](const ToolUse& use, ToolOutput& output) {
    if (use.tool != "delegate") return;
    Content reports = std::move(output).content();
    std::ranges::reverse(reports);
    output = reports;
  };
  const FunctionCallingAgent supervisor({.llm = scripted_llm(delegate_to({"a", "b"}), say("Done.")),
                                         .memory = make_in_memory_store(),
                                         .hooks = {.after_tool = reverse_reports}});
  const HandoffChain chain(supervisor, {named("a", scripted_llm(say("A"))), named("b", scripted_llm(say("B")))});
  const auto transcript = wait(chain.run("q", {.run_id = "r"})).transcript;
  EXPECT_EQ(transcript.at(2), (Contribution{"b", "B", "supervisor"}));
  EXPECT_EQ(transcript.at(3), (Contribution{"a", "A", "supervisor"}));
  EXPECT_EQ(wait(chain.resume("r")).transcript, transcript);
}

TEST(HandoffChain, ReportsThatWereStoredWithoutDataKeepTheirTranscript) {
  const auto remove_data = [](const ToolUse& /*use*/, ToolOutput& output) {
    Content reports = std::move(output).content();
    for (auto& report : reports) std::get<Text>(report).vendor.clear();
    output = reports;
  };
  const HandoffChain chain(FunctionCallingAgent({.llm = scripted_llm(delegate_to({"a"}), say("Done.")),
                                                 .hooks = {.after_tool = remove_data}}),
                           {named("a", scripted_llm(say("A")))});
  EXPECT_EQ(wait(chain.run("q")).transcript.at(1), (Contribution{"a", "A", "supervisor"}));
}

}  // namespace
}  // namespace libagent::testing
