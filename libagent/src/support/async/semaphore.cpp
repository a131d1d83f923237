#include "support/async/semaphore.hpp"

#include "support/async/async_event.hpp"

namespace libagent::detail {

// A permit that is granted to a waiter that has just been cancelled is released by the destructor.
class AsyncSemaphore::Waiter {
 public:
  explicit Waiter(AsyncSemaphore& semaphore) : semaphore_(semaphore) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  ~Waiter() {
    const std::scoped_lock lock(semaphore_.mutex_);
    if (queued_) semaphore_.waiters_.erase(iterator_);
  }

  /// Returns true if the caller has to wait.
  bool acquire_or_enqueue() {
    const std::scoped_lock lock(semaphore_.mutex_);
    if (semaphore_.available_permits_ > 0) {
      grant_permit();
      return false;
    }
    iterator_ = semaphore_.waiters_.insert(semaphore_.waiters_.end(), this);
    queued_ = true;
    return true;
  }

  void grant_permit() {
    --semaphore_.available_permits_;
    queued_ = false;
    permit.reset(&semaphore_);
    event.notify();
  }

  AsyncEvent event;
  Permit permit;

 private:
  AsyncSemaphore& semaphore_;
  std::list<Waiter*>::iterator iterator_;
  bool queued_ = false;
};

boost::asio::awaitable<AsyncSemaphore::Permit> AsyncSemaphore::acquire() {
  Waiter waiter(*this);
  if (waiter.acquire_or_enqueue()) co_await waiter.event.wait();
  co_return std::move(waiter.permit);
}

AsyncSemaphore::Permit AsyncSemaphore::try_acquire() {
  const std::scoped_lock lock(mutex_);
  if (available_permits_ <= 0) return nullptr;
  --available_permits_;
  return Permit(this);
}

void AsyncSemaphore::admit_all() {
  const std::scoped_lock lock(mutex_);
  while (!waiters_.empty()) admit_first();
}

void AsyncSemaphore::release() {
  const std::scoped_lock lock(mutex_);
  if (++available_permits_ > 0 && !waiters_.empty()) admit_first();
}

void AsyncSemaphore::admit_first() {
  Waiter* const first = waiters_.front();
  waiters_.pop_front();
  first->grant_permit();
}

}  // namespace libagent::detail
