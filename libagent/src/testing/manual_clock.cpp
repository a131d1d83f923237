#include "support/async/timer.hpp"

#include <libagent/core/error.hpp>
#include <libagent/testing/manual_clock.hpp>

namespace libagent::testing {

ManualClock::ManualClock() {
  auto expected = no_manual_time;
  if (!manual_time.compare_exchange_strong(expected, Clock::now())) {
    throw Error(ErrorCode::invalid_config, "ManualClock: another ManualClock already exists in this process");
  }
}

ManualClock::~ManualClock() { manual_time = no_manual_time; }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): valid only while the clock exists
void ManualClock::advance_time(Duration duration) {
  auto time = manual_time.load();
  if (duration < Duration::zero() || deadline_after(duration) == Clock::time_point::max()) {
    throw Error(ErrorCode::invalid_config, "ManualClock::advance_time: duration must be finite and >= 0");
  }
  while (!manual_time.compare_exchange_weak(time, time + duration)) {
  }
}

}  // namespace libagent::testing
