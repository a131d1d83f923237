#pragma once

#include "agent/state/run_state.hpp"

#include <libagent/agent/run_result.hpp>
#include <libagent/core/json.hpp>

namespace libagent::detail {

/// Arguments that are not JSON within `max_depth` are kept as a string.
Action make_action(const ToolCall& call, std::size_t max_depth = max_json_depth);
/// If a failed call has no `error`, as when it failed in another process, its text becomes a `ToolError`.
Observation make_observation(const ToolResult& result, std::exception_ptr error);
/// With a session, the result's `messages` are only the run's own.
RunResult make_run_result(RunState state, std::string run_id, bool with_intermediate_steps);

/// Calls `visit(message, call, result)` for each call that has a result.
void for_each_answered_call(std::span<const Message> messages, const auto& visit) {
  for (std::size_t i = 0; i + 1 < messages.size(); ++i) {
    const auto calls = parts_of<ToolCall>(messages[i].parts());
    const auto results = parts_of<ToolResult>(messages[i + 1].parts());
    for (std::size_t n = 0; n < std::min(calls.size(), results.size()); ++n) visit(messages[i], *calls[n], *results[n]);
  }
}

}  // namespace libagent::detail
