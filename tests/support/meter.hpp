#pragma once

#include <libagent/core/reply.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace libagent::testing {

/// One limit as a provider enforces it, on a clock of seconds that the caller supplies.
struct Meter {
  enum class Kind : std::uint8_t { bucket, window };

  Kind kind = Kind::bucket;
  double per_second = 0;
  double period = 1;  ///< The window's length, or how many seconds' worth the bucket holds.
  double used = 0;
  double checked_at = 0;

  double capacity() const { return per_second * period; }

  bool take(double cost, double now) {
    if (kind == Kind::bucket) used = std::max(0.0, used - (now - checked_at) * per_second);
    if (kind == Kind::window && std::floor(now / period) > std::floor(checked_at / period)) used = 0;
    checked_at = now;
    const bool fits = used + cost <= capacity();
    if (fits) used += cost;
    return fits;
  }

  /// Seconds from the latest `take` until `cost` fits.
  double wait_for(double cost) const {
    return kind == Kind::bucket ? (used + cost - capacity()) / per_second : period - std::fmod(checked_at, period);
  }

  /// With the limit stated for `stated_period` seconds.
  Quota quota(double stated_period) const {
    return {per_second * stated_period, std::floor(capacity() - used),
            Duration(std::llround(std::ceil(1000 * wait_for(capacity()))))};
  }
};

}  // namespace libagent::testing
