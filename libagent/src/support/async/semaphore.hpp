#pragma once

#include "support/namespace.hpp"

#include <libagent/core/async.hpp>

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>

namespace libagent::detail {

/// A counting semaphore for coroutines on any threads. Waiters are admitted in FIFO order.
class AsyncSemaphore {
  struct Release {
    void operator()(AsyncSemaphore* semaphore) const { semaphore->release(); }
  };

 public:
  /// Releases the permit when destroyed. The semaphore must outlive it.
  using Permit = std::unique_ptr<AsyncSemaphore, Release>;

  explicit AsyncSemaphore(std::size_t permits) : available_permits_(static_cast<std::ptrdiff_t>(permits)) {}

  /// Cancellable.
  boost::asio::awaitable<Permit> acquire();
  /// Returns null if no permit is available.
  Permit try_acquire();
  /// Grants a permit to every current waiter, which temporarily exceeds the limit.
  void admit_all();
  /// Adds a permit. A `Permit` does this itself.
  void release();

 private:
  class Waiter;

  void admit_first();

  std::mutex mutex_;
  std::ptrdiff_t available_permits_;
  std::list<Waiter*> waiters_;
};

}  // namespace libagent::detail
