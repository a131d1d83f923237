#pragma once

#include "support/namespace.hpp"

#include <libagent/core/async.hpp>

#include <boost/asio/basic_waitable_timer.hpp>

#include <atomic>

namespace libagent::detail {

inline constexpr auto no_manual_time = Clock::time_point::min();
/// Written only by `testing::ManualClock`.
inline std::atomic<Clock::time_point> manual_time = no_manual_time;

/// Asio's clock and wait traits for `get_current_time`.
struct TimerClock : Clock {
  static time_point now() { return get_current_time(); }

  /// Manual time can advance at any moment, so the reactor then polls for every timer that can ever expire.
  static duration to_wait_duration(duration remaining) {
    const bool is_manual = manual_time.load(std::memory_order_relaxed) != no_manual_time;
    return is_manual && remaining < std::chrono::years(100) ? duration::zero() : remaining;
  }
};

using Timer = boost::asio::basic_waitable_timer<TimerClock, TimerClock>;

}  // namespace libagent::detail
