#pragma once

#include "support/namespace.hpp"

#include <libagent/core/async.hpp>

#include <cstdint>
#include <mutex>

namespace libagent::detail {

/// Lets any thread wake one waiting coroutine. A notification without a waiter is kept for the next wait.
///
/// The coroutine waits on a timer in its own frame, so its execution context owns it as it owns any other waiting
/// coroutine, and either may be destroyed first. A notification may come even during the context's destruction.
class AsyncEvent {
 public:
  enum class Cause : std::uint8_t { notified, deadline, cancelled };

  void notify();
  /// Discards a notification that no wait has consumed yet.
  void clear();

  boost::asio::awaitable<Cause> wait_nothrow(Clock::time_point deadline = Clock::time_point::max());

  /// Returns false if `deadline` passed first. Throws `operation_aborted` when cancelled.
  boost::asio::awaitable<bool> wait(Clock::time_point deadline = Clock::time_point::max());

 private:
  class Waiter;

  std::mutex mutex_;
  Waiter* waiter_ = nullptr;
  bool notified_ = false;
};

/// Throws what Asio throws for a cancelled operation.
[[noreturn]] void throw_cancelled();

}  // namespace libagent::detail
