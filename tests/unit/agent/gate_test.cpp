#include "support/running_server.hpp"

#include <boost/asio/use_future.hpp>

namespace libagent::testing {
namespace {

// Its agent calls `work` twice, one after the other. A call waits until `released` is true.
class GateTest : public ::testing::Test {
 protected:
  GateTest() {
    for (auto& thread : threads) thread = std::jthread([this] { io.run(); });
  }
  ~GateTest() override { busy.reset(); }

  Agent agent(const RunGate& through, std::string name = "") {
    const auto work = [this]() -> asio::awaitable<void> {
      for (++started; !released;) co_await sleep_for(1ms);
    };
    const auto model = [](const Request& request) { return request.messages.size() < 6 ? call("work") : say("Done."); };
    return FunctionCallingAgent({.llm = scripted_llm(model),
                                 .tools = {make_tool("work", "", work)},
                                 .memory = memory,
                                 .name = std::move(name),
                                 .gate = through});
  }

  std::future<RunResult> start(const Runner& runner, const std::string& run_id = "") {
    const int before = started;
    auto run = runner.async_run(io.get_executor(), "q", RunSettings().run_id(run_id), asio::use_future);
    EXPECT_TRUE(comes_true([&] { return started > before; }));
    return run;
  }

  std::future<DrainReport> drain(Duration finish_time, Duration park_time) {
    auto report = asio::co_spawn(io, gate.drain(finish_time, park_time), asio::use_future);
    EXPECT_TRUE(comes_true([&] { return !gate.has_room(); }));
    return report;
  }

  // On one thread, so that the order to park has arrived before the tool is released.
  DrainReport drain_while_a_tool_runs(const Runner& runner, std::exception_ptr& error) {
    asio::io_context alone;
    runner.async_run(alone.get_executor(), "q", RunSettings().run_id("r"),
                     [&](std::exception_ptr thrown, const RunResult&) { error = thrown; });
    while (started == 0) alone.run_one();
    auto report = asio::co_spawn(alone, gate.drain(0ms, 1h), asio::use_future);
    for (int handlers = 0; handlers < 20; ++handlers) alone.run_one();
    released = true;
    alone.run();
    return report.get();
  }

  static ErrorCode code_of(std::future<RunResult>& run) {
    return thrown_by<RunError>([&] { run.get(); }).code();
  }

  Memory memory = make_in_memory_store();
  RunGate gate{3};
  std::atomic<int> started = 0;
  std::atomic<bool> released = false;
  asio::io_context io;
  asio::executor_work_guard<asio::io_context::executor_type> busy{io.get_executor()};
  std::array<std::jthread, 2> threads;
};

TEST_F(GateTest, RefusesPastItsBoundAndHasRoomAgainOnceARunEnds) {
  const RunGate narrow(2);
  auto first = start(agent(narrow));
  auto second = start(agent(narrow));
  const RunError refused = failure_of(agent(narrow).run("q", {.session_id = "s", .run_id = "r"}));
  EXPECT_EQ(refused.code(), ErrorCode::overloaded);
  EXPECT_TRUE(refused.details().retryable);
  EXPECT_THAT(refused.what(), HasSubstr("max_runs = 2"));
  EXPECT_THAT(wait(Runs(memory).list()), IsEmpty());
  released = true;
  first.get();
  second.get();
  EXPECT_EQ(narrow.in_flight(), 0);
  EXPECT_EQ(wait(Crew({agent(narrow)}, 1, nullptr, {.gate = RunGate(1)}).run("q")).output, "Done.");
  EXPECT_THROW(RunGate(0), Error);
}

TEST_F(GateTest, ADrainLetsRunsFinishAndAdmitsNoMore) {
  auto run = start(agent(gate));
  auto report = drain(1h, 1h);
  EXPECT_THAT(failure_of(agent(gate).run("q")).what(), HasSubstr("shutting down"));
  released = true;
  EXPECT_EQ(run.get().output, "Done.");
  EXPECT_EQ(report.get().ended, 1);
}

TEST_F(GateTest, ADurableRunParksBetweenCallsAndLosesNothing) {
  std::exception_ptr error;
  const Crew crew({agent({})}, 1, nullptr, {.memory = memory, .gate = gate});
  EXPECT_THAT(drain_while_a_tool_runs(crew, error).parked, ElementsAre("r"));
  EXPECT_EQ(thrown_by<RunError>([&] { std::rethrow_exception(error); }).code(), ErrorCode::parked);
  EXPECT_EQ(started, 1);
  EXPECT_EQ(wait(Runs(memory).get("r")).status, RunStatus::queued);

  const Streamed resumed =
      collect(Crew({agent({})}, 1, nullptr, {.memory = memory}).stream("", RunSettings().resume("r")));
  EXPECT_EQ(started, 2);
  for (const Observation& seen : resumed.all<Observation>()) EXPECT_FALSE(seen.error) << seen.text;
  EXPECT_THAT(resumed.all<Answer>(), SizeIs(1));
}

TEST_F(GateTest, WhatOutlastsBothTimesIsCancelledOrParkedWithItsOutcomeUnknown) {
  auto fleeting = start(agent(gate));
  auto durable = start(agent(gate), "r");
  const DrainReport report = drain(1ms, 1ms).get();
  EXPECT_EQ(report.cancelled, 1);
  EXPECT_THAT(report.parked, ElementsAre("r"));
  EXPECT_EQ(code_of(fleeting), ErrorCode::cancelled);
  EXPECT_EQ(code_of(durable), ErrorCode::parked);
  released = true;
  EXPECT_THAT(collect(agent({}).stream("", RunSettings().resume("r"))).all<Observation>().at(0).text,
              HasSubstr("unknown"));
}

TEST_F(GateTest, AWorkerTakesNoMoreThanItsGateHasRoomFor) {
  for (int i = 0; i < 5; ++i) wait(Runs(memory).submit("a", "q"));
  std::atomic<int> finished = 0;
  const auto count = [&](const LogKey&, const std::exception_ptr& error) { finished += error ? 100 : 1; };
  const Worker worker(AgentDirectory().add(agent(gate, "a")), {.on_outcome = count});
  asio::io_context alone;
  asio::co_spawn(alone, worker.run(), [](const std::exception_ptr&) {});
  while (started < 3) alone.run_one();
  EXPECT_EQ(gate.in_flight(), 3);
  released = true;
  while (finished < 5) alone.run_one();
  EXPECT_EQ(finished, 5);
}

}  // namespace
}  // namespace libagent::testing
