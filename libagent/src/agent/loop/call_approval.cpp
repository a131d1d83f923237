#include "agent/loop/call_approval.hpp"

#include "agent/loop/call_deferral.hpp"
#include "agent/state/results.hpp"
#include "support/tool/guard.hpp"

#include <libagent/core/text.hpp>

namespace libagent::detail {
namespace {

Duration get_approval_timeout(const Run& run) {
  Duration timeout = Duration::max();
  for (const Run* owner = &run; owner != nullptr; owner = owner->parent)
    timeout = std::min(timeout, owner->get_config().limits.approval_timeout.value_or(timeout));
  return timeout;
}

void suspend_for_correction(Run& run, PendingCalls calls, const std::string& reason, CallOutcome& outcome) {
  run.root.cancellation.set_error_after_pause(
      {ErrorCode::invalid_config,
       "cannot make the call '" + calls.front().call_id + "' of " + calls.front().tool +
           ", which remains pending: " + clip(reason, run.get_config().limits.max_tool_error_bytes)});
  outcome.suspension = Suspension{std::move(calls)};
}

void withdraw_approval(Run& run, const ToolCallRequest& call, const std::string& reason, CallOutcome& outcome) {
  PendingCall request = run.root.get_state().approval_requests.at(call.action.call_id);
  // An edit is validated against this schema, and must be able to supply a new argument.
  if (call.tool != nullptr) request.schema = call.tool->args_schema();
  suspend_for_correction(run, PendingCalls(1, request), reason, outcome);
}

// The depth of approved arguments was checked before the decision.
void prepare_approved_call(Run& run, const Decision& decision, ToolCallRequest& call, CallOutcome& outcome) {
  if (call.tool == nullptr) return withdraw_approval(run, call, "this attempt has no such tool", outcome);
  call.action.arguments =
      decision.arguments.value_or(run.root.get_state().approval_requests.at(decision.call_id).arguments);
  try {
    call.guarded = GuardedCall{call.tool->check_arguments(call.action.arguments), true};
  } catch (const InvalidArguments& error) {
    withdraw_approval(run, call, error.what(), outcome);
  }
}

// Returns the arguments that `before_tool` was given when it produced the `approved` ones, or the person's edit.
json::object get_hook_input(const Run& run, const ToolCallRequest& call, const json::object& approved) {
  const RunState& root = run.root.get_state();
  const std::string& id = call.action.call_id;
  if (root.decisions.at(id).arguments) return approved;
  try {
    if (const auto edit = root.earlier_edits.find(id); edit != root.earlier_edits.end())
      return call.tool->check_arguments(edit->second);
    const auto& open_calls = run.get_state().open_calls;
    const auto open = std::ranges::find(open_calls, id, [](const OpenCall& other) { return other.call->id; });
    return call.tool->check_arguments(make_action(*open->call).arguments);
  } catch (const InvalidArguments&) {
    return approved;
  }
}

// The texts are compared too, because 50.0 is stored as 50, which Boost.JSON treats as different.
bool are_same_arguments(const json::object& left, const json::object& right) {
  return left == right || json_text(left) == json_text(right);
}

// The hooks get their earlier input, so that they can still veto the call but do not apply a change twice.
asio::awaitable<void> guard_approved_call(CallContext& context, ToolCallRequest& call, GuardedCall& guarded) {
  const json::object approved = guarded.arguments;
  guarded.arguments = get_hook_input(context.get_run(), call, approved);
  const bool is_hook_result = !are_same_arguments(guarded.arguments, approved);
  co_await guard_call(*call.tool, guarded, context);
  guarded.is_approved = is_hook_result || are_same_arguments(guarded.arguments, approved);
  if (guarded.is_approved) guarded.arguments = approved;
}

}  // namespace

void prepare_call(Run& run, std::size_t index, ToolCallRequest& call, CallOutcome& outcome) {
  const RunState& root = run.root.get_state();
  const OpenCall& open = run.get_state().open_calls[index];
  if (open.deferral) return prepare_deferred_call(run, open, call, outcome);
  const Decision* decision = find_decision(root, open.call->id);
  if (call.tool != nullptr && call.tool->base().resumes() && run.recorder.can_suspend()) call.open_call_index = index;

  if (open.is_started && !call.open_call_index && (call.tool == nullptr || !call.tool->base().idempotent())) {
    const Text text{
        "This call was interrupted, so its outcome is unknown: it may or may not have taken effect. It was not "
        "repeated."};
    outcome.result = {open.call->id, open.call->name, {text}, true};
  } else if (decision != nullptr && !decision->approved) {
    outcome.result = make_denial_result(*open.call, *decision);
  } else if (decision != nullptr) {
    prepare_approved_call(run, *decision, call, outcome);
  } else if (root.approval_requests.contains(open.call->id)) {
    outcome.suspension = find_suspension(root, open);
  } else if (call.tool != nullptr) {
    try {
      call.guarded = GuardedCall{
          validate_arguments(*call.tool, call.action.arguments, run.get_config().limits.max_argument_depth)};
    } catch (const InvalidArguments&) {
      call.rejection = std::current_exception();
    }
  }
}

asio::awaitable<void> apply_guards(CallContext& context, ToolCallRequest& call) {
  const auto cancellation = co_await asio::this_coro::cancellation_state;
  GuardedCall& guarded = call.guarded.value();
  auto hooks =
      guarded.is_approved ? guard_approved_call(context, call, guarded) : guard_call(*call.tool, guarded, context);
  try {
    co_await std::move(hooks);
  } catch (...) {
    if (context.get_run().cancellation.is_stopping() || cancellation.cancelled() != asio::cancellation_type::none)
      throw;
    call.rejection = std::current_exception();
    call.guarded.reset();
  }
}

void request_approval(const Run& run, const ToolCallRequest& call, CallOutcome& outcome) {
  if (!call.guarded || call.guarded->is_approved || !run.recorder.can_suspend()) return;
  if (!needs_decision(*call.tool, call.guarded->arguments)) return;
  const PendingCall request{call.action.call_id,
                            call.action.tool,
                            call.guarded->arguments,
                            call.tool->args_schema(),
                            run.link ? run.link->source->agent : "",
                            get_expiry_time(get_approval_timeout(run))};
  outcome.suspension = Suspension{{request}};
}

void keep_unmade_calls_pending(Run& run, std::size_t index, const ToolCallRequest& call, CallOutcome& outcome) {
  const RunState& root = run.root.get_state();
  if (root.approval_requests.empty() || outcome.suspension || find_exception<Veto>(outcome.error)) return;
  const Decision* decision = find_decision(root, call.action.call_id);
  if (decision != nullptr && !decision->approved) return;
  if (decision != nullptr && is_missing_dependency(outcome.error))
    return withdraw_approval(run, call, get_exception_text(get_original_error(outcome.error)), outcome);

  PendingCalls unmade_calls;
  for (const RunState& child : run.get_state().open_calls[index].children)
    std::ranges::move(get_unmade_calls(root, child), std::back_inserter(unmade_calls));
  // A child run that was continued, and failed for a reason of its own, discards its undecided calls.
  const bool was_continued = call.open_call_index && !call.rejection;
  const auto has_approval = [&](const PendingCall& unmade) { return is_approved(root, unmade.call_id); };
  if (unmade_calls.empty() || (was_continued && std::ranges::none_of(unmade_calls, has_approval))) return;
  const std::string problem = call.tool != nullptr ? result_text(outcome.result.content) : "there is no such tool";
  suspend_for_correction(run, std::move(unmade_calls),
                         "the enclosing call of " + call.action.tool + " did not reach it: " + problem, outcome);
}

}  // namespace libagent::detail
