#pragma once

#include "agent/state/run_state.hpp"

#include <libagent/core/async.hpp>

namespace libagent::detail {

using PendingCalls = std::vector<PendingCall>;

/// Why a call cannot end in this attempt. The call stays open, and the run pauses.
struct Suspension {
  void append_to(PendingCalls& calls) const { calls.insert(calls.end(), pending_calls.begin(), pending_calls.end()); }

  PendingCalls pending_calls;  ///< The call itself, or calls of its child runs.
};

/// Carries the suspension of a child run through a tool's code.
class CallSuspended : public Error {
 public:
  explicit CallSuspended(PendingCalls calls)
      : Error(ErrorCode::paused, "an agent inside this call has paused"),
        calls_(std::make_shared<const PendingCalls>(std::move(calls))) {}
  Suspension get_suspension() const { return {*calls_}; }

 private:
  std::shared_ptr<const PendingCalls> calls_;  // Shared, so that copying the exception cannot throw.
};

/// Returns the recorded suspension of `call`, which belongs to `root` or to one of its child runs.
std::optional<Suspension> find_suspension(const RunState& root, const OpenCall& call);
PendingCalls get_pending_calls(const RunState& root);

/// Applies one call of `record::ApprovalRequested`.
void apply_approval_request(RunState& root, PendingCall request);

/// Whether `root`, or one of its child runs, has this call, with neither a result nor a deferral so far.
bool may_defer_later(const RunState& root, const std::string& call_id);

const Decision* find_decision(const RunState& root, const std::string& call_id);
bool is_approved(const RunState& root, const std::string& call_id);
/// Whether an approved call of `root`, or of one of its child runs, has no result yet.
bool has_open_approved_call(const RunState& root);
/// Returns the approval requests of the calls in `run` and its child runs that have neither started nor been denied.
PendingCalls get_unmade_calls(const RunState& root, const RunState& run);
/// Whether one of those calls is approved.
bool has_unmade_approved_call(const RunState& root, const RunState& run);

/// The clock of `PendingCall::expires_at_ms`. It follows a `testing::ManualClock`.
std::int64_t get_unix_time_ms();
bool has_expired(const PendingCall& call, std::int64_t time_ms = get_unix_time_ms());
/// Returns `std::nullopt` for a timeout that is absent or too long to represent.
std::optional<std::int64_t> get_expiry_time(std::optional<Duration> timeout);
/// Returns how long it is until all of `calls` have expired, or `std::nullopt` if one never does.
std::optional<Duration> get_time_until_expiry(const PendingCalls& calls);
Decision make_expiry_denial(const std::string& call_id);
/// The model's result for a denied call.
ToolResult make_denial_result(const ToolCall& call, const Decision& decision);

/// Returns those of `decisions` that are not recorded yet, and a denial in place of any decision on a pending call that
/// has expired. Throws `Error` with `conflict` for one whose call is not pending, and with `invalid_config` for edited
/// arguments that are invalid.
std::vector<Decision> get_new_decisions(const RunState& root, const std::vector<Decision>& decisions);

}  // namespace libagent::detail
