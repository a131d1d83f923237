#include "unit/core/model_calls.hpp"

#include <boost/asio/use_future.hpp>

namespace libagent::testing {
namespace {

class ManualTime : public ::testing::Test {
 protected:
  void advance_time(Duration duration) { advance_and_poll(clock, io, duration); }

  template <class T>
  std::future<T> start_work(asio::awaitable<T> work) {
    auto result = asio::co_spawn(io, std::move(work), asio::use_future);
    advance_time(0s);
    return result;
  }

  static bool is_ready(const auto& future) { return future.wait_for(0s) == std::future_status::ready; }

  ManualClock clock;
  asio::io_context io;
};

TEST_F(ManualTime, ASleepEndsExactlyAtItsDeadline) {
  const auto start_time = get_current_time();
  const auto sleep = start_work(sleep_for(24h));
  advance_time(24h - 1ms);
  EXPECT_FALSE(is_ready(sleep));
  advance_time(1ms);
  EXPECT_TRUE(is_ready(sleep));
  EXPECT_EQ(get_current_time(), start_time + 24h);
}

TEST_F(ManualTime, AdvancingWakesAContextThatRunsOnAnotherThread) {
  const auto sleep = start_work(sleep_for(24h));
  const std::jthread thread([this] { io.run(); });
  clock.advance_time(24h);
  EXPECT_EQ(sleep.wait_for(20s), std::future_status::ready);
  io.stop();
}

TEST_F(ManualTime, RejectsASecondClockAndAnInvalidDuration) {
  EXPECT_THAT(config_error_of([] { const ManualClock second; }), HasSubstr("already exists"));
  EXPECT_THAT(config_error_of([&] { clock.advance_time(-1ms); }), HasSubstr("duration"));
  EXPECT_THAT(config_error_of([&] { clock.advance_time(Duration::max()); }), HasSubstr("duration"));
}

TEST(ManualClockLifetime, RealTimeResumesAfterDestruction) {
  ManualClock().advance_time(24h);
  const auto before = Clock::now();
  const auto time = get_current_time();
  EXPECT_LE(before, time);
  EXPECT_LE(time, Clock::now());
}

TEST_F(ManualTime, RetriesFollowTheDefaultBackoff) {
  const auto model = scripted_llm(fail_with(ErrorCode::overloaded, 503));
  const PendingCall call(io, with_retry(model));
  std::size_t attempt_count = 1;
  for (const Duration backoff : {500ms, 1000ms}) {
    advance_time(backoff * 3 / 4 - 1ms);
    EXPECT_THAT(model->requests(), SizeIs(attempt_count));
    advance_time(backoff / 4 + 1ms);
    EXPECT_THAT(model->requests(), SizeIs(++attempt_count));
  }
  EXPECT_EQ(call.failure().code(), ErrorCode::overloaded);
}

TEST_F(ManualTime, ACircuitClosesAfterItsCooldown) {
  const auto first = scripted_llm(fail_with(ErrorCode::overloaded, 503), say("first"));
  const LLM llm = with_fallback({first, scripted_llm(say("second"))}, {.failure_threshold = 1});
  EXPECT_EQ(wait(llm.complete("Hi")).text(), "second");
  advance_time(30s - 1ms);
  EXPECT_EQ(wait(llm.complete("Hi")).text(), "second");
  advance_time(1ms);
  EXPECT_EQ(wait(llm.complete("Hi")).text(), "first");
}

TEST_F(ManualTime, ARunFailsAtItsTimeout) {
  const FunctionCallingAgent agent({.llm = scripted_llm(never()), .limits = {.timeout = 1h}});
  auto run = start_work(agent.run("Hi"));
  advance_time(1h - 1ms);
  EXPECT_FALSE(is_ready(run));
  advance_time(1ms);
  ASSERT_TRUE(is_ready(run));
  EXPECT_EQ(thrown_by<RunError>([&] { run.get(); }).code(), ErrorCode::deadline_exceeded);
}

TEST_F(ManualTime, ALeaseExpiresUnlessItsRunRenewsIt) {
  const Memory memory = make_in_memory_store();
  const Lease other{"other", 1min};
  const LogKey abandoned{"", LogKind::run, "abandoned"};
  ASSERT_TRUE(wait(memory->claim(abandoned, {"crashed", 15s})));
  const FunctionCallingAgent agent({.llm = scripted_llm(never()), .memory = memory});
  start_work(agent.run("Hi", {.run_id = "active"}));
  for (int second = 0; second < 15; ++second) {
    EXPECT_FALSE(wait(memory->claim(abandoned, other)));
    advance_time(1s);
  }
  EXPECT_TRUE(wait(memory->claim(abandoned, other)));
  for (int second = 0; second < 60; ++second) advance_time(1s);
  const LogKey active{"", LogKind::run, "active"};
  EXPECT_FALSE(wait(memory->claim(active, other)));
  clock.advance_time(15s);  // Without polling, so the run cannot renew.
  EXPECT_TRUE(wait(memory->claim(active, other)));
}

}  // namespace
}  // namespace libagent::testing
