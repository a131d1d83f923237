#pragma once

#include "support/tool/invocation.hpp"

/// The part of a call that precedes a person's decision.
namespace libagent::detail {

/// `BaseTool::needs_approval`. A predicate that throws counts as true.
bool needs_decision(const Tool& tool, const json::object& arguments);

/// A cheap test. If it returns false, `guard_call` would do nothing.
bool has_before_hooks(const Tool& tool, AgentContext& context);
/// Applies the `before_tool` hooks of `context`'s run and of `tool`'s wrappers to the valid `call.arguments`.
asio::awaitable<void> guard_call(const Tool& tool, GuardedCall& call, AgentContext& context);

using Approver = std::function<asio::awaitable<bool>(const Tool&, const json::object&, AgentContext&)>;

/// Guards a call, asks `approver` if it needs approval, and invokes it. `approver` may be empty.
asio::awaitable<ToolOutput> invoke_with_approver(Tool tool, json::value arguments, AgentContext& context,
                                                 const Approver& approver);

}  // namespace libagent::detail
