#include "agent/run/lifecycle.hpp"

#include "agent/control/steering.hpp"
#include "agent/state/call_report.hpp"
#include "agent/state/results.hpp"

namespace libagent::detail {
namespace {

RunResult take_result(Run& run, bool with_intermediate_steps) {
  const RunState& state = run.get_state();
  const std::size_t history_length = state.session_position ? 0 : state.query_index;
  RunResult result = make_run_result(run.recorder.take_state(), run.scope.run_id, with_intermediate_steps);
  const auto& add_transcript = run.definition->strategy.add_transcript;
  if (add_transcript && history_length < result.messages.size())
    add_transcript(std::span(result.messages).subspan(history_length), result);
  return result;
}

// The parent's model reads a child run's error, and must learn from it which calls were made.
Error make_reported_error(const Run& run, const Error& error) {
  if (!run.link || run.parent->definition->strategy.adapt_model == nullptr) return error;
  return {error.code(), error.what() + describe_child_calls(run.get_state()), error.details()};
}

// Ends the run's span and emits its last event. Returns the exception for the caller, or null on success.
std::exception_ptr report_run(Run& run, PendingCalls pending_calls) {
  run.phase = RunPhase::reporting;
  if (!pending_calls.empty()) run.cancellation.on_paused();
  std::optional<Error> error = run.cancellation.get_error();
  if (error) error = make_reported_error(run, *error);
  const bool is_suspended = !error && !pending_calls.empty();
  run.tracing.on_run_ended(is_suspended);
  if (!error && !run.link && run.events.has_subscriber()) {
    const std::size_t cursor = run.recorder.get_last_cursor();
    is_suspended ? run.events.emit(Paused{run.scope.run_id, pending_calls}, cursor)
                 : run.events.emit(Answer{run.get_state().output.value()}, cursor);
  }
  if (!error && !is_suspended) return nullptr;
  if (is_suspended && run.link) return std::make_exception_ptr(CallSuspended(std::move(pending_calls)));
  // A supervisor's call is repeated whenever one of its workers is resumed, and must then find this worker's failure.
  if (run.link && run.link->call_depth > 0 && !has_unmade_approved_call(run.root.get_state(), run.get_state()))
    run.recorder.record(record::Failed{error->code(), error->what()});

  std::string partial_output = run.get_state().partial_output;
  RunResult partial = take_result(run, true);
  if (partial.output.empty()) partial.output = std::move(partial_output);
  if (is_suspended) return std::make_exception_ptr(RunPaused(partial, std::move(pending_calls)));
  const RunError failure(*error, std::move(partial), run.cancellation.get_cause());
  if (error->code() == ErrorCode::max_steps_exceeded)
    return std::make_exception_ptr(MaxStepsExceeded(failure, failure.partial(), failure.cause()));
  if (error->code() == ErrorCode::max_rounds_exceeded)
    return std::make_exception_ptr(MaxRoundsExceeded(failure, failure.partial(), failure.cause()));
  return std::make_exception_ptr(failure);
}

bool is_cancelled_with_parent_call(const Run& run) {
  return run.link && (run.parent->cancellation.is_stopping() ||
                      run.link->call_cancellation.cancelled() != asio::cancellation_type::none);
}

// Removes the calls whose results were submitted while other calls were executing. Returns false if there were none.
bool remove_completed_calls(const Run& run, PendingCalls& calls) {
  const auto& results = run.root.get_state().submitted_results;
  return !run.link && std::erase_if(calls, [&](const PendingCall& call) { return results.contains(call.call_id); }) > 0;
}

// One attempt, from its admission to its last event: open, loop, close, report. Throws unless the run has its output.
asio::awaitable<void> execute_lifecycle(Run& run, std::string query) {
  PendingCalls pending_calls;
  for (bool is_closed = false; !is_closed;) {
    try {
      if (run.phase == RunPhase::opening) co_await open_run(run, std::exchange(query, {}));
      run.tracing.on_run_opened();
      run.cancellation.throw_if_stopping();
      while (run.phase == RunPhase::running) {
        pending_calls = co_await run.definition->strategy.execute(run);
        if (!remove_completed_calls(run, pending_calls) || !pending_calls.empty()) break;
      }
    } catch (...) {
      if (is_cancelled_with_parent_call(run)) {
        run.tracing.on_run_cancelled();
        throw;
      }
      run.cancellation.set_exception(std::current_exception());
    }
    if (run.cancellation.get_error()) pending_calls.clear();
    const RunPhase last_phase = std::exchange(run.phase, RunPhase::closing);
    if (run.link) break;
    receive_stream_input(run, true);
    if (run.recorder.get_journal() == nullptr && pending_calls.empty() && !run.scope.has_documents) break;
    co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
    is_closed = co_await try_close_run(run, last_phase, pending_calls);
    if (!is_closed) co_await asio::this_coro::reset_cancellation_state();
  }
  if (const auto failure = report_run(run, std::move(pending_calls))) std::rethrow_exception(failure);
}

}  // namespace

void start_run(std::shared_ptr<Run> run, std::string query, asio::cancellation_slot slot, RunCallback on_complete) {
  run->permit = AdmissionPermit::request(*run);
  if (const auto& session_id = run->settings.session_id; !session_id.empty())
    run->session_ticket = std::make_unique<SessionTicket>(*run->definition->memory, run->scope.tenant, session_id);
  auto lifecycle = execute_lifecycle(*run, std::move(query));
  CancellableTask& task = *run->cancellation.get_task();
  auto complete = [run = std::move(run), on_complete = std::move(on_complete)](std::exception_ptr error) mutable {
    // On an executor that never runs a function inline, a cancellation can keep the coroutine from starting.
    if (run->phase == RunPhase::opening) {
      run->cancellation.set_exception(error);
      receive_stream_input(*run, true);
      error = report_run(*run, {});
    }
    RunResult result = error ? RunResult() : take_result(*run, run->get_config().return_intermediate_steps);
    // The host may destroy what the run's tools and dependencies refer to as soon as `on_complete` is called.
    run.reset();
    on_complete(std::move(error), std::move(result));
  };
  task.start(std::move(lifecycle), slot, std::move(complete));
}

asio::awaitable<std::string> execute_child_run(ParentLink link, std::shared_ptr<const RunnerDefinition> definition,
                                               std::string query, RunSettings settings) {
  link.call_cancellation = co_await asio::this_coro::cancellation_state;
  const auto& strand = link.parent.cancellation.get_task()->get_executor();
  const auto run = std::make_shared<Run>(std::move(definition), std::move(settings), strand, nullptr,
                                         std::make_unique<const ParentLink>(std::move(link)));
  if (const auto& failed = run->get_state().last_failure; !failed.message.empty())
    throw Error(failed.code, failed.message);
  co_await run->cancellation.get_task()->run(execute_lifecycle(*run, std::move(query)));
  co_return run->get_state().output.value();
}

}  // namespace libagent::detail
