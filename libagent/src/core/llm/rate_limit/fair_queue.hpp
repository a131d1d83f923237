#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <string>

namespace libagent::detail {

/// FIFO within a tenant; between tenants, equal weight over time (self-clocked fair queueing).
/// Each operation is logarithmic in the number of waiting tenants, and nothing is kept of the others.
class FairQueue {
  struct TenantQueue;

 public:
  /// The base of what is queued. It must not move while it is queued.
  class Entry {
   public:
    bool is_queued() const { return tenant_queue_ != nullptr; }

   private:
    friend FairQueue;
    TenantQueue* tenant_queue_ = nullptr;
    std::list<Entry*>::iterator iterator_;
    double weight_ = 0;
  };

  std::size_t size() const { return size_; }
  /// Returns the next entry, or null if the queue is empty.
  Entry* front() const { return schedule_.empty() ? nullptr : schedule_.begin()->second->entries.front(); }
  /// The latest entry of the tenant with the most; on a tie, of the one that grew last. The queue must not be empty.
  Entry& get_eviction_candidate() const { return *by_length_.rbegin()->second->entries.back(); }

  void push(Entry& entry, const std::string& tenant, double weight);
  /// Removes `front()`, and charges its tenant.
  void pop();
  /// Removes an entry without charging its tenant.
  void erase(Entry& entry);

 private:
  using Schedule = std::multimap<double, TenantQueue*>;
  using Lengths = std::multimap<std::size_t, TenantQueue*>;

  struct TenantQueue {
    const std::string* tenant = nullptr;
    std::list<Entry*> entries;
    Schedule::iterator schedule_iterator;
    Lengths::iterator length;
  };

  std::map<std::string, TenantQueue> tenant_queues_;
  Schedule schedule_;
  Lengths by_length_;
  double virtual_time_ = 0;
  std::size_t size_ = 0;
};

}  // namespace libagent::detail
