#include "net/client/http2/liveness.hpp"

#include <algorithm>

namespace libagent::detail {
namespace {

constexpr Duration min_ping_wait{100};
constexpr Duration max_retire_delay{2000};

}  // namespace

LivenessMonitor::LivenessMonitor(Duration connect_timeout)
    : retire_delay_(std::clamp(connect_timeout, min_ping_wait, max_retire_delay)) {}

void LivenessMonitor::record_activity() {
  state_ = State::active;
  since_ = get_current_time();
}

void LivenessMonitor::record_ping() {
  state_ = State::ping_sent;
  since_ = get_current_time();
  real_ping_time_ = Clock::now();
}

Clock::time_point LivenessMonitor::get_deadline() const {
  if (state_ == State::active) return since_ + ping_interval;
  return since_ + (state_ == State::ping_sent ? retire_delay_ : ping_timeout);
}

LivenessMonitor::Action LivenessMonitor::take_due_action() {
  if (get_current_time() < get_deadline()) return Action::none;
  if (state_ == State::active) return Action::send_ping;
  // A manual clock can pass a deadline in less than a round trip.
  if (Clock::now() - real_ping_time_ < min_ping_wait) return Action::none;
  return std::exchange(state_, State::ping_overdue) == State::ping_sent ? Action::retire : Action::close;
}

}  // namespace libagent::detail
