#include "support/tool/guard.hpp"

#include "core/tool/tool_hooks.hpp"

namespace libagent::detail {
namespace {

const HookedTool* find_hooked_tool(const Tool& tool) { return dynamic_cast<const HookedTool*>(&tool.base()); }

}  // namespace

bool needs_decision(const Tool& tool, const json::object& arguments) {
  try {
    return tool.base().needs_approval(arguments);
  } catch (...) {
    return true;
  }
}

bool has_before_hooks(const Tool& tool, AgentContext& context) {
  const SharedHookChain& hooks = ContextInternals::get_scope(context).hooks;
  return (hooks && !hooks->before_tool.empty()) || tool.base().changes_arguments();
}

asio::awaitable<void> guard_call(const Tool& tool, GuardedCall& call, AgentContext& context) {
  const SharedHookChain& hooks = ContextInternals::get_scope(context).hooks;
  if (hooks) co_await apply_before_hooks(*hooks, tool, call.arguments, context);
  for (const Tool* layer = &tool; layer != nullptr; layer = find_wrapped_tool(*layer)) {
    const HookedTool* hooked = find_hooked_tool(*layer);
    // Hooks inside a host's wrapper keep their position, unless a person would otherwise be asked before them.
    if (hooked == nullptr && !needs_decision(*layer, call.arguments)) break;
    if (hooked == nullptr) continue;
    co_await apply_before_hooks(hooked->get_hooks(), hooked->inner(), call.arguments, context);
    call.hooked_layers.push_back(hooked);
  }
}

asio::awaitable<ToolOutput> invoke_with_approver(Tool tool, json::value arguments, AgentContext& context,
                                                 const Approver& approver) {
  GuardedCall call{tool.check_arguments(std::move(arguments))};
  if (has_before_hooks(tool, context)) co_await guard_call(tool, call, context);
  if (approver && tool.base().needs_approval(call.arguments)) {
    call.is_approved = co_await approver(tool, call.arguments, context);
    if (!call.is_approved) throw ToolError(tool.name() + " was not run: the call was not approved");
  }
  const InvokeOptions options{.is_validated = true, .guarded = &call};
  co_return co_await invoke_tool(tool, call.arguments, context, options);
}

}  // namespace libagent::detail
