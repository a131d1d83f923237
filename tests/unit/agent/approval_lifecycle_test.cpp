// What becomes of an approval between its request and its call: hooks, wrong resumes, disconnects and expiry.
#include "support/fixtures.hpp"

#include <libagent/agui.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>

namespace libagent::testing::approval_lifecycle {
namespace {

struct Bank {};

class ApprovalLifecycle : public ::testing::Test {
 protected:
  // Calls `refund` with 300 euros, and then answers with the result.
  static ScriptedTurn get_next_turn(const Request& request) {
    const auto results = parts_of<ToolResult>(request.messages.back().parts());
    return results.empty() ? call("refund", R"({"euros":300})") : say(result_text(results[0]->content));
  }

  Agent make_agent() const { return FunctionCallingAgent(config); }

  void pause_run(RunSettings settings = RunSettings()) {
    const auto paused = failure_of<RunPaused>(make_agent().run("q", std::move(settings)));
    run_id = paused.run_id();
    pending = paused.calls().at(0);
  }

  RunSettings make_approval() const { return RunSettings().resume(run_id).approve(pending.call_id); }
  RunSettings make_edit(int euros) const {
    return RunSettings().resume(run_id).edit(pending.call_id, {{"euros", euros}});
  }
  asio::awaitable<RunResult> resume_run(RunSettings settings) const {
    return make_agent().run("", std::move(settings));
  }
  StoredRun get_stored_run() const { return wait(Runs(config.memory).get(run_id)); }

  void expect_call_stays_pending(RunSettings settings) const {
    const RunError error = failure_of(resume_run(std::move(settings)));
    EXPECT_EQ(error.code(), ErrorCode::invalid_config);
    EXPECT_THAT(error.what(), HasSubstr(pending.call_id));
    const StoredRun stored = get_stored_run();
    EXPECT_EQ(stored.status, RunStatus::paused);
    ASSERT_THAT(stored.pending, SizeIs(1));
    EXPECT_EQ(stored.pending[0].arguments, pending.arguments);
    EXPECT_EQ(failure_of(make_agent().resume(run_id)).code(), ErrorCode::paused);
  }

