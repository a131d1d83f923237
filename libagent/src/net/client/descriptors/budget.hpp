#pragma once

#include "support/namespace.hpp"

#include <libagent/core/async.hpp>

#include <atomic>
#include <functional>
#include <memory>

// The process's budget of descriptors for client connections. A connection may be opened only if a reserve stays free
// for the host. The free descriptors are counted each time, since the host opens its own and may change its limit.
// Everything here is safe on any thread.
namespace libagent::detail {

/// How many permits one pool holds.
using PermitCount = std::shared_ptr<std::atomic<std::size_t>>;

/// The right to one descriptor. Destroy it after closing the descriptor, because that wakes a waiter.
class DescriptorPermit {
 public:
  DescriptorPermit() = default;
  DescriptorPermit(DescriptorPermit&&) noexcept = default;
  DescriptorPermit& operator=(DescriptorPermit&& other) noexcept;
  ~DescriptorPermit();

  /// Evicts idle connections if necessary. Returns an empty permit if that is not enough. With `has_priority`, it may
  /// use half of the reserve.
  static DescriptorPermit try_acquire(const PermitCount& pool_count, bool has_priority);
  /// Waits in FIFO order, except that a pool's first few connections have priority. Returns an empty permit as soon as
  /// `try_reuse`, which is called before each attempt, returns true. Cancellable.
  static asio::awaitable<DescriptorPermit> acquire(PermitCount pool_count, const std::function<bool()>& try_reuse);

  /// Until this is called, the descriptor is subtracted from the free ones.
  void mark_opened();
  explicit operator bool() const { return pool_count_ != nullptr; }

 private:
  PermitCount pool_count_;
  bool is_opened_ = false;
};

bool has_descriptor_waiters();
/// Half of the limit on descriptors.
std::size_t get_max_idle_descriptors();

// Call these two without holding a pool's mutex.

/// Evicts idle connections until the reserve is free.
void restore_descriptor_reserve();
/// Call it when a connection has become idle. It only reads two atomics unless descriptors are short.
void notify_connection_idle();

}  // namespace libagent::detail
