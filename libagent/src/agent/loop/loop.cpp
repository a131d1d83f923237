#include "agent/loop/loop.hpp"

#include "agent/control/steering.hpp"

namespace libagent::detail {
namespace {

// A client that disconnects does not cancel the step that holds an approved call. A worker has no client.
void protect_approved_calls(Run& run) {
  if (run.link || run.worker_claim) return;
  CancellableTask& task = *run.cancellation.get_task();
  has_open_approved_call(run.get_state()) ? task.protect(run.get_config().limits.approved_call_grace_period)
                                          : task.unprotect();
}

// A cancellation that was deferred takes effect after the last step, at any depth, that holds an approved call.
void unprotect_after_step(Run& run) {
  const RunState& root = run.root.get_state();
  if (!root.decisions.empty() && !has_open_approved_call(root)) run.root.cancellation.get_task()->unprotect();
}

// A message that the run has accepted always gets a reply.
void check_step_limit(const Run& run) {
  const RunState& state = run.get_state();
  const int max_steps = run.settings.max_steps.value_or(state.start.max_steps.value_or(run.get_config().max_steps));
  if (state.steps < max_steps || state.ends_with_input) return;
  throw Error(ErrorCode::max_steps_exceeded, "no answer within max_steps = " + std::to_string(max_steps));
}

}  // namespace

asio::awaitable<PendingCalls> execute_loop(Run& run) {
  const RunState& state = run.get_state();
  const auto& before_step = run.definition->strategy.before_step;
  protect_approved_calls(run);
  PendingCalls pending_calls;
  while (pending_calls.empty()) {
    if (may_have_input(run)) co_await deliver_input(run);
    if (before_step && !state.output && state.open_calls.empty()) before_step(run);
    if (state.output && try_close_input(run)) break;
    if (state.output) continue;
    run.cancellation.throw_if_stopping();
    if (AdmissionPermit::is_requeuing(run)) co_await run.root.permit->wait_for_requeue();

    StepPlan plan = make_step_plan(run);
    if (state.open_calls.empty()) {
      check_step_limit(run);
      co_await take_model_turn(run, plan);
    }
    if (state.open_calls.empty()) continue;
    if (state.offered_tools) plan.tools = restrict_tools(*plan.tools, *state.offered_tools);
    pending_calls = co_await execute_open_calls(run, plan);
    if (pending_calls.empty()) unprotect_after_step(run);
  }
  co_return pending_calls;
}

}  // namespace libagent::detail