  std::vector<int> refunds;
  const Tool refund = make_tool("refund", "", [this](int euros) { refunds.push_back(euros); }, arg("euros"));
  AgentConfig config{
      .llm = scripted_llm(get_next_turn), .tools = {with_approval(refund)}, .memory = make_in_memory_store()};
  std::string run_id;
  PendingCall pending;
};

void double_euros(ToolUse& use) { use.arguments["euros"] = use.arguments.at("euros").as_int64() * 2; }

Hooks make_limit(int max_euros) {
  return {.before_tool = [max_euros](ToolUse& use) {
    if (use.arguments.at("euros").as_int64() > max_euros) throw Veto("Over the limit.");
  }};
}

TEST_F(ApprovalLifecycle, NobodyIsAskedAboutAVetoedCall) {
  const Tool hooked = with_hooks(with_approval(refund), make_limit(100));
  for (const Tool& tool : {hooked, Tool(std::make_shared<ToolWrapper>(hooked))}) {
    config.tools = {tool};
    EXPECT_EQ(wait(make_agent().run("q")).output, "Error: Over the limit.");
  }
  config.tools = {with_approval(refund)};
  config.hooks = make_limit(100);
  EXPECT_EQ(wait(make_agent().run("q")).output, "Error: Over the limit.");
}

TEST_F(ApprovalLifecycle, TheCallIsShownAndMadeAsTheHooksLeftIt) {
  const Hooks doubling{.before_tool = [](ToolUse& use) { double_euros(use); }};
  config.hooks = doubling;
  const Tool hooked = with_hooks(with_approval(refund), {.before_tool = [](ToolUse& use) { double_euros(use); }});
  for (const Tool& tool : {hooked, Tool(std::make_shared<ToolWrapper>(hooked))}) {
    config.tools = {tool};
    pause_run();
    EXPECT_EQ(pending.arguments.at("euros"), 1200);
    wait(resume_run(make_approval()));
  }
  EXPECT_THAT(refunds, ElementsAre(1200, 1200));
}

TEST_F(ApprovalLifecycle, AHookCanVetoAnEditOrAnApproval) {
  config.hooks = make_limit(500);
  pause_run();
  EXPECT_THAT(wait(resume_run(make_edit(900))).output, HasSubstr("Over the limit."));
  pause_run();
  config.hooks = make_limit(100);
  EXPECT_THAT(wait(resume_run(make_approval())).output, HasSubstr("Over the limit."));
  EXPECT_THAT(refunds, IsEmpty());
}

TEST_F(ApprovalLifecycle, AnEditThatAHookChangesIsShownAgain) {
  config.hooks.before_tool = [](ToolUse& use) { double_euros(use); };
  pause_run();
  EXPECT_EQ(failure_of<RunPaused>(resume_run(make_edit(50))).calls().at(0).arguments.at("euros"), 100);
  EXPECT_THAT(refunds, IsEmpty());
  EXPECT_THAT(wait(resume_run(make_approval())).output, HasSubstr(R"(arguments to {"euros":100})"));
  EXPECT_THAT(refunds, ElementsAre(100));
}

TEST_F(ApprovalLifecycle, AnApprovalCoversOnlyItsOwnTool) {
  for (const std::string name : {"wire", "refund"}) {
    const Tool other = with_approval(make_tool(name, "", [&](int euros) { refunds.push_back(euros); }, arg("euros")));
    const auto invoke_other = [&](int euros, AgentContext& context) {
      return other.invoke(json::object{{"euros", euros}}, context);
    };
    config.tools = {with_approval(make_tool("refund", "", invoke_other, arg("euros")))};
    pause_run();
    EXPECT_THAT(wait(resume_run(make_approval())).output, HasSubstr("needs approval"));
  }
  EXPECT_THAT(refunds, IsEmpty());
}

TEST_F(ApprovalLifecycle, AMissingDependencyLeavesTheCallPendingUntilANewDecision) {
  int start_count = 0;
  const auto use_bank = [&](int euros, AgentContext& context) {
    ++start_count;
    context.dependency<Bank>();
    refunds.push_back(euros);
  };
  config.tools = {with_approval(make_tool("refund", "", use_bank, arg("euros")))};
  config.hooks.after_tool = [](const ToolUse& use, ToolOutput&) {
    if (use.error) throw Veto("Withheld.");
  };
  pause_run(RunSettings().session_id("s"));
  expect_call_stays_pending(make_approval());
  EXPECT_EQ(failure_of(resume_run(RunSettings().resume(run_id).provide(Bank()))).code(), ErrorCode::paused);
  EXPECT_EQ(start_count, 1);
  EXPECT_EQ(wait(resume_run(make_approval().provide(Bank()))).output, "ok");
  EXPECT_THAT(refunds, ElementsAre(300));
}

TEST_F(ApprovalLifecycle, AHooksMissingDependencyLeavesPendingOnlyACallThatWasNotMade) {
  config.hooks.before_tool = [](ToolUse& use) { use.context.dependency<Bank>(); };
  pause_run(RunSettings().provide(Bank()));
  expect_call_stays_pending(make_approval());
  config.hooks = {.after_tool = [](const ToolUse& use, ToolOutput&) { use.context.dependency<Bank>(); }};
  EXPECT_THAT(wait(resume_run(make_approval())).output, HasSubstr("no dependency"));
  EXPECT_THAT(refunds, ElementsAre(300));
}

TEST_F(ApprovalLifecycle, AMissingToolLeavesTheCallPending) {
  config.tools = {};
  pause_run(RunSettings().add_tool(with_approval(refund)));
  expect_call_stays_pending(make_approval());
  wait(resume_run(make_approval().add_tool(with_approval(refund))));
  EXPECT_THAT(refunds, ElementsAre(300));
}

TEST_F(ApprovalLifecycle, ANewRequiredArgumentCanBeGivenByAnEdit) {
  pause_run();
  const auto with_reason = [&](int euros, const std::string& /*reason*/) { refunds.push_back(euros); };
  config.tools = {with_approval(make_tool("refund", "", with_reason, arg("euros"), arg("reason")))};
  expect_call_stays_pending(make_approval());
  wait(resume_run(RunSettings().resume(run_id).edit(pending.call_id, {{"euros", 300}, {"reason", "late"}})));
  EXPECT_THAT(refunds, ElementsAre(300));
}

TEST_F(ApprovalLifecycle, ACallThatStayedPendingCanBeDenied) {
  pause_run();
  config.tools = {};
  wait(Runs(config.memory).decide(run_id, Decision::approve(pending.call_id)));
  expect_call_stays_pending(RunSettings().resume(run_id));
  EXPECT_THAT(wait(resume_run(RunSettings().resume(run_id).deny(pending.call_id))).output, HasSubstr("denied"));
}

// The refund takes a second, and reports more progress than a stream queues.
class ApprovedCallInFlight : public ApprovalLifecycle {
 protected:
  ApprovedCallInFlight() {
    const auto slow_refund = [this](int euros, AgentContext& context) -> asio::awaitable<void> {
      for (int count = 0; count < 10; ++count) context.progress("Working");
      co_await sleep_for(1s);
      co_await context.call_tool("add", 1, 2);
      refunds.push_back(euros);
    };
    config.tools = {with_approval(make_tool("refund", "", slow_refund, arg("euros"))), add_tool()};
    config.limits.max_queued_events = 2;
    pause_run(RunSettings().session_id("s"));
  }

