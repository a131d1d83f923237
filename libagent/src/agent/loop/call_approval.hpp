#pragma once

#include "agent/loop/call_context.hpp"

/// Decides whether a call that the model made may start. The steps are `prepare_call`, `apply_guards` and
/// `request_approval`; each may end the call by setting an error result or a suspension in its outcome.
namespace libagent::detail {

inline bool may_start(const CallOutcome& outcome) { return !outcome.result.is_error && !outcome.suspension; }

/// Applies the recorded decision on the open call at `index`, and validates the call's arguments.
void prepare_call(Run& run, std::size_t index, ToolCallRequest& call, CallOutcome& outcome);
/// Applies `before_tool` to `call.guarded`. What a hook throws becomes `call.rejection`.
asio::awaitable<void> apply_guards(CallContext& context, ToolCallRequest& call);
/// Suspends a call whose arguments need an approval that they do not have.
void request_approval(const Run& run, const ToolCallRequest& call, CallOutcome& outcome);

/// If ending the open call at `index` with `outcome` would use up an approval whose call this attempt could not make,
/// suspends it instead. That call becomes pending again, and the attempt fails with `invalid_config`.
void keep_unmade_calls_pending(Run& run, std::size_t index, const ToolCallRequest& call, CallOutcome& outcome);

}  // namespace libagent::detail
