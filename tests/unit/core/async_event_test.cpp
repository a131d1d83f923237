#include "support/async/async_event.hpp"

#include "support/fixtures.hpp"

#include <boost/asio/post.hpp>

#include <thread>

namespace libagent::testing {
namespace {

// The atomics are relaxed, so that they give ThreadSanitizer no ordering that the code under test lacks.
TEST(AsyncEvent, MayBeNotifiedWhileItsWaitersContextIsBeingDestroyed) {
  AsyncEvent event;
  std::atomic<bool> destroying = false;
  std::atomic<bool> notified = false;
  const std::jthread other([&] {
    while (!destroying.load(std::memory_order_relaxed)) std::this_thread::yield();
    event.notify();
    notified.store(true, std::memory_order_relaxed);
  });
  {
    asio::io_context context;
    asio::co_spawn(context, event.wait(), [](const std::exception_ptr&, bool) { ADD_FAILURE() << "it was resumed"; });
    context.poll();
    // A queued handler is freed after the timers have been collected, and before the sleeping coroutine.
    const auto hold_up = [&](std::nullptr_t) {
      destroying.store(true, std::memory_order_relaxed);
      while (!notified.load(std::memory_order_relaxed)) std::this_thread::yield();
    };
    asio::post(context, [held = std::shared_ptr<void>(nullptr, hold_up)] {});
  }
  EXPECT_TRUE(wait(event.wait(Clock::now()))) << "the notification is kept for the next wait";
}

}  // namespace
}  // namespace libagent::testing
