#include "net/client/descriptors/budget.hpp"

#include "net/client/descriptors/eviction.hpp"
#include "net/client/descriptors/free_descriptors.hpp"
#include "support/async/async_event.hpp"

#include <algorithm>
#include <list>
#include <optional>

namespace libagent::detail {
namespace {

constexpr std::size_t max_reserved_descriptors = 256;
// So that a tool's request or a fallback does not wait for the streams of another server to end.
constexpr std::size_t priority_permits_per_pool = 4;
// Nothing reports that the host has closed descriptors or raised its limit, or that a notified waiter is not running.
constexpr Duration descriptor_poll_interval{200};

class DescriptorWaiter;

struct DescriptorBudget {
  // Where the host leaves few descriptors, connections take half of them, so that requests always make progress.
  bool has_reserve(std::size_t extra_count, bool has_priority) {
    const std::size_t current_limit = limit = get_descriptor_limit();
    const std::size_t reserve = std::min({current_limit / 8, max_reserved_descriptors, permit_count.load()});
    const bool is_enough = has_free_descriptors((has_priority ? reserve / 2 : reserve) + extra_count, current_limit);
    if (!is_enough) is_short = true;
    return is_enough;
  }

  void notify_waiter();

  std::mutex acquire_mutex;
  std::atomic<std::size_t> permit_count = 0;
  std::atomic<std::size_t> unopened_count = 0;
  std::atomic<std::size_t> limit = get_descriptor_limit();
  std::atomic<bool> is_short = false;

  std::mutex waiter_mutex;
  std::list<DescriptorWaiter*> waiters;
  std::atomic<std::size_t> waiter_count = 0;
};

DescriptorBudget& get_descriptor_budget() {
  static auto* const budget = new DescriptorBudget();  // Never destroyed, since a static context may outlive it.
  return *budget;
}

// Keeps its position in the queue until it is destroyed, and then lets the next waiter try.
class DescriptorWaiter {
 public:
  explicit DescriptorWaiter(DescriptorBudget& budget) : budget_(budget) {
    const std::scoped_lock lock(budget_.waiter_mutex);
    // A descriptor may have been released since the caller's attempt.
    if (std::ranges::all_of(budget_.waiters, &DescriptorWaiter::is_notified_)) try_notify();
    position_ = budget_.waiters.insert(budget_.waiters.end(), this);
    ++budget_.waiter_count;
  }
  DescriptorWaiter(const DescriptorWaiter&) = delete;
  DescriptorWaiter& operator=(const DescriptorWaiter&) = delete;

  ~DescriptorWaiter() {
    std::unique_lock lock(budget_.waiter_mutex);
    budget_.waiters.erase(position_);
    --budget_.waiter_count;
    lock.unlock();
    budget_.notify_waiter();
  }

  asio::awaitable<void> wait() {
    co_await event_.wait(deadline_after(descriptor_poll_interval));
    const std::scoped_lock lock(budget_.waiter_mutex);
    is_notified_ = false;
  }

  /// Needs `waiter_mutex`. Returns false if a notification is already pending.
  bool try_notify() {
    if (std::exchange(is_notified_, true)) return false;
    event_.notify();
    return true;
  }

 private:
  DescriptorBudget& budget_;
  std::list<DescriptorWaiter*>::iterator position_;
  AsyncEvent event_;
  bool is_notified_ = false;
};

void DescriptorBudget::notify_waiter() {
  if (waiter_count == 0) return;
  const std::scoped_lock lock(waiter_mutex);
  for (DescriptorWaiter* const waiter : waiters) {
    if (waiter->try_notify()) return;
  }
}

}  // namespace

DescriptorPermit& DescriptorPermit::operator=(DescriptorPermit&& other) noexcept {
  DescriptorPermit previous(std::move(other));
  std::swap(pool_count_, previous.pool_count_);
  std::swap(is_opened_, previous.is_opened_);
  return *this;
}

DescriptorPermit::~DescriptorPermit() {
  if (!pool_count_) return;
  mark_opened();
  --*pool_count_;
  DescriptorBudget& budget = get_descriptor_budget();
  --budget.permit_count;
  budget.notify_waiter();
}

void DescriptorPermit::mark_opened() {
  if (pool_count_ && !std::exchange(is_opened_, true)) --get_descriptor_budget().unopened_count;
}

DescriptorPermit DescriptorPermit::try_acquire(const PermitCount& pool_count, bool has_priority) {
  DescriptorBudget& budget = get_descriptor_budget();
  DescriptorPermit permit;
  const auto try_grant = [&](bool may_use_reserve) {
    const std::scoped_lock lock(budget.acquire_mutex);
    if (!budget.has_reserve(budget.unopened_count + 1, may_use_reserve)) return false;
    ++budget.permit_count;
    ++budget.unopened_count;
    ++*pool_count;
    permit.pool_count_ = pool_count;
    return true;
  };
  while (!try_grant(false) && evict_idle_connection()) {
  }
  if (!permit && has_priority) try_grant(true);
  return permit;
}

asio::awaitable<DescriptorPermit> DescriptorPermit::acquire(PermitCount pool_count,
                                                            const std::function<bool()>& try_reuse) {
  std::optional<DescriptorWaiter> waiter;
  for (;;) {
    const bool has_priority = *pool_count < priority_permits_per_pool;
    if (waiter || has_priority || !has_descriptor_waiters()) {
      if (try_reuse()) co_return DescriptorPermit();
      DescriptorPermit permit = try_acquire(pool_count, has_priority);
      if (permit) co_return permit;
    }
    DescriptorWaiter& queued = waiter ? *waiter : waiter.emplace(get_descriptor_budget());
    co_await queued.wait();
  }
}

bool has_descriptor_waiters() { return get_descriptor_budget().waiter_count > 0; }

std::size_t get_max_idle_descriptors() { return get_descriptor_budget().limit / 2; }

void restore_descriptor_reserve() {
  DescriptorBudget& budget = get_descriptor_budget();
  while (!budget.has_reserve(0, false)) {
    if (!evict_idle_connection()) return;
  }
  budget.is_short = false;
}

void notify_connection_idle() {
  DescriptorBudget& budget = get_descriptor_budget();
  if (!budget.is_short && budget.waiter_count == 0) return;
  restore_descriptor_reserve();
  budget.notify_waiter();
}

}  // namespace libagent::detail
