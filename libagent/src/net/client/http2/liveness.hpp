#pragma once

#include <libagent/core/async.hpp>

#include <cstdint>

namespace libagent::detail {

/// Decides when a silent connection needs a PING, and what follows if that gets no answer. It runs no timer.
class LivenessMonitor {
 public:
  enum class Action : std::uint8_t { none, send_ping, retire, close };

  static constexpr Duration ping_interval = std::chrono::seconds(15);
  static constexpr Duration ping_timeout = std::chrono::seconds(15);

  /// New requests wait for the answer to a PING for `connect_timeout`, within bounds, before they go elsewhere.
  explicit LivenessMonitor(Duration connect_timeout);

  /// Any sign of the server counts as the answer to a PING.
  void record_activity();
  void record_ping();
  bool is_awaiting_answer() const { return state_ != State::active; }
  bool has_been_silent_for(Duration duration) const { return get_current_time() - since_ >= duration; }

  /// When `take_due_action` next has one.
  Clock::time_point get_deadline() const;
  Action take_due_action();

 private:
  enum class State : std::uint8_t { active, ping_sent, ping_overdue };

  Duration retire_delay_;
  State state_ = State::active;
  Clock::time_point since_ = get_current_time();  // The last activity, or the PING that followed it.
  Clock::time_point real_ping_time_;
};

}  // namespace libagent::detail
