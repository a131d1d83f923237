#include "agent/loop/budget.hpp"
#include "agent/loop/call_approval.hpp"
#include "agent/loop/call_deferral.hpp"
#include "agent/loop/loop.hpp"
#include "agent/state/results.hpp"
#include "agent/view/rejection.hpp"
#include "support/tool/guard.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace libagent::detail {
namespace {

// Returns the cursor of the call's action.
std::size_t record_call_start(Run& run, std::size_t index, const ToolCallRequest& call) {
  const OpenCall& open = run.get_state().open_calls[index];
  if (open.deferral || (call.open_call_index && open.is_started)) return 0;
  count_tool_call(run, 0);
  if (!run.recorder.is_durable()) return run.recorder.record(record::CallStarted{index});
  return run.recorder.record(record::CallStarted{index, call.action.call_id, call.action.tool, call.action.arguments});
}

void append_edit_marker(const RunState& root, const Action& action, CallOutcome& outcome) {
  const Decision* decision = find_decision(root, action.call_id);
  if (decision == nullptr || !decision->approved) return;
  if (!decision->arguments && !root.earlier_edits.contains(action.call_id)) return;
  const json::object& arguments = decision->arguments.value_or(root.approval_requests.at(action.call_id).arguments);
  outcome.result.content.emplace_back(Text{"A person changed this call's arguments to " + json_text(arguments)});
}

// Returns the cursor of the call's observation.
std::size_t record_call_end(Run& run, std::size_t index, CallOutcome& outcome) {
  run.tools.add(outcome.added_tools);
  attach_member_calls(run.get_state().open_calls[index], outcome.result);
  return run.recorder.record(record::CallEnded{index, std::move(outcome.result), std::move(outcome.added_messages),
                                               get_original_error(outcome.error)});
}

asio::awaitable<void> end_open_call(Run& run, std::size_t index, const Action& action, CallOutcome& outcome) {
  append_edit_marker(run.root.get_state(), action, outcome);
  const bool is_fatal = outcome.error && !run.get_config().handle_tool_errors;
  std::optional<Observation> observation;
  if (!is_fatal && run.events.has_subscriber())
    observation = make_observation(outcome.result, get_original_error(outcome.error));
  const std::size_t cursor = record_call_end(run, index, outcome);
  if (is_fatal) stop_for_tool_error(run, action.tool, outcome.error);
  if (run.recorder.commits_calls()) co_await commit_records(run);
  if (observation) run.events.emit(std::move(*observation), cursor);
  if (AdmissionPermit::is_requeuing(run)) run.root.permit->begin_requeue();
}

bool needs_guards(CallContext& context, const ToolCallRequest& call) {
  return call.guarded && !call.completes_deferred_call() && has_before_hooks(*call.tool, context);
}

asio::awaitable<void> advance_open_call(Run& run, const StepPlan& plan, std::size_t index,
                                        PendingCalls& pending_calls) {
  const auto& open_calls = run.get_state().open_calls;
  if (run.events.is_backpressured()) co_await run.events.wait_until_writable();
  if (open_calls.empty() || open_calls[index].result) co_return;
  if (AdmissionPermit::is_requeuing(run)) co_await run.root.permit->wait_for_requeue();

  ToolCallRequest call{make_action(*open_calls[index].call, run.get_config().limits.max_argument_depth)};
  call.tool = plan.tools->registry.find(call.action.tool);
  CallOutcome outcome;
  CallContext context(run, plan, call, outcome);
  prepare_call(run, index, call, outcome);
  if (needs_guards(context, call)) co_await apply_guards(context, call);
  request_approval(run, call, outcome);
  if (may_start(outcome)) {
    if (call.guarded) call.guarded->can_defer = run.recorder.can_suspend() && !call.completes_deferred_call();
    call.cursor = record_call_start(run, index, call);
    if (run.recorder.commits_calls()) co_await commit_records(run);
    co_await execute_tool_call(context, call, outcome);
  }
  if (outcome.deferral) {
    record_deferral(run, index, call, outcome);
    if (run.recorder.is_durable()) co_await commit_records(run);
  }
  keep_unmade_calls_pending(run, index, call, outcome);
  if (outcome.suspension) co_return outcome.suspension->append_to(pending_calls);
  co_await end_open_call(run, index, call.action, outcome);
}

asio::awaitable<void> process_indices(std::size_t& next_index, std::size_t count, const IndexedWork& work) {
  while (next_index < count) co_await work(next_index++);
}

asio::awaitable<void> process_in_parallel(std::size_t count, std::size_t task_count, const IndexedWork& work) {
  const auto strand = co_await asio::this_coro::executor;
  std::size_t next_index = 0;
  const auto make_task = [&] {
    return asio::co_spawn(strand, process_indices(next_index, count, work), asio::deferred);
  };
  std::vector<decltype(make_task())> tasks;
  tasks.reserve(task_count);
  while (tasks.size() < task_count) tasks.push_back(make_task());
  auto group = asio::experimental::make_parallel_group(std::move(tasks));
  const auto [order, errors] = co_await group.async_wait(asio::experimental::wait_for_all(), asio::use_awaitable);
  for (const auto& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace

asio::awaitable<void> for_each_index(std::size_t count, std::size_t max_parallel, const IndexedWork& work) {
  return count == 1 ? work(0) : process_in_parallel(count, std::min(count, max_parallel), work);
}

asio::awaitable<PendingCalls> execute_open_calls(Run& run, const StepPlan& plan) {
  run.cancellation.throw_if_stopping();
  PendingCalls pending_calls;
  const auto advance = [&](std::size_t index) { return advance_open_call(run, plan, index, pending_calls); };
  const IndexedWork work = std::cref(advance);
  co_await for_each_index(run.get_state().open_calls.size(), run.get_config().limits.max_parallel_tools, work);
  co_return pending_calls;
}

}  // namespace libagent::detail
