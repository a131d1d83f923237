#include "control_support.hpp"
#include "support/cancelling.hpp"
#include "support/forwarding_store.hpp"

#include <boost/asio/thread_pool.hpp>

namespace libagent::testing {
namespace {

class Queue : public ControlTest {
 protected:
  // Answers each query, after calling the tool whose name it starts with, and records the order of the queries.
  LLM make_recording_llm() {
    return scripted_llm([this](const Request& request) {
      const Message& last = request.messages.back();
      if (last.role() != Role::user) return say("done");
      const std::scoped_lock lock(mutex);
      queries.push_back(last.text());
      if (last.text().starts_with("add")) return call("add", R"({"a":1,"b":2})");
      return last.text().starts_with("block") ? call("block") : say("done");
    });
  }
  std::vector<std::string> get_queries() {
    const std::scoped_lock lock(mutex);
    return queries;
  }
  // Executes the queue until the barrier has this many arrivals, and is then destroyed without releasing anything.
  void crash_worker(const Agent& agent, WorkerOptions options, int arrival_count) {
    asio::io_context context;
    asio::co_spawn(context, Worker(AgentDirectory().add(agent), std::move(options)).run(), asio::detached);
    EXPECT_TRUE(comes_true([&] { return context.run_for(2ms), barrier.arrival_count >= arrival_count; }));
  }

