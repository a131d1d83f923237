#include "support/async/semaphore.hpp"

#include "support/fixtures.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/thread_pool.hpp>

namespace libagent::testing {
namespace {

class SemaphoreWaiters : public ::testing::Test {
 protected:
  // Queues three waiters behind the only permit.
  void SetUp() override {
    for (std::size_t i = 0; i < signals.size(); ++i) {
      const auto on_done = [this, i](const std::exception_ptr& error, AsyncSemaphore::Permit permit) {
        (error ? cancelled : admitted).push_back(i);
        permits.at(i) = std::move(permit);
      };
      asio::co_spawn(io, semaphore.acquire(), asio::bind_cancellation_slot(signals.at(i).slot(), on_done));
    }
    io.poll();
  }

  AsyncSemaphore semaphore{1};
  AsyncSemaphore::Permit first_permit = semaphore.try_acquire();
  std::array<AsyncSemaphore::Permit, 3> permits;
  std::array<asio::cancellation_signal, 3> signals;
  std::vector<std::size_t> admitted;
  std::vector<std::size_t> cancelled;
  asio::io_context io;
};

TEST_F(SemaphoreWaiters, AreAdmittedOneAtATimeInFifoOrder) {
  EXPECT_THAT(admitted, IsEmpty());
  first_permit.reset();
  EXPECT_FALSE(semaphore.try_acquire()) << "a new caller must not overtake a waiter";
  io.poll();
  EXPECT_THAT(admitted, ElementsAre(0));
  permits[0].reset();
  io.poll();
  EXPECT_THAT(admitted, ElementsAre(0, 1));
}

TEST_F(SemaphoreWaiters, ACancelledWaiterLeavesTheQueue) {
  signals[0].emit(asio::cancellation_type::terminal);
  io.poll();
  EXPECT_THAT(cancelled, ElementsAre(0));
  EXPECT_THAT(admitted, IsEmpty());
  first_permit.reset();
  io.poll();
  EXPECT_THAT(admitted, ElementsAre(1));
}

TEST_F(SemaphoreWaiters, APermitGrantedToACancelledWaiterGoesToTheNext) {
  signals[0].emit(asio::cancellation_type::terminal);
  first_permit.reset();
  io.poll();
  EXPECT_THAT(cancelled, ElementsAre(0));
  EXPECT_THAT(admitted, ElementsAre(1));
}

TEST_F(SemaphoreWaiters, AdmitAllExceedsTheLimitOnlyUntilThosePermitsAreReleased) {
  semaphore.admit_all();
  io.poll();
  EXPECT_THAT(admitted, ElementsAre(0, 1, 2));
  permits = {};
  EXPECT_FALSE(semaphore.try_acquire());
  first_permit.reset();
  const auto permit = semaphore.try_acquire();
  EXPECT_TRUE(permit);
  EXPECT_FALSE(semaphore.try_acquire());
}

TEST(Semaphore, AWaiterDestroyedWithItsContextConsumesNoPermit) {
  AsyncSemaphore semaphore(0);
  {
    asio::io_context io;
    asio::co_spawn(io, semaphore.acquire(), asio::detached);
    io.poll();
  }
  semaphore.release();
  EXPECT_TRUE(semaphore.try_acquire());
}

TEST(Semaphore, EnforcesItsLimitAcrossThreads) {
  AsyncSemaphore semaphore(3);
  std::atomic<int> holder_count = 0;
  std::atomic<int> finished_count = 0;
  const auto hold_permit = [&]() -> asio::awaitable<void> {
    const auto permit = co_await semaphore.acquire();
    EXPECT_LE(++holder_count, 3);
    co_await asio::post(asio::use_awaitable);
    --holder_count;
    ++finished_count;
  };
  asio::thread_pool pool(4);
  for (int i = 0; i < 500; ++i)
    asio::co_spawn(asio::any_io_executor(pool.get_executor()), hold_permit(), asio::detached);
  pool.join();
  EXPECT_EQ(finished_count, 500);
}

}  // namespace
}  // namespace libagent::testing
