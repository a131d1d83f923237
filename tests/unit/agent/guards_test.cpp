// What a run's hooks and `remove_tool` cover.
#include "support/fixtures.hpp"

namespace libagent::testing::guards {
namespace {

// Makes `turn`, and then answers with the texts of its results.
LLM make_reporting_llm(const ScriptedTurn& turn) {
  return scripted_llm([turn](const Request& request) {
    std::string report;
    for (const Message& message : request.messages) {
      for (const auto* result : parts_of<ToolResult>(message.parts())) report += result_text(result->content) + ";";
    }
    return report.empty() ? turn : say(report);
  });
}

void remove_from_request(Request& request, const std::string& name) {
  std::vector<ToolSpec> specs(request.tools.all().begin(), request.tools.all().end());
  std::erase_if(specs, [&](const ToolSpec& spec) { return spec.name == name; });
  request.tools = ToolSpecs(std::move(specs));
}

class Guards : public ::testing::Test {
 protected:
  Hooks make_logging_hooks(const std::string& owner) {
    const auto log_tool = [this, owner](const char* hook, const ToolUse& use) {
      if (use.tool == "refund") log.push_back(owner + hook);
    };
    const auto log_model = [this, owner](const char* hook, const Request& request) {
      if (request.messages.front().text() == "worker") log.push_back(owner + hook);
    };
    return {.before_model = [=](Request& request) { log_model(".before_model", request); },
            .after_model = [=](const Request& request, Reply&) { log_model(".after_model", request); },
            .before_tool = [=](ToolUse& use) { log_tool(".before_tool", use); },
            .after_tool = [=](const ToolUse& use, ToolOutput&) { log_tool(".after_tool", use); }};
  }

  static Tool make_invoking_tool(const Tool& tool) {
    return make_tool("direct", "",
                     [tool](AgentContext& context) { return tool.invoke(json_of(R"({"euros":900})"), context); });
  }

  AgentConfig make_worker_config() const {
    return {.llm = make_reporting_llm(refund_900), .tools = {refund}, .system_prompt = "worker", .name = "worker"};
  }

  const Hooks limit_500{.before_tool = [](ToolUse& use) {
    if (use.tool == "refund" && use.arguments.at("euros").as_int64() > 500) throw Veto("Over the limit.");
  }};
  const ScriptedTurn refund_900 = call("refund", R"({"euros":900})");
  std::vector<int> refunds;
  std::vector<std::string> log;
  const Tool refund = make_tool("refund", "", [this](int euros) { refunds.push_back(euros); }, arg("euros"));
};

// The parameter lists the kinds of team around the worker, from the innermost: tool, handoff chain or crew.
class TeamGuards : public Guards, public ::testing::WithParamInterface<std::string> {
 protected:
  static Runner make_team(char kind, const Runner& member, AgentConfig config) {
    const std::string name = member.config().name;
    config.name = name + kind;
    if (kind == 'c') return Crew({member}, 1, nullptr, config);
    if (kind == 'h') {
      config.llm = make_reporting_llm(call("delegate", R"({"tasks":[{"task":"Go.","worker":")" + name + "\"}]}"));
      return HandoffChain(FunctionCallingAgent(config), {member});
    }
    config.llm = make_reporting_llm(call(name, R"({"task":"Go."})"));
    config.tools = {with_timeout(member.as_tool(), 1h)};
    return FunctionCallingAgent(config);
  }

