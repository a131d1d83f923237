#include "support/store/signal_hub.hpp"

namespace libagent::detail {

Subscription SignalHub::subscribe(std::string topic, SignalHandler handler) {
  std::unique_lock lock(state_->mutex);
  const auto now = Clock::now();
  if (state_->subscribers.empty()) state_->active_since = now;
  const auto subscriber = state_->subscribers.emplace(std::move(topic), Subscriber{std::move(handler), now});
  lock.unlock();
  const auto unsubscribe = [state = state_, subscriber](void* /*unused*/) {
    decltype(state->subscribers)::node_type removed;  // The handler's captures are destroyed outside the lock.
    const std::scoped_lock removal_lock(state->mutex);
    removed = state->subscribers.extract(subscriber);
  };
  return {static_cast<void*>(state_.get()), unsubscribe};
}

void SignalHub::deliver(std::string_view topic, std::string_view payload, Clock::time_point publish_time) {
  const std::scoped_lock lock(state_->mutex);
  for (auto [next, end] = state_->subscribers.equal_range(topic); next != end; ++next) {
    if (next->second.subscribe_time <= publish_time) next->second.handler(payload);
  }
}

std::optional<Clock::time_point> SignalHub::get_active_since() const {
  const std::scoped_lock lock(state_->mutex);
  if (state_->subscribers.empty()) return std::nullopt;
  return state_->active_since;
}

}  // namespace libagent::detail
