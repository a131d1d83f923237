#include "core/llm/rate_limit/fair_queue.hpp"

#include <utility>

namespace libagent::detail {

void FairQueue::push(Entry& entry, const std::string& tenant, double weight) {
  const auto [found, added] = tenant_queues_.try_emplace(tenant);
  TenantQueue& tenant_queue = found->second;
  if (added) {
    tenant_queue.tenant = &found->first;
    tenant_queue.schedule_iterator = schedule_.emplace(virtual_time_ + weight, &tenant_queue);
  } else {
    by_length_.erase(tenant_queue.length);
  }
  entry.tenant_queue_ = &tenant_queue;
  entry.weight_ = weight;
  entry.iterator_ = tenant_queue.entries.insert(tenant_queue.entries.end(), &entry);
  tenant_queue.length = by_length_.emplace(tenant_queue.entries.size(), &tenant_queue);
  ++size_;
}

void FairQueue::pop() {
  TenantQueue& tenant_queue = *schedule_.begin()->second;
  virtual_time_ = tenant_queue.schedule_iterator->first;
  if (tenant_queue.entries.size() > 1) {
    auto node = schedule_.extract(tenant_queue.schedule_iterator);
    node.key() += (*std::next(tenant_queue.entries.begin()))->weight_;
    tenant_queue.schedule_iterator = schedule_.insert(std::move(node));
  }
  erase(*tenant_queue.entries.front());
}

void FairQueue::erase(Entry& entry) {
  TenantQueue& tenant_queue = *std::exchange(entry.tenant_queue_, nullptr);
  tenant_queue.entries.erase(entry.iterator_);
  --size_;
  auto node = by_length_.extract(tenant_queue.length);
  if (tenant_queue.entries.empty()) {
    schedule_.erase(tenant_queue.schedule_iterator);
    tenant_queues_.erase(tenant_queues_.find(*tenant_queue.tenant));
  } else {
    node.key() = tenant_queue.entries.size();
    tenant_queue.length = by_length_.insert(std::move(node));
  }
}

}  // namespace libagent::detail