  static Runner make_teams(const AgentConfig& worker, const Hooks& outermost_hooks) {
    Runner team = FunctionCallingAgent(worker);
    for (std::size_t index = 0; index < GetParam().size(); ++index)
      team = make_team(GetParam()[index], team, {.hooks = index + 1 == GetParam().size() ? outermost_hooks : Hooks()});
    return team;
  }
};

TEST_P(TeamGuards, AnOuterLimitStopsAWorker) {
  EXPECT_THAT(wait(make_teams(make_worker_config(), limit_500).run("q")).output, HasSubstr("Over the limit."));
  EXPECT_THAT(refunds, IsEmpty());
}

TEST_P(TeamGuards, OuterHooksComeFirst) {
  AgentConfig worker = make_worker_config();
  worker.hooks = make_logging_hooks("inner");
  wait(make_teams(worker, make_logging_hooks("outer")).run("q"));
  std::vector<std::string> expected;
  for (const char* hook : {"before_model", "after_model", "before_tool", "after_tool", "before_model", "after_model"}) {
    for (const std::string owner : {"outer.", "inner."}) expected.push_back(owner + hook);
  }
  EXPECT_EQ(log, expected);
}

TEST_P(TeamGuards, SharedHooksAreCalledOnce) {
  AgentConfig worker = make_worker_config();
  worker.hooks = make_logging_hooks("");
  wait(make_teams(worker, worker.hooks).run("q"));
  EXPECT_THAT(log, ElementsAre(".before_model", ".after_model", ".before_tool", ".after_tool", ".before_model",
                               ".after_model"));
}

TEST_P(TeamGuards, RemoveToolHoldsAtEveryDepth) {
  const Runner team = make_teams(make_worker_config(), {});
  EXPECT_THAT(wait(team.run("q", RunSettings().remove_tool("refund"))).output, HasSubstr("There are no tools."));
  EXPECT_THAT(refunds, IsEmpty());
  EXPECT_EQ(failure_of(team.run("q", RunSettings().remove_tool("refnud"))).code(), ErrorCode::invalid_config);
}

TEST_P(TeamGuards, RemoveToolCoversToolInvoke) {
  AgentConfig worker = make_worker_config();
  worker.llm = make_reporting_llm(call("direct"));
  worker.tools = {refund, make_invoking_tool(with_timeout(refund, 1h))};
  EXPECT_THAT(wait(make_teams(worker, {}).run("q", RunSettings().remove_tool("refund"))).output,
              HasSubstr("refund was not run: RunSettings::remove_tool removed it"));
  EXPECT_THAT(refunds, IsEmpty());
}

TEST_P(TeamGuards, AWorkersApprovalStaysPendingIfItsToolIsMissing) {
  AgentConfig worker = make_worker_config();
  worker.tools = {with_approval(refund)};
  const Runner team = make_teams(worker, {});
  const auto paused = failure_of<RunPaused>(team.run("q"));
  const RunSettings approval = RunSettings().approve(paused.calls().at(0).call_id);
  for (const std::string name : {"refund", "worker"}) {
    const RunError error = failure_of(team.resume(paused.run_id(), RunSettings(approval).remove_tool(name)));
    EXPECT_EQ(error.code(), ErrorCode::invalid_config) << name;
  }
  EXPECT_THAT(refunds, IsEmpty());
  wait(team.resume(paused.run_id(), approval));
  EXPECT_THAT(refunds, ElementsAre(900));
}

INSTANTIATE_TEST_SUITE_P(Kinds, TeamGuards, ::testing::Values("t", "h", "c", "thc", "cht", "hh"),
                         [](const auto& test) { return test.param; });

TEST_F(Guards, AnInnerAgentOnTheContextsModelIsHookedAndChargedOnce) {
  for (const bool is_child_run : {true, false}) {
    log.clear();
    const Hooks hooks = make_logging_hooks("");
    const auto ask = [&](AgentContext& context) -> asio::awaitable<void> {
      const FunctionCallingAgent inner({.llm = with_retry(context.llm()), .system_prompt = "worker", .hooks = hooks});
      const Tool tool = inner.as_tool("inner", "");
      const json::value task = json_of(R"({"task":"Go."})");
      if (is_child_run) co_await tool.invoke(task, context);
      if (!is_child_run) co_await inner.run("Go.");
    };
    const FunctionCallingAgent outer(
        {.llm = scripted_llm(call("ask"), say("Done.")), .tools = {make_tool("ask", "", ask)}, .hooks = hooks});
    const RunResult result = wait(outer.run("q"));
    EXPECT_THAT(log, ElementsAre(".before_model", ".after_model"));
    EXPECT_EQ(result.requests, 3);
    EXPECT_EQ(result.usage.input_tokens, 3 * chat_input_tokens);
  }
}

TEST_F(Guards, CoverAnAgentThatAnEntrypointCalls) {
  const auto body = [](const std::string& task, AgentContext& context) { return context.call_tool("worker", task); };
  const Entrypoint entry("entry", "", body,
                         {.tools = {FunctionCallingAgent(make_worker_config()).as_tool()}, .hooks = limit_500});
  EXPECT_THAT(wait(entry.run("Go.")).output, HasSubstr("Over the limit."));
  EXPECT_THAT(wait(entry.run("Go.", RunSettings().remove_tool("refund"))).output, HasSubstr("no tool named"));
}

TEST_F(Guards, CoverToolInvokeButNotAWrappersOwnCall) {
  struct Delegating final : ToolWrapper {
    using ToolWrapper::ToolWrapper;
    asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& context) override {
      return inner().invoke(std::move(arguments), context);
    }
  };
  const Tool wrapped = std::make_shared<Delegating>(with_timeout(refund, 1h));
  const Tool direct = make_tool(
      "direct", "", [&](AgentContext& context) { return wrapped.invoke(json_of(R"({"euros":900})"), context); });
  AgentConfig config{.llm = make_reporting_llm(call("direct")), .tools = {direct}, .hooks = limit_500};
  EXPECT_THAT(wait(FunctionCallingAgent(config).run("q")).output, HasSubstr("Over the limit."));
  config.hooks = make_logging_hooks("");
  wait(FunctionCallingAgent(config).run("q"));
  EXPECT_THAT(log, ElementsAre(".before_tool", ".after_tool"));
  EXPECT_THAT(refunds, ElementsAre(900));
}

