#pragma once

#include "agent/state/run_state.hpp"

#include <libagent/agent/config.hpp>

/// Each plan is the next value of `state.compacted`, without its summary, or `std::nullopt` if the view cannot or need
/// not shrink. A plan never drops a message of the run, and never changes its query or the arguments of its calls.
namespace libagent::detail {

/// A cheap test. If it returns false, `plan_policy_compaction` returns `std::nullopt`.
bool may_exceed_policy(const RunState& state, const ContextPolicy& policy);

/// Shrinks a view that exceeds a bound of `policy` to about half of that bound, so that it seldom has to change.
std::optional<record::Compacted> plan_policy_compaction(const RunState& state, const ContextPolicy& policy);

/// Shrinks a view that a provider found too long to about half.
std::optional<record::Compacted> plan_overflow_compaction(const RunState& state);

}  // namespace libagent::detail
