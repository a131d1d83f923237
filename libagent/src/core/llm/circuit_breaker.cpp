#include "core/llm/circuit_breaker.hpp"

#include <algorithm>

namespace libagent::detail {

bool CircuitBreaker::has_cooldown_elapsed(Clock::time_point since, Clock::time_point now) const {
  return std::chrono::floor<Duration>(now - since) >= cooldown_;
}

std::optional<CircuitBreaker::Permit> CircuitBreaker::admit(Clock::time_point now) {
  return is_open() && !has_cooldown_elapsed(opened_at_, now) ? std::nullopt : admit_probe(now);
}

std::optional<CircuitBreaker::Permit> CircuitBreaker::admit_probe(Clock::time_point now) {
  if (!is_open()) return generation_;
  // A healthy reply may take longer than a short cooldown, so a probe counts as hung only after 30 seconds.
  const bool hung = has_cooldown_elapsed(probed_at_, now) && now - probed_at_ >= std::chrono::seconds(30);
  if (probe_count_ > 0 && !hung) return std::nullopt;
  ++probe_count_;
  probed_at_ = now;
  return generation_;
}

void CircuitBreaker::record(Permit permit, Outcome outcome, Clock::time_point now) {
  if (permit != generation_) return;
  const bool was_open = is_open();
  if (was_open) --probe_count_;
  if (outcome == Outcome::unknown) return;
  failure_count_ = outcome == Outcome::success ? 0 : std::min(failure_count_, threshold_ - 1) + 1;
  if (!was_open && !is_open()) return;
  ++generation_;
  probe_count_ = 0;
  if (is_open()) opened_at_ = now;
}

}  // namespace libagent::detail
