#pragma once

#include <libagent/core/async.hpp>

namespace libagent::testing {

/// Stops `get_current_time()` for the whole process while it exists, and with it the library's timers and deadlines.
/// Construct it before the objects under test. The constructor throws `Error` with `invalid_config` if another exists.
class ManualClock {
 public:
  ManualClock();
  ManualClock(const ManualClock&) = delete;
  ManualClock& operator=(const ManualClock&) = delete;
  ~ManualClock();

  /// The timers that become due fire when their execution context next runs or polls. Safe on any thread.
  void advance_time(Duration duration);
};

}  // namespace libagent::testing
