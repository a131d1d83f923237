#include "agent/loop/step_plan.hpp"

#include "support/llm/tool_choice.hpp"

namespace libagent::detail {

StepPlan make_step_plan(const Run& run) {
  return {&run.definition->model, run.tools.get_current(), &run.definition->system_prompt, run.get_config().settings};
}

void apply_tool_choice(const RunState& state, Request& request) {
  const auto own_messages = state.get_own_messages();
  request.has_tool_results = std::ranges::find(own_messages, Role::tool, &Message::role) != own_messages.end();
  request.settings.tool_choice = resolve_tool_choice(request.settings.tool_choice, request);
}

std::optional<std::vector<std::string>> get_offered_tools(const StepPlan& plan, const Reply& reply) {
  const ToolRegistry& tools = plan.tools->registry;
  const auto calls = reply.tool_calls();
  if (calls.empty()) return std::nullopt;
  std::vector<std::string> names;
  if (plan.settings.tool_choice.mode == ToolChoice::Mode::none) return names;
  const auto is_known = [&](const ToolCall* call) { return tools.find(call->name) != nullptr; };
  if (reply.withheld_tools.empty() && std::ranges::all_of(calls, is_known)) return std::nullopt;
  for (const Tool& tool : tools) {
    if (std::ranges::count(reply.withheld_tools, tool.name()) == 0) names.push_back(tool.name());
  }
  return names;
}

}  // namespace libagent::detail
