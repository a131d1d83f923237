#include "support/async/cancellable_task.hpp"

#include "unit/core/model_calls.hpp"

namespace libagent::testing {
namespace {

class TaskLifecycle : public ::testing::Test {
 protected:
  void start_task(asio::awaitable<void> work, Clock::time_point deadline = Clock::time_point::max()) {
    // The capture is move-only, as a completion handler may be.
    task->start(
        std::move(work), signal.slot(),
        [this, count = std::make_unique<int>(1)](std::exception_ptr thrown) {
          completion_count += *count;
          error = std::move(thrown);
        },
        deadline);
  }

  void advance_time(Duration duration) { advance_and_poll(clock, io, duration); }

  void expect_aborted() {
    ASSERT_EQ(completion_count, 1);
    ASSERT_TRUE(error);
    EXPECT_EQ(thrown_by<boost::system::system_error>([&] { std::rethrow_exception(error); }).code(),
              asio::error::operation_aborted);
  }

  ManualClock clock;
  Hangs hangs;
  asio::cancellation_signal signal;
  int completion_count = 0;
  std::exception_ptr error;
  asio::io_context io;
  std::shared_ptr<CancellableTask> task = std::make_shared<CancellableTask>(io.get_executor());
};

TEST_F(TaskLifecycle, StartsAsynchronouslyAndIsCancelledFromAnotherThread) {
  start_task(hangs.hang());
  EXPECT_EQ(hangs.started, 0);
  advance_time(0s);
  EXPECT_EQ(hangs.started, 1);
  std::jthread([&] { task->cancel(); }).join();
  EXPECT_TRUE(task->is_cancelled());
  advance_time(0s);
  expect_aborted();
  EXPECT_FALSE(task->is_expired());
}

TEST_F(TaskLifecycle, ACancellationBeforeTheStartIsNotLost) {
  task->cancel();
  advance_time(0s);
  start_task(hangs.hang());
  advance_time(0s);
  expect_aborted();
}

TEST_F(TaskLifecycle, OnlyTerminalCancellationOfTheSlotCancels) {
  start_task(hangs.hang());
  signal.emit(asio::cancellation_type::partial | asio::cancellation_type::total);
  advance_time(0s);
  EXPECT_EQ(completion_count, 0);
  signal.emit(asio::cancellation_type::terminal);
  advance_time(0s);
  expect_aborted();
}

TEST_F(TaskLifecycle, ADeadlineCanBePostponedAndBroughtForward) {
  start_task(hangs.hang(), deadline_after(1h));
  advance_time(0s);
  task->set_deadline(deadline_after(3h));
  advance_time(1h);
  EXPECT_EQ(completion_count, 0);
  task->set_deadline(deadline_after(1min));
  advance_time(1min);
  expect_aborted();
  EXPECT_TRUE(task->is_expired());
}

TEST_F(TaskLifecycle, AFinishedTaskLeavesNoTimerAndIgnoresCancellation) {
  start_task(sleep_for(1s), deadline_after(1h));
  advance_time(0s);
  advance_time(1s);
  EXPECT_TRUE(task->is_finished());
  EXPECT_TRUE(io.stopped()) << "the context has no more work";
  task->cancel();
  advance_time(1h);
  EXPECT_EQ(completion_count, 1);
  EXPECT_FALSE(error);
  EXPECT_FALSE(task->is_expired());
}

TEST_F(TaskLifecycle, RunWithDeadlineDistinguishesSuccessTimeoutAndFailure) {
  std::vector<std::string> outcomes;
  const auto record_outcome = [&](const std::exception_ptr& thrown, bool finished) {
    const char* const result = finished ? "success" : "timeout";
    outcomes.emplace_back(thrown ? "failure" : result);
  };
  const auto throw_error = []() -> asio::awaitable<void> {
    co_await sleep_for(1s);
    throw std::runtime_error("failure");
  };
  asio::co_spawn(io, run_with_deadline(deadline_after(3s), hangs.hang()), record_outcome);
  asio::co_spawn(io, run_with_deadline(deadline_after(3s), sleep_for(2s)), record_outcome);
  asio::co_spawn(io, run_with_deadline(deadline_after(3s), throw_error()), record_outcome);
  for (const Duration duration : {0s, 1s, 1s, 1s}) advance_time(duration);
  EXPECT_THAT(outcomes, ElementsAre("failure", "success", "timeout"));
}

TEST(TaskOwnership, DestroyingTheContextFreesARunningTaskWithoutCallingItsHandler) {
  std::weak_ptr<CancellableTask> weak_task;
  {
    asio::io_context io;
    const auto task = std::make_shared<CancellableTask>(io.get_executor());
    weak_task = task;
    task->start(sleep_for(Duration::max()), {}, [](const std::exception_ptr&) { ADD_FAILURE() << "it completed"; });
    io.poll();
  }
  EXPECT_TRUE(weak_task.expired());
}

}  // namespace
}  // namespace libagent::testing