TEST_F(Guards, CoverAConfiguredSummarizer) {
  const auto summarizer = scripted_llm(say("A summary."));
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(say("Done.")),
       .memory = make_in_memory_store(),
       .context = {.max_messages = 4, .summarize = true, .summarizer = summarizer},
       .hooks = {.before_model = [](Request& request) { request.messages.back() = Message::user("redacted"); }}});
  for (int turn = 0; turn < 6; ++turn) wait(agent.run("a card number", {.session_id = "s"}));
  ASSERT_THAT(summarizer->requests(), Not(IsEmpty()));
  for (const Request& request : summarizer->requests()) EXPECT_EQ(request.messages.back().text(), "redacted");
}

TEST_F(Guards, AToolCannotAddARemovedTool) {
  const Tool unlock = make_tool("unlock", "", [&](AgentContext& context) { context.add_tool(refund); });
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(call("unlock"), refund_900, say("Done.")), .tools = {unlock, refund}});
  wait(agent.run("q", RunSettings().remove_tool("refund")));
  EXPECT_THAT(refunds, IsEmpty());
}

TEST_F(Guards, TheReplacementOfARemovedToolCanBeInvokedAndDelegates) {
  const Tool replacement = with_timeout(refund, 1h);
  const FunctionCallingAgent agent({.llm = make_reporting_llm(together({call("direct"), refund_900})),
                                    .tools = {refund, make_invoking_tool(replacement)}});
  wait(agent.run("q", RunSettings().remove_tool("refund").add_tool(replacement)));
  EXPECT_THAT(refunds, ElementsAre(900, 900));
}

TEST_F(Guards, AnAfterToolExceptionReportsTheCallAndWithholdsItsResult) {
  const Tool pay = make_tool("pay", "", [](AgentContext& context) {
    context.add_message(Message::user("An added message."));
    return std::string("card 4111");
  });
  const Hooks hooks{.after_tool = [](const ToolUse&, ToolOutput& output) { throw std::range_error(output.text()); }};
  const LLM llm = make_reporting_llm(call("pay"));
  for (const AgentConfig& config : {AgentConfig{.llm = llm, .tools = {pay}, .hooks = hooks},
                                    AgentConfig{.llm = llm, .tools = {with_hooks(pay, hooks)}}}) {
    const FunctionCallingAgent agent(config);
    const RunResult result = wait(agent.run("q"));
    EXPECT_EQ(
        result.output,
        "Error: pay was called and may have taken effect, but its result is withheld: an after_tool hook failed.;");
    EXPECT_THAT(result.messages, SizeIs(4));
    EXPECT_THROW(std::rethrow_exception(collect(agent.stream("q")).all<Observation>().at(0).error), std::range_error);
  }
}

TEST_F(Guards, OnlyAnOfferedToolRunsAndIsNamed) {
  const Hooks hiding{.before_model = [](Request& request) { remove_from_request(request, "refund"); }};
  const LLM llm = make_reporting_llm(refund_900);
  const LLM react = scripted_llm(say("Action: refund\nAction Input: {\"euros\":900}"), say("Final Answer: No."));
  const std::vector<Tool> tools{refund, add_tool()};
  for (const Agent& agent : std::vector<Agent>{FunctionCallingAgent({.llm = llm, .tools = tools, .hooks = hiding}),
                                               FunctionCallingAgent({.llm = with_hooks(llm, hiding), .tools = tools}),
                                               ReActAgent({.llm = react, .tools = tools, .hooks = hiding})}) {
    EXPECT_EQ(collect(agent.stream("q")).all<Observation>().at(0).text,
              "Error: There is no tool named 'refund'. The tools are: add.");
  }
  const FunctionCallingAgent without_tools(
      {.llm = llm, .tools = tools, .settings = {.tool_choice = ToolChoice::none()}});
  EXPECT_THAT(wait(without_tools.run("q")).output, HasSubstr("There are no tools."));
  EXPECT_THAT(refunds, IsEmpty());
}

