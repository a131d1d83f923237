#pragma once

#include <libagent/core/async.hpp>

#include <memory>
#include <string>
#include <vector>

namespace libagent {

namespace detail {
class AdmissionPermit;
}

/// What became of the runs that were in flight when a drain began.
struct DrainReport {
  std::size_t ended = 0;            ///< By themselves, in whatever way.
  std::vector<std::string> parked;  ///< The ids of those that are queued in their store, to be resumed.
  std::size_t cancelled = 0;
};

/// Bounds the runs in flight of every agent that has it as its `AgentConfig::gate`, and ends them at shutdown. A run
/// that is rejected fails immediately with a retryable `overloaded`. Child runs do not count against `max_runs`. A
/// cheap shared handle, safe on any thread.
class RunGate {
 public:
  /// No gate.
  RunGate() = default;
  /// Throws `Error` with `invalid_config` for 0.
  explicit RunGate(std::size_t max_runs);

  /// Whether a run that started now would be admitted.
  bool has_room() const;
  std::size_t in_flight() const;

  /// Rejects every later run, and returns once none is in flight. Runs have `finish_time` to end by themselves. After
  /// that, each durable run parks as soon as none of its tools is running, and fails with `parked`. What is left after
  /// a further `park_time` is cancelled; a durable run is still parked, but its calls in flight count as interrupted.
  boost::asio::awaitable<DrainReport> drain(Duration finish_time, Duration park_time = std::chrono::seconds(5)) const;

 private:
  friend class detail::AdmissionPermit;
  class State;

  std::shared_ptr<State> state_;
};

}  // namespace libagent
