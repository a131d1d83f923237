#pragma once

#include <libagent/core/async.hpp>

#include <algorithm>

namespace libagent::detail {

// In this directory only `RateLimitQueue` reads a clock or takes a lock, so that tests can simulate time.

inline double to_seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

/// At most a year either way, so that no rate or header can overflow a time.
inline Clock::duration from_seconds(double seconds) {
  constexpr double year = 365 * 86400.0;
  return std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(std::clamp(seconds, -year, year)));
}

/// Spaces requests: the cost of each delays the next, so a request of any size is admitted.
class LeakyBucket {
 public:
  explicit LeakyBucket(Duration burst) : burst_(from_seconds(std::chrono::duration<double>(burst).count())) {}

  Clock::time_point get_ready_time() const { return ready_time_; }

  void consume(double seconds, Clock::time_point now) {
    const auto start = std::max(ready_time_, now - burst_);
    ready_time_ = now + from_seconds(to_seconds(start - now) + seconds);
  }

 private:
  Clock::duration burst_;
  Clock::time_point ready_time_ = Clock::time_point::min();
};

}  // namespace libagent::detail
