#pragma once

#include "agent/loop/step_plan.hpp"

namespace libagent::detail {

/// The loop of every agent and team. Takes steps until the run has its output, or returns the calls that make it pause.
asio::awaitable<PendingCalls> execute_loop(Run& run);

/// Requests one reply from the model, and records what follows from it: tool calls, a correction or the output.
/// Throws if the reply was truncated, filtered or refused.
asio::awaitable<void> take_model_turn(Run& run, const StepPlan& plan);

/// Takes each open call to its result or its suspension, and returns the pending calls of the suspended ones. A call
/// is recorded before it starts, and one that an earlier attempt started is repeated only if its tool is idempotent.
asio::awaitable<PendingCalls> execute_open_calls(Run& run, const StepPlan& plan);

using IndexedWork = std::function<asio::awaitable<void>(std::size_t)>;
/// Starts `work` for each index in order, `max_parallel` at a time, on the caller's strand. `count` must not be 0.
asio::awaitable<void> for_each_index(std::size_t count, std::size_t max_parallel, const IndexedWork& work);

}  // namespace libagent::detail