  std::mutex mutex;
  std::vector<std::string> queries;
};
INSTANTIATE_TEST_SUITE_P(Stores, Queue, get_store_names(), get_parameter_name);

TEST_P(Queue, ARetryableFailureIsRequeuedAndKeepsItsCallsAndItsTurn) {
  const ScriptedTurn outage = fail(Error(ErrorCode::overloaded, "down", {.retryable = true}));
  const auto llm = scripted_llm(call("add", R"({"a":1,"b":2})"), outage, outage, say("first"), outage);
  const WorkerThread worker({make_agent(llm, {add_tool()})},
                            {.poll_interval = 5ms, .retry = {.max_retries = 2, .initial_delay = 10ms}});
  submit("q", "s");
  submit("next", "s");
  EXPECT_EQ(wait_for_status("next", RunStatus::failed).error.value().code(), ErrorCode::overloaded);
  EXPECT_THAT(llm->requests(), SizeIs(7));
  EXPECT_EQ(wait(runs.get("q")).result.steps, 2);
  EXPECT_THAT(read_events(runs.follow("q")).types(), ElementsAre("action", "observation", "answer"));
  EXPECT_THAT(get_texts(wait(sessions.read("s")), Role::user), ElementsAre("q", "next"));
}

TEST_P(Queue, ARunInItsBackoffHoldsNoSlotAndCanBeCancelled) {
  const auto llm = scripted_llm(fail(Error(ErrorCode::overloaded, "down", {.retryable = true})), say("done"));
  submit("delayed");
  submit("other");
  const WorkerThread worker({make_agent(llm)}, {.max_runs = 1, .retry = {.initial_delay = 1h, .max_delay = 1h}});
  wait_for_status("other", RunStatus::finished);
  EXPECT_EQ(wait(runs.list_by_status(RunStatus::queued)).at(0).key.id, "delayed");
  EXPECT_TRUE(wait(runs.cancel_run("delayed")));
  EXPECT_THAT(llm->requests(), SizeIs(2));
}

TEST_P(Queue, ARunThatKeepsKillingItsWorkerFailsWithTheReason) {
  AgentConfig config = make_config(make_recording_llm(), {idempotent(barrier.make_blocked_tool("block"))});
  config.limits.lease = 300ms;
  const FunctionCallingAgent agent(config);
  const WorkerOptions options{.poll_interval = 10ms, .max_interrupted_attempts = 2};
  submit("block", "s");
  submit("next", "s");
  for (const int arrival_count : {1, 2}) crash_worker(agent, options, arrival_count);
  const WorkerThread worker({agent}, options);
  const Error error = wait_for_status("block", RunStatus::failed).error.value();
  EXPECT_EQ(error.code(), ErrorCode::limit_exceeded);
  EXPECT_THAT(error.what(), AllOf(HasSubstr("2 consecutive attempts"), HasSubstr("of block")));
  EXPECT_EQ(barrier.arrival_count, 2);
  wait_for_status("next", RunStatus::finished);
  EXPECT_THAT(get_texts(wait(sessions.read("s")), Role::tool), ElementsAre(HasSubstr("outcome is unknown")));
}

TEST_P(Queue, AHungToolLosesItsSlotAndItsSession) {
  for (const bool ignores_cancellation : {false, true}) {
    AgentConfig config = make_config(make_recording_llm(), {barrier.make_blocked_tool("block", ignores_cancellation)});
    config.limits.lease = 300ms;
    config.gate = RunGate(1);
    barrier.is_released = false;
    const std::string id = ignores_cancellation ? "block for ever" : "block";
    const WorkerThread worker({FunctionCallingAgent(config)}, {.max_runs = 1, .stall_timeout = 500ms});
    submit(id, "s");
    submit("after " + id, "s");
    wait_for_status("after " + id, RunStatus::finished);
    barrier.is_released = true;
    const Error error = wait(runs.get(id)).error.value();
    EXPECT_EQ(error.code(), ErrorCode::deadline_exceeded);
    EXPECT_THAT(error.what(), HasSubstr("stall_timeout"));
  }
  EXPECT_THAT(get_texts(wait(sessions.read("s")), Role::tool), AllOf(SizeIs(2), Not(Contains("released"))));
}

TEST_P(Queue, TurnsKeepTheirOrderAndWaitBehindAnApprovalWithoutASlot) {
  const std::vector<std::string> turns{"1", "add 2", "3", "4", "5", "6"};
  for (const std::string& turn : turns) submit(turn, "s");
  const Agent agent = make_agent(make_recording_llm(), {with_approval(add_tool())});
  const WorkerThread first({agent}, {.max_runs = 2});
  const WorkerThread second({agent}, {.max_runs = 2});
  const std::string call_id = wait_for_status("add 2", RunStatus::paused).pending.at(0).call_id;
  submit("other", "t");
  wait_for_status("other", RunStatus::finished);
  EXPECT_EQ(wait(runs.get_queue_status()).depth, 4);
  EXPECT_THAT(wait(runs.list_by_status(RunStatus::queued, "3", 2)), SizeIs(2));
  wait(runs.decide("add 2", Decision::approve(call_id)));
  wait_for_status("6", RunStatus::finished);
  EXPECT_EQ(get_texts(wait(sessions.read("s")), Role::user), turns);
}

TEST_P(Queue, AFactoryThatFailsLeavesTheCallsVisibleAndTheApprovalUsable) {
  const auto llm = scripted_llm([](const Request& request) {
    const auto results = get_texts(request.messages, Role::tool);
    if (results.empty()) return call("add", R"({"a":1,"b":2})");
    return results.size() == 1 ? call("pay") : say("done");
  });
  const Agent agent = make_agent(llm, {add_tool(), with_approval(make_tool("pay", "", [] { return "paid"; }))});
  const RunFactory factory = [](const RunOrigin& /*origin*/, RunSettings& /*settings*/) {
    throw std::runtime_error("bug");
  };
  for (const std::string id : {"retried", "continued"}) {
    const auto paused = failure_of<RunPaused>(agent.run("q", {.session_id = id, .run_id = id}));
    wait(runs.decide(id, Decision::approve(paused.calls().at(0).call_id)));
    work_until(AgentDirectory().add(agent, factory), {}, [](const LogKey& /*run*/) { return true; });
    EXPECT_EQ(wait(runs.get(id)).status, RunStatus::failed);
  }
  wait(agent.resume("retried"));
  EXPECT_THAT(get_texts(wait(sessions.read("retried")), Role::tool), ElementsAre("3", "paid"));
  wait(agent.run("next", {.session_id = "continued"}));
  EXPECT_THAT(get_texts(wait(sessions.read("continued")), Role::tool), ElementsAre("3", HasSubstr("before this call")));
}

TEST_P(Queue, ACrewContinuesItsMembersTurnAfterAnOutage) {
  const auto llm = scripted_llm(call("add", R"({"a":1,"b":2})"),
                                fail(Error(ErrorCode::overloaded, "down", {.retryable = true})), say("3"));
  const FunctionCallingAgent member({.llm = llm, .tools = {add_tool()}});
  const WorkerThread worker({Crew({member}, 1, nullptr, make_config({}))},
                            {.poll_interval = 5ms, .retry = {.initial_delay = 1ms}});
  submit("q", "s");
  const Streamed streamed = read_events(runs.attach("q"));
  EXPECT_EQ(streamed.text(), "3");
  EXPECT_THAT(streamed.all<Action>(), SizeIs(2));
  EXPECT_THAT(llm->requests(), SizeIs(3));
}

TEST_P(Queue, ADirectRunThatHasTheSessionGoesBeforeAnOlderQueuedTurn) {
  const Agent agent = make_agent(make_recording_llm(), {with_approval(add_tool())});
  submit("older", "s");
  const auto paused = failure_of<RunPaused>(agent.run("add", {.session_id = "s"}));
  EXPECT_EQ(wait(runs.find_current_run("s")).value().run_id, paused.run_id());
  const WorkerThread worker(agent);
  wait(runs.decide(paused.run_id(), Decision::approve(paused.calls().at(0).call_id)));
  wait_for_status("older", RunStatus::finished);
  EXPECT_THAT(get_texts(wait(sessions.read("s")), Role::user), ElementsAre("add", "older"));
}

TEST_P(Queue, DirectRunsOfOneProcessKeepTheirOrder) {
  const Agent agent = make_agent(make_recording_llm(), {add_tool()});
  asio::thread_pool pool(2);
  std::vector<std::string> turns;
  for (int index = 0; index < 12; ++index) {
    turns.push_back("add " + std::to_string(index));
    agent.async_run(pool.get_executor(), turns.back(),
                    RunSettings().session_id("s").run_id(index % 2 == 0 ? turns.back() : ""), asio::detached);
  }
  pool.join();
  EXPECT_EQ(get_texts(wait(sessions.read("s")), Role::user), turns);
}

TEST_P(Queue, TenantsTakeTurns) {
  for (int index = 0; index < 10; ++index) wait(Runs(remote, "busy").submit("agent", "busy"));
  submit("quiet");
  wait(Runs(remote, "other").submit("agent", "other"));
  EXPECT_EQ(wait(get_queue_status(remote)).depth, 12);
  EXPECT_EQ(wait(runs.get_queue_status()).depth, 1);
  EXPECT_THAT(wait(runs.list_by_status(RunStatus::queued)), SizeIs(1));
  const WorkerThread worker({make_agent(make_recording_llm())}, {.max_runs = 1});
  ASSERT_TRUE(comes_true([&] { return get_queries().size() == 12; }));
  EXPECT_THAT(std::vector(queries.begin(), queries.begin() + 3),
              ::testing::UnorderedElementsAre("busy", "quiet", "other"));
}

TEST_P(Queue, ATenantWithLongRunsLeavesHalfOfTheSlotsToOneThatIsWaiting) {
  for (int index = 0; index < 10; ++index) {
    wait(Runs(remote, "slow").submit("agent", "block"));
    submit("quick " + std::to_string(index));
  }
  const WorkerThread worker({make_agent(make_recording_llm(), {barrier.make_blocked_tool("block")})}, {.max_runs = 4});
  wait_for_status("quick 9", RunStatus::finished);
  EXPECT_TRUE(barrier.wait_for_arrival(4));
}

TEST_P(Queue, ASubmissionWakesAnIdleWorker) {
  const WorkerThread worker({make_agent(make_recording_llm())}, {.poll_interval = 1h});
  // A signal that is sent while the worker is still subscribing may be missed.
  int run_count = 0;
  std::this_thread::sleep_for(100ms);
  EXPECT_TRUE(comes_true([&] { return submit(std::to_string(++run_count)), !get_queries().empty(); }));
}

TEST(StoreWithoutCoordinator, ServesWorkersAndFollowersAndRejectsTheRest) {
  const Memory memory = std::make_shared<ForwardingStore>(make_in_memory_store());
  const Runs runs(memory);
  const WorkerThread worker(
      FunctionCallingAgent({.llm = scripted_llm(say("done")), .memory = memory, .name = "agent"}));
  const std::string id = wait(runs.submit("agent", "q", RunSettings().session_id("s")));
  EXPECT_EQ(read_events(runs.attach(id)).text(), "done");
  EXPECT_THAT(failure_of<Error>(runs.send_message(id, "text")).what(), HasSubstr("get_coordinator"));
  EXPECT_EQ(failure_of<Error>(runs.cancel_run(id)).code(), ErrorCode::invalid_config);
  EXPECT_EQ(failure_of<Error>(Sessions(memory).truncate_session("s", 0)).code(), ErrorCode::invalid_config);
  EXPECT_EQ(failure_of<Error>(remove_tenant(memory, "")).code(), ErrorCode::invalid_config);
}

}  // namespace
}  // namespace libagent::testing
