#pragma once

#include "agent/run/run.hpp"

namespace libagent::detail {

/// The choices for one step. The model request and the dispatch of the step's tool calls both use them.
struct StepPlan {
  const LLM* llm;
  std::shared_ptr<const ToolSet> tools;
  const Message* system_prompt;
  ModelSettings settings;
};

StepPlan make_step_plan(const Run& run);

/// Sets `request.has_tool_results`, and ends a required tool choice accordingly.
void apply_tool_choice(const RunState& state, Request& request);

/// Returns the names of the tools that may run for the calls of `reply`. Returns `std::nullopt`, which need not be
/// stored, if all of the plan's tools were offered and `reply` calls no other.
std::optional<std::vector<std::string>> get_offered_tools(const StepPlan& plan, const Reply& reply);

}  // namespace libagent::detail