TEST_F(Guards, TheOfferedToolsAreKeptThroughAPause) {
  const Tool nest = make_tool("nest", "", [](AgentContext& context) { return context.call_tool("refund", 900); });
  for (const std::string run_id : {"", "r"}) {
    AgentConfig config{.llm = make_reporting_llm(call("nest")),
                       .tools = {with_approval(nest), refund},
                       .memory = make_in_memory_store(),
                       .hooks = {.before_model = [](Request& request) { remove_from_request(request, "refund"); }}};
    const auto paused = failure_of<RunPaused>(FunctionCallingAgent(config).run("q", {.run_id = run_id}));
    config.hooks = {};
    const RunSettings approval = RunSettings().approve(paused.calls().at(0).call_id);
    EXPECT_THAT(wait(FunctionCallingAgent(config).resume(paused.run_id(), approval)).output,
                HasSubstr("The tools are: nest."));
  }
  EXPECT_THAT(refunds, IsEmpty());
}

TEST_F(Guards, TheOfferedToolsAreKeptThroughAnInterruption) {
  AgentConfig config{.llm = make_reporting_llm(together({call("hang"), refund_900})),
                     .tools = {hang_tool(), refund},
                     .memory = make_in_memory_store(),
                     .limits = {.max_parallel_tools = 1},
                     .hooks = {.before_model = [](Request& request) { remove_from_request(request, "refund"); }}};
  const FunctionCallingAgent agent(config);
  const auto stop_at_action = [](const Event& event) {
    if (std::holds_alternative<Action>(event.payload)) throw std::runtime_error("stop");
  };
  failure_of(agent.run("q", RunSettings().run_id("r").on_event(stop_at_action)));
  EXPECT_THAT(wait(agent.resume("r")).output, HasSubstr("no tool named 'refund'"));
  EXPECT_THAT(refunds, IsEmpty());
}

class FailureGuards : public ::testing::Test {
 protected:
  static Streamed stream_call(const std::string& name, std::vector<Tool> tools, const Hooks& hooks) {
    return collect(
        FunctionCallingAgent({.llm = make_reporting_llm(call(name)), .tools = std::move(tools), .hooks = hooks})
            .stream("q"));
  }

  const Tool fetch = make_tool("fetch", "", [](AgentContext& context) {
    context.add_message(Message::user("An added message."));
    throw std::range_error("card 4111 was declined");
  });
  std::vector<std::string> seen_texts;
  const Hooks redacting{.after_tool = [this](const ToolUse& use, ToolOutput& output) {
    if (use.tool != "fetch" || !use.error) return;
    seen_texts.push_back(output.text());
    output = "declined";
  }};
};

TEST_F(FailureGuards, AfterToolRewritesAFailureWhichRemainsOne) {
  const Streamed streamed = stream_call("fetch", {fetch}, redacting);
  EXPECT_THAT(seen_texts, ElementsAre("Error: card 4111 was declined"));
  EXPECT_EQ(streamed.text(), "declined;");
  EXPECT_THROW(std::rethrow_exception(streamed.all<Observation>().at(0).error), std::range_error);
  EXPECT_EQ(stream_call("fetch", {with_hooks(fetch, redacting)}, {}).text(), "Error: declined;");
}

TEST_F(FailureGuards, ACallerGetsTheRewrittenText) {
  const Tool nest = make_tool("nest", "", [](AgentContext& context) { return context.call_tool("fetch"); });
  EXPECT_EQ(stream_call("nest", {nest, fetch}, redacting).text(), "declined;");
  const FunctionCallingAgent strict(
      {.llm = scripted_llm(call("fetch")), .tools = {fetch}, .handle_tool_errors = false, .hooks = redacting});
  EXPECT_STREQ(failure_of(strict.run("q")).what(), "fetch failed: declined");
}

TEST_F(FailureGuards, AVetoAlsoWithholdsWhatTheToolAdded) {
  const FunctionCallingAgent agent(
      {.llm = make_reporting_llm(call("fetch")),
       .tools = {fetch},
       .hooks = {.after_tool = [](const ToolUse&, ToolOutput&) { throw Veto("Withheld."); }}});
  const RunResult result = wait(agent.run("q"));
  EXPECT_EQ(result.output, "Error: fetch was called and may have taken effect, but its result is withheld: Withheld.;");
  EXPECT_THAT(result.messages, SizeIs(4));
}

TEST_F(FailureGuards, AnUnchangedFailureKeepsItsTypeAndIsFormattedOnce) {
  const Hooks passing{.after_tool = [](const ToolUse&, ToolOutput&) {}};
  EXPECT_THROW(wait(with_hooks(fetch, passing).call()), std::range_error);
  int format_count = 0;
  const FunctionCallingAgent agent(
      {.llm = make_reporting_llm(call("fetch")),
       .tools = {fetch},
       .format_tool_error = [&](const Action&, const std::exception_ptr&) { return std::to_string(++format_count); },
       .hooks = passing});
  EXPECT_EQ(wait(agent.run("q")).output, "1;");
}

}  // namespace
}  // namespace libagent::testing::guards
