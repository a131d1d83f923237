#pragma once

#include "support/async/semaphore.hpp"
#include "support/llm/hook_chain.hpp"

#include <libagent/core/context.hpp>

namespace libagent::detail {

/// The state that all the calls of one run share. Only the run's strand accesses it.
struct RunScope : RunEnvironment {
  struct BootState {
    Tool tool;                             // Retained, so that no other tool can get its address.
    std::shared_ptr<AsyncSemaphore> lock;  // Null once `BaseTool::boot` has succeeded.
  };

  SharedHookChain hooks;  ///< Those of the run's ancestors, and then its own.
  Dependencies tool_state;
  std::map<const BaseTool*, BootState> boot_states;
  std::string nonce;  ///< Random, and the same in every attempt at the run.
  bool has_documents = false;
  int open_nested_call_count = 0;  ///< Counted only outside an agent's run, which has `RunLimits` instead.
};

/// A call whose `before_tool` hooks are applied before its invocation, so that a person can decide on their result.
struct GuardedCall {
  json::object arguments;
  bool is_approved = false;
  std::vector<const BaseTool*> hooked_layers{};  ///< The `with_hooks` wrappers that have passed `arguments`.
  bool can_defer = false;
  /// If set, the call was deferred, and this returns or throws in place of the innermost tool's handler.
  std::function<ToolOutput()> get_submitted_result{};
};

struct InvokeOptions {
  /// Returns the text of a failure for `after_tool`, or `std::nullopt` if the exception is no failure of the call.
  using FailureFormatter = std::function<std::optional<std::string>(const std::exception_ptr&)>;

  bool is_validated = false;  ///< The arguments are a result of `validate_arguments`.
  std::optional<std::size_t> max_argument_depth{};
  bool is_delegation = false;  ///< A wrapper passes its own call on to the tool that it wraps.
  const HookChain* hooks = nullptr;
  const GuardedCall* guarded = nullptr;  ///< If set, `before_tool` is not applied again.
  const FailureFormatter* format_failure = nullptr;
};

/// Returns the arguments as the tool receives them. Throws `InvalidArguments`.
json::object validate_arguments(const Tool& tool, json::value arguments, std::optional<std::size_t> max_depth);

/// The only function that runs a tool. Its steps are: validation, `before_tool`, the approval check, `boot`, `run` and
/// `after_tool`. `context` and the objects that `options` points to must outlive the call.
asio::awaitable<ToolOutput> invoke_tool(Tool tool, json::value arguments, AgentContext& context, InvokeOptions options);

/// Returns the tool that `tool` wraps, or null if it is not a `ToolWrapper`.
const Tool* find_wrapped_tool(const Tool& tool);

/// Registers an invocation, other than a delegation, with its context while it lasts.
class OpenInvocation {
 public:
  /// Throws `Error` with `limit_exceeded` if the context has too many, as it does in an endless recursion.
  OpenInvocation(AgentContext& context, const Tool& tool, const GuardedCall* guarded);
  OpenInvocation(const OpenInvocation&) = delete;
  OpenInvocation& operator=(const OpenInvocation&) = delete;
  ~OpenInvocation();

  /// Whether the tool of one of `context`'s invocations wraps `tool`, at any depth.
  static bool is_wrapped(const AgentContext& context, const Tool& tool);
  /// Returns null if `context`'s call was not guarded in advance, or while it is invoking another tool.
  static const GuardedCall* find_guarded_call(const AgentContext& context);

 private:
  AgentContext& context_;
  const Tool& tool_;
  const GuardedCall* guarded_;
  OpenInvocation* next_;
};

/// The members of `AgentContext` that only the library uses.
struct ContextInternals {
  static RunScope& get_scope(AgentContext& context) { return context.scope_; }
  static std::size_t& get_nested_call_count(AgentContext& context) { return context.nested_call_count_; }
  static ChildRunHost* get_child_run_host(AgentContext& context) { return context.get_child_run_host(); }
  static bool is_nested(const AgentContext& context) { return !context.nested_key_.empty(); }
  static bool approves_all(const AgentContext& context) { return context.approves_all(); }
  static std::function<void()> make_rollback(AgentContext& context) { return context.make_rollback(); }
  static OpenInvocation* get_open_invocations(const AgentContext& context) { return context.open_invocations_; }
  static OpenInvocation** get_open_invocation_link(AgentContext& context) { return &context.open_invocations_; }
  /// Returns the idempotency key of the `number`th call that `caller` makes.
  static std::string make_nested_key(const AgentContext& caller, std::size_t number) {
    return caller.idempotency_key().insert(caller.scope_.nonce.size(), "." + std::to_string(number));
  }
};

}  // namespace libagent::detail
