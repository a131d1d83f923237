#pragma once

#include "support/namespace.hpp"

#include <libagent/core/hooks.hpp>

namespace libagent::detail {

/// The hooks that apply to a call, in the order in which they are called. No hook is listed twice.
struct HookChain {
  bool has_model_hooks() const { return !before_model.empty() || !after_model.empty(); }

  std::vector<Hook<Request&>> before_model;
  std::vector<Hook<const Request&, Reply&>> after_model;
  std::vector<Hook<ToolUse&>> before_tool;
  std::vector<Hook<const ToolUse&, ToolOutput&>> after_tool;
};

/// Null for a chain without hooks.
using SharedHookChain = std::shared_ptr<const HookChain>;

/// Returns `outer`, followed by those of `hooks` that it does not contain.
SharedHookChain extend_hook_chain(const SharedHookChain& outer, const Hooks& hooks);
/// Returns `llm` itself if `hooks` has no model hooks.
LLM with_hook_chain(const LLM& llm, SharedHookChain hooks);

}  // namespace libagent::detail
