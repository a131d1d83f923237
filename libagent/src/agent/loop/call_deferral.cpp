#include "agent/loop/call_deferral.hpp"

#include <libagent/core/external_tool.hpp>
#include <libagent/core/tool_wrappers.hpp>

namespace libagent::detail {
namespace {

ToolOutput to_submitted_output(const ToolResult& result) {
  if (result.is_error) throw ToolError(result_text(result.content));
  if (parts_of<Media>(result.content).empty()) return result_text(result.content);
  return result.content;
}

}  // namespace

void record_deferral(Run& run, std::size_t index, const ToolCallRequest& call, CallOutcome& outcome) {
  const GuardedCall& guarded = call.guarded.value();
  json::object arguments =
      keeps_guarded_arguments(run, guarded) ? guarded.arguments : call.tool->check_arguments(call.action.arguments);
  const auto& external_arguments = outcome.deferral->external_arguments;
  PendingCall request{.call_id = call.action.call_id,
                      .tool = call.action.tool,
                      .arguments = external_arguments ? *external_arguments : arguments,
                      .agent = run.link ? run.link->source->agent : "",
                      .expires_at_ms = get_expiry_time(outcome.deferral->timeout),
                      .awaits_result = true};
  outcome.suspension = Suspension{{request}};
  run.recorder.record(
      record::CallDeferred{index, std::move(request), std::move(arguments), std::move(outcome.added_messages)});
}

void prepare_deferred_call(Run& run, const OpenCall& open, ToolCallRequest& call, CallOutcome& outcome) {
  const record::CallDeferred& deferral = *open.deferral;
  const auto& results = run.root.get_state().submitted_results;
  const auto result = results.find(open.call->id);
  if (result == results.end() && !has_expired(deferral.request)) {
    outcome.suspension = Suspension{{deferral.request}};
    return;
  }
  // A client's tool may be absent from the attempt that gets its result. The run's own hooks still apply.
  if (call.tool == nullptr) call.tool = &call.substitute_tool.emplace(make_external_tool(call.action.tool, "", {}));
  outcome.added_messages = deferral.added;
  const ToolResult* submitted = result != results.end() ? &result->second : nullptr;
  const auto get_result = [submitted, name = call.action.tool] {
    if (submitted != nullptr) return to_submitted_output(*submitted);
    throw ToolTimeout(name + " timed out: no result arrived. Its outcome is unknown: it may have taken effect.");
  };
  call.guarded = GuardedCall{.arguments = deferral.arguments, .is_approved = true, .get_submitted_result = get_result};
}

}  // namespace libagent::detail
