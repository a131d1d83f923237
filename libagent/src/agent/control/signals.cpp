#include "agent/control/signals.hpp"

#include <charconv>

namespace libagent::detail {

std::size_t parse_signal_number(std::string_view text) {
  std::size_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

SignalQueue::SignalQueue(Memory memory, std::string topic) : memory_(std::move(memory)) {
  if (BaseCoordinator* coordinator = memory_->get_coordinator())
    subscription_ = coordinator->subscribe(std::move(topic), [this](std::string_view payload) { push(payload); });
}

void SignalQueue::push(std::string_view payload) {
  constexpr std::size_t max_queued_bytes = std::size_t{1} << 20;
  {
    const std::scoped_lock lock(mutex_);
    if (payload.empty() || queued_bytes_ > max_queued_bytes) return;
    queued_bytes_ += payload.size();
    payloads_.emplace_back(payload);
  }
  arrived_.notify();
}

std::optional<std::string> SignalQueue::try_pop() {
  const std::scoped_lock lock(mutex_);
  if (payloads_.empty()) return std::nullopt;
  std::string payload = std::move(payloads_.front());
  payloads_.pop_front();
  queued_bytes_ -= payload.size();
  return payload;
}

asio::awaitable<std::optional<std::string>> SignalQueue::receive(Clock::time_point deadline) {
  while (get_current_time() < deadline) {
    if (auto payload = try_pop()) co_return payload;
    co_await arrived_.wait(deadline);
  }
  co_return std::nullopt;
}

}  // namespace libagent::detail
