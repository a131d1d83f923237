#pragma once

#include "agent/run/run.hpp"

/// A run's usage also counts for each of its ancestors. A run that exceeds a limit stops, and these functions throw.
namespace libagent::detail {

void count_request(Run& run);
/// `depth` is the number of calls in `run` that enclose this one.
void count_tool_call(Run& run, int depth);
void charge_reply(Run& run, const LLM& llm, const Request& request, const Reply& reply);
/// For an attempt that failed, was cancelled or was vetoed. Does not throw.
void charge_discarded_reply(Run& run, const LLM& llm, const Usage& usage);

}  // namespace libagent::detail
