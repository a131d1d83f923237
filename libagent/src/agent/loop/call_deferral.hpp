#pragma once

#include "agent/loop/tool_call.hpp"

/// The two halves of a call whose result is submitted from outside the run.
namespace libagent::detail {

/// Records that the open call at `index` was deferred, and suspends it.
void record_deferral(Run& run, std::size_t index, const ToolCallRequest& call, CallOutcome& outcome);

/// Prepares `call` to pass the result or the timeout of `open` through the tool's wrappers and hooks. Suspends it if it
/// has neither yet.
void prepare_deferred_call(Run& run, const OpenCall& open, ToolCallRequest& call, CallOutcome& outcome);

}  // namespace libagent::detail
