#include "core/tool/tool_hooks.hpp"

#include "support/tool/deferral.hpp"
#include "support/tool/failure.hpp"

#include <algorithm>

namespace libagent::detail {
namespace {

// Replaces an exception of `after_tool` that is not a `Veto`.
struct HookFailure final : ToolError, RewrittenFailure {
  HookFailure(const std::string& text, const std::exception_ptr& cause)
      : ToolError(text), RewrittenFailure{cause, false} {}
};

bool is_pause(const std::exception_ptr& exception) {
  const auto error = find_exception<Error>(exception);
  return error && error->code() == ErrorCode::paused;
}

// Tells the model that the call was made, so that it does not repeat a side effect. `error` is what `after_tool` threw.
[[noreturn]] void throw_result_withheld(std::string_view tool_name, const std::exception_ptr& error) {
  const std::string prefix =
      std::string(tool_name) + " was called and may have taken effect, but its result is withheld: ";
  if (find_exception<Veto>(error)) throw_rewritten(RewrittenFailure{error, false}, prefix + get_exception_text(error));
  if (const auto missing = find_exception<MissingDependency>(get_original_error(error))) {
    // The cause is a plain `Error`, since a `MissingDependency` would make an approved call pending again.
    throw HookFailure(prefix + missing->what(), std::make_exception_ptr(Error(missing->code(), missing->what())));
  }
  // The text of any other exception may quote the unchecked result.
  throw HookFailure(prefix + "an after_tool hook failed.", error);
}

// Returns `std::nullopt` for an exception that leaves the call without a result.
std::optional<std::string> describe_failure(const ToolUse& use, const InvokeOptions& options) {
  const GuardedCall* guarded = OpenInvocation::find_guarded_call(use.context);
  if (guarded != nullptr && guarded->is_approved && is_missing_dependency(use.error)) return std::nullopt;
  if (options.format_failure != nullptr) return (*options.format_failure)(use.error);
  if (is_pause(use.error)) return std::nullopt;
  return get_exception_text(use.error);
}

}  // namespace

asio::awaitable<void> apply_before_hooks(const HookChain& hooks, const Tool& tool, json::object& arguments,
                                         AgentContext& context) {
  ToolUse use{tool.name(), std::move(arguments), context};
  for (const auto& hook : hooks.before_tool) {
    co_await hook(use);
    use.arguments = tool.check_arguments(std::move(use.arguments));
  }
  arguments = std::move(use.arguments);
}

asio::awaitable<ToolOutput> apply_after_hooks(asio::awaitable<ToolOutput> call, ToolUse& use,
                                              const InvokeOptions& options) {
  const auto cancellation = co_await asio::this_coro::cancellation_state;
  const auto remove_additions = ContextInternals::make_rollback(use.context);
  ToolOutput output;
  std::optional<std::string> failure_text;
  try {
    output = co_await std::move(call);
  } catch (...) {
    use.error = std::current_exception();
    if (cancellation.cancelled() == asio::cancellation_type::none) failure_text = describe_failure(use, options);
    if (!failure_text) throw;
    output = std::string(*failure_text);
  }
  try {
    for (const auto& hook : options.hooks->after_tool) co_await hook(use, output);
  } catch (...) {
    if (remove_additions) remove_additions();
    if (cancellation.cancelled() != asio::cancellation_type::none || is_pause(std::current_exception())) throw;
    throw_result_withheld(use.tool, std::current_exception());
  }
  if (!failure_text) co_return output;
  if (output.text() == *failure_text) std::rethrow_exception(use.error);
  throw_rewritten(RewrittenFailure{use.error, options.format_failure != nullptr}, output.text());
}

HookedTool::HookedTool(Tool inner, const Hooks& hooks)
    : ToolWrapper(std::move(inner)), hooks_(extend_hook_chain(std::make_shared<const HookChain>(), hooks)) {}

asio::awaitable<ToolOutput> HookedTool::run(json::object arguments, AgentContext& context) {
  InvokeOptions options{.is_validated = true, .is_delegation = true, .hooks = hooks_.get()};
  const GuardedCall* guarded = OpenInvocation::find_guarded_call(context);
  const bool has_passed =
      guarded != nullptr && std::ranges::count(guarded->hooked_layers, this) > 0 && guarded->arguments == arguments;
  if (has_passed || is_completing_deferred_call(context)) options.guarded = guarded;
  return invoke_tool(inner(), std::move(arguments), context, options);
}

}  // namespace libagent::detail
