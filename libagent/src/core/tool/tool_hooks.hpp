#pragma once

#include "support/tool/invocation.hpp"

#include <libagent/core/tool_wrappers.hpp>

namespace libagent::detail {

/// Calls each `before_tool` hook, and validates `arguments` after each.
asio::awaitable<void> apply_before_hooks(const HookChain& hooks, const Tool& tool, json::object& arguments,
                                         AgentContext& context);
/// Awaits `call`, and passes its output, or the text of its failure, to each `after_tool` hook of `options.hooks`.
asio::awaitable<ToolOutput> apply_after_hooks(asio::awaitable<ToolOutput> call, ToolUse& use,
                                              const InvokeOptions& options);

/// What `with_hooks` makes of a tool.
class HookedTool final : public ToolWrapper {
 public:
  HookedTool(Tool inner, const Hooks& hooks);

  const HookChain& get_hooks() const { return *hooks_; }
  bool changes_arguments() const override { return !hooks_->before_tool.empty() || ToolWrapper::changes_arguments(); }
  asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& context) override;

 private:
  SharedHookChain hooks_;  // Never null.
};

}  // namespace libagent::detail
