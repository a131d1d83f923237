#include "support/async/strand.hpp"
#include "support/async/timer.hpp"

#include <boost/asio/use_awaitable.hpp>

namespace libagent {

Clock::time_point get_current_time() {
  const auto time = manual_time.load(std::memory_order_relaxed);
  return time == no_manual_time ? Clock::now() : time;
}

Clock::time_point deadline_after(Duration delay) {
  const auto now = get_current_time();
  const auto max_delay = std::chrono::floor<Duration>(Clock::time_point::max() - now);
  return delay < max_delay ? now + delay : Clock::time_point::max();
}

asio::awaitable<void> sleep_for(Duration delay) {
  Timer timer(get_io_executor(co_await asio::this_coro::executor), deadline_after(delay));
  co_await timer.async_wait(asio::use_awaitable);
}

}  // namespace libagent
