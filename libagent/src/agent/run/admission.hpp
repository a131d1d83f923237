#pragma once

#include "support/namespace.hpp"

#include <libagent/agent/runner.hpp>

#include <list>

namespace libagent::detail {

/// A root run's slot in a `RunGate`, until the run is destroyed.
class AdmissionPermit {
 public:
  /// Returns null if the run's agent has no gate.
  static std::unique_ptr<AdmissionPermit> request(Run& run);
  AdmissionPermit(std::shared_ptr<RunGate::State> gate, Run& run);
  AdmissionPermit(const AdmissionPermit&) = delete;
  AdmissionPermit& operator=(const AdmissionPermit&) = delete;
  ~AdmissionPermit();

  /// Frees the slot early, for a run that has hung.
  void release();

  /// Returns an `Error` with `overloaded` if the gate had no capacity.
  std::optional<Error> get_rejection() const;
  /// Calls `action` on the run's strand, unless the run has ended by then.
  void post(void (AdmissionPermit::*action)());

  /// From here on a durable run starts nothing, and stops as soon as none of its tools is running.
  void begin_requeue();
  /// Calls `begin_requeue` and waits for the run to stop, so it always throws.
  asio::awaitable<void> wait_for_requeue();
  void stop_for_shutdown();
  /// Whether `begin_requeue` applies to `run`, a root run or a child run.
  static bool is_requeuing(const Run& run);

 private:
  enum class State { rejected, released, admitted, requeuing };

  std::shared_ptr<RunGate::State> gate_;
  Run& run_;
  State state_ = State::rejected;
  std::list<AdmissionPermit*>::iterator slot_;
};

}  // namespace libagent::detail
