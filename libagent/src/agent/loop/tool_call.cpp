#include "agent/loop/call_context.hpp"
#include "agent/state/call_report.hpp"
#include "support/text/bounded_output.hpp"

#include <libagent/core/secret.hpp>
#include <libagent/core/text.hpp>
#include <libagent/core/tool_wrappers.hpp>

namespace libagent::detail {
namespace {

// Writes the model's text for a call's failure. `format_tool_error` is called once for each exception.
class FailureText {
 public:
  FailureText(Run& run, const ToolCallRequest& call) : run_(run), call_(call) {}

  const std::string& format(const std::exception_ptr& error) {
    if (std::exchange(error_, error) == error) return text_;
    const auto rewritten = find_exception<RewrittenFailure>(error);
    text_ = rewritten && rewritten->is_formatted ? get_exception_text(error) : call_formatter();
    return text_;
  }

  // As an `InvokeOptions::FailureFormatter`.
  std::optional<std::string> operator()(const std::exception_ptr& error) {
    if (run_.cancellation.is_stopping() || find_exception<CallSuspended>(error) ||
        find_exception<ResultDeferred>(error))
      return std::nullopt;
    return format(error);
  }

 private:
  std::string call_formatter() const {
    const Run* owner = &run_;
    while (!owner->get_config().format_tool_error && owner->parent != nullptr) owner = owner->parent;
    const ToolErrorFormatter& formatter = owner->get_config().format_tool_error;
    try {
      std::string text = get_exception_text(error_);
      // An inner agent that timed out was cancelled, and so has not reported its calls itself.
      if (call_.open_call_index && call_.depth == 0 && find_exception<ToolTimeout>(error_))
        text += describe_child_calls(run_.get_state().open_calls[*call_.open_call_index]);
      return formatter ? restore_call_report(formatter(call_.action, error_), text) : "Error: " + text;
    } catch (...) {
      const auto thrown = std::current_exception();
      run_.cancellation.stop({ErrorCode::internal, "format_tool_error threw: " + get_exception_text(thrown)}, thrown);
      run_.cancellation.throw_if_stopping();
      throw;
    }
  }

  Run& run_;
  const ToolCallRequest& call_;
  std::exception_ptr error_;
  std::string text_;
};

asio::awaitable<ToolOutput> invoke_in_run(ToolCallRequest& call, CallContext& context,
                                          const InvokeOptions::FailureFormatter& format_failure) {
  if (call.tool == nullptr) throw ToolError(context.tools().describe_unknown(call.action.tool));
  if (call.rejection) std::rethrow_exception(call.rejection);
  const Run& run = context.get_run();
  const InvokeOptions options{.is_validated = call.guarded.has_value(),
                              .max_argument_depth = run.get_config().limits.max_argument_depth,
                              .hooks = run.scope.hooks.get(),
                              .guarded = call.guarded ? &*call.guarded : nullptr,
                              .format_failure = &format_failure};
  if (!call.guarded) return invoke_tool(*call.tool, call.action.arguments, context, options);
  if (keeps_guarded_arguments(run, *call.guarded))
    return invoke_tool(*call.tool, call.guarded->arguments, context, options);
  return invoke_tool(*call.tool, std::move(call.guarded->arguments), context, options);
}

void set_failure(Run& run, const std::string& text, CallOutcome& outcome) {
  const RunLimits& limits = run.get_config().limits;
  outcome.result.content = ToolOutput(truncate_tool_error(to_valid_utf8(redact(text)), limits.max_tool_error_bytes,
                                                          limits.max_tool_output_bytes))
                               .content();
  outcome.result.is_error = true;
  // Nothing that a vetoed call produced may reach the model.
  if (find_exception<Veto>(outcome.error)) {
    outcome.added_messages.clear();
    for (const Tool& tool : std::exchange(outcome.added_tools, {})) run.tools.release_name(tool);
  }
}

}  // namespace

asio::awaitable<void> execute_tool_call(CallContext& context, ToolCallRequest& call, CallOutcome& outcome) {
  Run& run = context.get_run();
  const Action& action = call.action;
  const bool is_continued =
      std::erase(run.root.suspended_call_ids, action.call_id) > 0 || call.completes_deferred_call();
  if (run.events.has_subscriber() && !is_continued) run.events.emit(action, call.cursor);
  run.cancellation.throw_if_stopping();
  const auto cancellation = co_await asio::this_coro::cancellation_state;
  run.tracing.on_call_started(action, call.tool);
  outcome.result = ToolResult{action.call_id, action.tool, {}};
  FailureText failure_text(run, call);
  const InvokeOptions::FailureFormatter format_failure = std::ref(failure_text);
  try {
    ToolOutput output = co_await invoke_in_run(call, context, format_failure);
    if (call.depth > 0) outcome.output = output;
    const RunLimits& limits = run.get_config().limits;
    outcome.result.content =
        limit_tool_output(std::move(output), limits.max_tool_output_bytes, limits.max_tool_media_bytes);
    run.tracing.on_call_ended(outcome.result, nullptr);
  } catch (const CallSuspended& suspended) {
    run.tracing.on_call_ended(outcome.result, std::current_exception());
    outcome.suspension = suspended.get_suspension();
    run.root.suspended_call_ids.push_back(action.call_id);
  } catch (const ResultDeferred& deferred) {
    run.tracing.on_call_ended(outcome.result, std::current_exception());
    outcome.deferral = std::make_shared<const ResultDeferred>(deferred);
  } catch (...) {
    if (run.cancellation.is_stopping() || cancellation.cancelled() != asio::cancellation_type::none) {
      run.tracing.on_call_cancelled(action.call_id);
      throw;
    }
    outcome.error = std::current_exception();
    run.tracing.on_call_ended(outcome.result, outcome.error);
    set_failure(run, failure_text.format(outcome.error), outcome);
  }
}

bool keeps_guarded_arguments(const Run& run, const GuardedCall& guarded) {
  return guarded.is_approved || !guarded.hooked_layers.empty() || run.scope.hooks;
}

void stop_for_tool_error(Run& run, const std::string& tool_name, const std::exception_ptr& error) {
  const std::string text = clip(redact(get_exception_text(error)), run.get_config().limits.max_tool_error_bytes);
  run.cancellation.stop({ErrorCode::tool_failed, tool_name + " failed: " + text}, get_original_error(error));
}

}  // namespace libagent::detail