  void advance_time(Duration duration) {
    io.poll();
    clock.advance_time(duration);
    io.restart();
    io.poll();
  }

  void expect_refund_is_recorded(const std::string& expected_ending = "ok") {
    advance_time(1s);
    EXPECT_THAT(refunds, ElementsAre(300));
    const StoredRun stored = get_stored_run();
    EXPECT_EQ(stored.error.value().code(), ErrorCode::cancelled);
    EXPECT_THAT(stored.result.intermediate_steps.at(0).observation.text, ::testing::EndsWith(expected_ending));
  }

  ManualClock clock;
  asio::io_context io;
  asio::cancellation_signal signal;
};

TEST_F(ApprovedCallInFlight, OutlivesADroppedStream) {
  {
    EventStream stream = make_agent().stream("", make_approval());
    stream.async_next(io.get_executor(), asio::detached);
    io.poll();
  }
  expect_refund_is_recorded();
}

TEST_F(ApprovedCallInFlight, OutlivesAStreamThatIsDroppedBeforeTheRunHasOpened) {
  {
    EventStream stream = make_agent().stream("", make_approval());
    stream.async_next(io.get_executor(), asio::detached);
    io.poll_one();
  }
  expect_refund_is_recorded();
}

TEST_F(ApprovedCallInFlight, OfAnInnerAgentOutlivesAClosedStream) {
  const Crew crew({make_agent()}, 2, nullptr, {.memory = config.memory, .limits = config.limits});
  const auto paused = failure_of<RunPaused>(crew.run("q"));
  run_id = paused.run_id();
  pending = paused.calls().at(0);
  EventStream stream = crew.stream("", make_approval());
  stream.async_next(io.get_executor(), asio::detached);
  io.poll();
  asio::co_spawn(io, stream.close(), asio::detached);
  expect_refund_is_recorded(R"(refund {"euros":300} succeeded)");
}

TEST_F(ApprovedCallInFlight, OutlivesACancelledAguiResponse) {
  const auto serve = [&]() -> asio::awaitable<void> {
    agui::RunInput input;
    input.paused_run = run_id;
    input.decisions.push_back(Decision::approve(pending.call_id));
    agui::Response response(make_agent(), std::move(input), RunSettings());
    for (bool has_more = true; has_more;) has_more = (co_await response.next()).has_value();
  };
  asio::co_spawn(io, serve(), asio::bind_cancellation_slot(signal.slot(), asio::detached));
  io.poll();
  signal.emit(asio::cancellation_type::terminal);
  expect_refund_is_recorded();
}

TEST_F(ApprovedCallInFlight, OutlivesACancelledResumeForTheGracePeriod) {
  asio::co_spawn(io, resume_run(make_approval()), asio::bind_cancellation_slot(signal.slot(), asio::detached));
  io.poll();
  signal.emit(asio::cancellation_type::terminal);
  expect_refund_is_recorded();
}

TEST_F(ApprovedCallInFlight, IsCancelledAfterTheGracePeriod) {
  config.limits.approved_call_grace_period = 100ms;
  asio::co_spawn(io, resume_run(make_approval()), asio::bind_cancellation_slot(signal.slot(), asio::detached));
  io.poll();
  signal.emit(asio::cancellation_type::terminal);
  advance_time(100ms);
  EXPECT_EQ(get_stored_run().error.value().code(), ErrorCode::cancelled);
  EXPECT_THAT(refunds, IsEmpty());
}

TEST_F(ApprovedCallInFlight, IsStoppedByAnExplicitCancel) {
  EventStream stream = make_agent().stream("", make_approval());
  stream.async_next(io.get_executor(), asio::detached);
  io.poll();
  stream.cancel();
  advance_time(0s);
  EXPECT_EQ(get_stored_run().error.value().code(), ErrorCode::cancelled);
  EXPECT_THAT(refunds, IsEmpty());
}

TEST_F(ApprovalLifecycle, AnApprovalAfterTheTimeoutIsADenial) {
  ManualClock clock;
  config.limits.approval_timeout = 1h;
  pause_run();
  clock.advance_time(59min);
  wait(resume_run(make_approval()));
  pause_run();
  clock.advance_time(61min);
  EXPECT_THAT(wait(resume_run(make_approval())).output, AllOf(HasSubstr("denied"), HasSubstr("expired")));
  EXPECT_THAT(refunds, ElementsAre(300));
}

TEST_F(ApprovalLifecycle, ExpireEndsARunWhoseApprovalsHaveTimedOut) {
  ManualClock clock;
  config.limits.approval_timeout = 1h;
  pause_run(RunSettings().session_id("s"));
  const Runs runs(config.memory);
  EXPECT_EQ(wait(runs.expire(24h)), 0);
  EXPECT_EQ(get_stored_run().status, RunStatus::paused);
  clock.advance_time(2h);
  EXPECT_EQ(wait(runs.expire(24h)), 0);
  EXPECT_EQ(get_stored_run().status, RunStatus::failed);
  EXPECT_THAT(get_stored_run().result.intermediate_steps.at(0).observation.text, HasSubstr("expired"));
  pause_run(RunSettings().session_id("s"));
}

TEST_F(ApprovalLifecycle, RunsExpireDeniesAndRemovesAPausedRunAndFreesItsSession) {
  pause_run(RunSettings().session_id("s"));
  EXPECT_EQ(wait(Runs(config.memory, "other").expire(0ms)), 0);
  EXPECT_EQ(wait(Runs(config.memory).expire(0ms)), 1);
  EXPECT_EQ(failure_of(resume_run(make_approval())).code(), ErrorCode::not_found);
  const auto history = wait(Sessions(config.memory).read("s"));
  EXPECT_THAT(result_text(std::get<ToolResult>(history.at(2).parts().at(0)).content), HasSubstr("denied"));
  pause_run(RunSettings().session_id("s"));
  EXPECT_THAT(refunds, IsEmpty());
}

TEST_F(ApprovalLifecycle, SessionsExpireReachesASessionThatAwaitsApproval) {
  pause_run(RunSettings().session_id("s").run_id("r"));
  const Sessions sessions(config.memory);
  EXPECT_EQ(wait(sessions.expire(1h)), 0);
  EXPECT_EQ(get_stored_run().status, RunStatus::paused);
  EXPECT_EQ(wait(sessions.expire(0ms)), 1);
  EXPECT_THAT(wait(sessions.list()), IsEmpty());
  EXPECT_EQ(failure_of(resume_run(make_approval())).code(), ErrorCode::conflict);
  EXPECT_THAT(refunds, IsEmpty());
}

}  // namespace
}  // namespace libagent::testing::approval_lifecycle
