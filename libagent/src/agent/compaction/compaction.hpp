#pragma once

#include "agent/run/run.hpp"

namespace libagent::detail {

/// Records and reports a plan from `agent/view/`. If the agent's `ContextPolicy` says so, first summarises the messages
/// that the plan drops.
asio::awaitable<void> apply_compaction(Run& run, record::Compacted plan);

/// Brings the view within the agent's `ContextPolicy`.
asio::awaitable<void> apply_context_policy(Run& run);

/// If `rejected` is the first request of a turn that follows a failed one, withholds the messages of the session that
/// cause `error` without the turn's query. Returns whether the view has changed, so that the request can be repeated.
asio::awaitable<bool> try_withhold_rejected_history(Run& run, Request rejected, Error error);

/// Shrinks the view after each failed request of one step, for as long as that may help.
class RequestRecovery {
 public:
  /// Returns the plan under which to repeat the request that failed with `error`. If there is none, undoes the earlier
  /// plans of this step, so that a request that cannot succeed hides nothing from later turns.
  std::optional<record::Compacted> plan_retry(Run& run, const Error& error);

 private:
  std::unique_ptr<record::Compacted> initial_;  // Null until the first plan.
  ErrorCode last_code_ = ErrorCode::internal;   // Of the error that led to the last plan.
};

}  // namespace libagent::detail
