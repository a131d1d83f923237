#pragma once

#include <libagent/core/error.hpp>
#include <libagent/core/memory.hpp>

namespace libagent::detail {

/// The phases of an attempt. `opening` leads to one of the next three, or directly to `closing` if it fails.
enum class RunPhase {
  opening,
  rejected,  ///< The gate had no capacity, or a worker's claim was stale.
  replayed,  ///< The stored run had already finished.
  running,   ///< From here on, the attempt may change the stored run.
  closing,
  reporting
};

enum class JournalState {
  unloaded,
  absent,      ///< The store has no such run.
  unreadable,  ///< Reading or replaying the entries failed, so none may be appended.
  loaded,
  writing,
  commit_failed
};

enum class RunOwner { host, worker };

/// How an attempt ended.
struct AttemptEnd {
  RunOwner owner;
  RunPhase phase;  ///< The last one before `closing`.
  JournalState journal;
  std::optional<Error> error{};
  bool has_cause = false;  ///< `error` was thrown by a tool, a listener or a model, and not raised by the run itself.
  bool is_suspended = false;
  bool is_cancel_requested = false;  ///< By `Runs::cancel_run`.
  /// Whether the worker's store can delay a run, and what the worker's `RetryPolicy` returns for `error`.
  bool can_delay = false;
  std::optional<Duration> retry_delay{};
};

struct FinalStatus {
  RunStatus status;                 ///< `none` leaves the stored run unchanged.
  bool keeps_lease = false;         ///< The lease expires instead of being released, which delays the next worker.
  std::optional<Duration> delay{};  ///< Set if the run is requeued after a retryable error.
};

inline FinalStatus get_final_status(const AttemptEnd& end) {
  const bool was_running = end.phase == RunPhase::running;
  if (!end.error && end.is_suspended) return {RunStatus::paused};
  if (!end.error) return {was_running ? RunStatus::finished : RunStatus::none};
  // An attempt that is still opening leaves the run to the caller of `cancel_run`, which also closes its calls.
  const bool is_interruption = !end.has_cause && !(end.is_cancel_requested && was_running);
  if (end.error->code() == ErrorCode::parked && is_interruption) return {RunStatus::queued};
  if (end.phase == RunPhase::rejected || end.journal == JournalState::commit_failed) return {RunStatus::none};
  if (end.owner == RunOwner::host) return {was_running ? RunStatus::failed : RunStatus::none};

  // A worker that is cancelled leaves the run to another. It must record a permanent failure to open the run, which
  // would otherwise be claimed again for ever.
  if (end.error->code() == ErrorCode::cancelled && is_interruption) return {RunStatus::none};
  if (end.can_delay && end.journal >= JournalState::loaded) {
    if (!end.retry_delay || end.is_cancel_requested) return {RunStatus::failed};
    return {RunStatus::queued, false, end.retry_delay};
  }
  const bool is_found = end.journal != JournalState::unloaded && end.journal != JournalState::absent;
  if (!was_running && (end.error->details().retryable || !is_found)) return {RunStatus::none, true};
  return {RunStatus::failed};
}

}  // namespace libagent::detail
