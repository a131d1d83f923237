#include "agent/control/session_ticket.hpp"

#include "agent/durable/stored_logs.hpp"

namespace libagent::detail {

std::shared_ptr<SessionTicket::Registry> SessionTicket::get_registry() {
  static const auto registry = std::make_shared<Registry>();
  return registry;
}

SessionTicket::SessionTicket(const BaseMemory& memory, std::string tenant, std::string session_id) {
  const std::scoped_lock lock(registry_->mutex);
  queue_ = registry_->queues.try_emplace({&memory, {std::move(tenant), LogKind::session, std::move(session_id)}}).first;
  position_ = queue_->second.insert(queue_->second.end(), this);
}

SessionTicket::~SessionTicket() {
  const std::scoped_lock lock(registry_->mutex);
  queue_->second.erase(position_);
  if (queue_->second.empty()) {
    registry_->queues.erase(queue_);
  } else {
    queue_->second.front()->became_first_.notify();
  }
}

bool SessionTicket::is_first() {
  const std::scoped_lock lock(registry_->mutex);
  return position_ == queue_->second.begin();
}

asio::awaitable<void> SessionTicket::wait_until_first(Duration timeout) {
  const auto deadline = deadline_after(timeout);
  while (!is_first()) {
    if (get_current_time() >= deadline) throw_lock_timeout(queue_->first.second);
    co_await became_first_.wait(deadline);
  }
}

}  // namespace libagent::detail
