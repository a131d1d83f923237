#pragma once

// Boost 1.81's awaitable.hpp uses std::exchange without including its header.
#include <utility>
// Keeps the include above first.
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>

#include <chrono>

namespace libagent {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::milliseconds;

/// The time by which the library's deadlines and timers run: `Clock::now()`, unless a `testing::ManualClock` exists.
Clock::time_point get_current_time();

/// `delay` from now. A delay too long to represent, such as `Duration::max()`, means never.
Clock::time_point deadline_after(Duration delay);

/// Waits without holding the thread. Cancellable.
boost::asio::awaitable<void> sleep_for(Duration delay);

}  // namespace libagent
