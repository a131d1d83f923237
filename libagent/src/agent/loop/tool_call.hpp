#pragma once

#include "agent/loop/step_plan.hpp"
#include "support/tool/deferral.hpp"

namespace libagent::detail {

struct ToolCallRequest {
  Action action;
  const Tool* tool = nullptr;                    ///< Null if the step has no tool of that name.
  std::optional<GuardedCall> guarded{};          ///< Set if the arguments are valid and have passed `before_tool`.
  std::exception_ptr rejection{};                ///< What validation or `before_tool` threw in advance.
  int depth = 0;                                 ///< 0 for a call that the model made.
  std::size_t cursor = 0;                        ///< For the `Action` event.
  std::optional<std::size_t> open_call_index{};  ///< Set if the call resumes. See `ParentLink`.
  std::string nested_key{};                      ///< The idempotency key of a nested call.
  std::optional<Tool> substitute_tool{};         ///< What `tool` points to if a deferred call's tool is missing.

  bool completes_deferred_call() const { return guarded && guarded->get_submitted_result; }
};

/// Everything that one call produced, including what its nested calls added.
struct CallOutcome {
  ToolResult result{};         ///< The model's copy: truncated to the run's limits, and with secrets redacted.
  ToolOutput output{};         ///< The tool's own value, kept only for a nested call.
  std::exception_ptr error{};  ///< With the text that `after_tool` left. See `get_original_error`.
  std::optional<Suspension> suspension{};  ///< If set, the call has no result yet.
  std::shared_ptr<const ResultDeferred> deferral{};
  std::vector<Message> added_messages{};
  std::vector<Tool> added_tools{};
};

class CallContext;

/// Reports, traces and invokes the call that `context` was made for. Throws only if the call was cancelled or the run
/// is stopping; any other failure is in `outcome`.
asio::awaitable<void> execute_tool_call(CallContext& context, ToolCallRequest& call, CallOutcome& outcome);

/// Whether `call.guarded` still has its arguments after `execute_tool_call`, which otherwise moves them.
bool keeps_guarded_arguments(const Run& run, const GuardedCall& guarded);

/// Fails the run with `tool_failed`.
void stop_for_tool_error(Run& run, const std::string& tool_name, const std::exception_ptr& error);

}  // namespace libagent::detail
