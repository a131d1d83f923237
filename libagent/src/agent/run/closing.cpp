#include "agent/control/run_monitor.hpp"
#include "agent/run/lifecycle.hpp"
#include "support/store/removal.hpp"

namespace libagent::detail {
namespace {

void record_attempt_end(Run& run, const AttemptEnd& end, const FinalStatus& final_status, PendingCalls& pending_calls) {
  Journal& journal = *run.recorder.get_journal();
  const bool was_running = end.phase == RunPhase::running;
  if (final_status.status == RunStatus::paused) {
    journal.start_writing();
    run.recorder.record(record::ApprovalRequested{pending_calls});
  }
  if (!end.error) return;
  if (final_status.delay) {
    journal.start_writing();
    journal.record(record::Requeued{end.error->code(), end.error->what()});
  } else if (final_status.status == RunStatus::failed) {
    if (run.worker_claim) journal.start_writing();
    if (was_running) journal.record_rejection(*end.error, run.definition->strategy.adapt_model != nullptr);
    if (end.is_cancel_requested && was_running) journal.record_interrupted_calls();
    journal.record_failure(*end.error);
  } else {
    journal.record_unstored_usage(*end.error);
  }
}

// A run without a run_id of the host's gets a journal only when it pauses.
asio::awaitable<void> open_journal_for_pause(Run& run) {
  if (run.settings.output) run.recorder.record(record::OutputSchemaSet{run.settings.output->schema.json()});
  Journal& journal = run.recorder.get_journal() != nullptr ? *run.recorder.get_journal() : create_journal(run);
  try {
    if (journal.get_session().is_attached()) co_await journal.get_session().adopt_journal();
    co_await journal.load();
  } catch (...) {
    run.cancellation.set_exception(std::current_exception());
  }
}

// Removes the documents and the journal that nothing else would remove.
asio::awaitable<void> remove_temporary_data(Run& run) {
  const LogKey key{run.scope.tenant, LogKind::run, run.scope.run_id};
  const bool is_temporary =
      run.recorder.is_durable() ? !run.get_config().memory : run.settings.run_id.empty() && run.scope.has_documents;
  if (is_temporary) co_await try_remove_log(run.definition->memory, key);
  for (const Memory& store : run.child_stores) co_await try_remove_log(store, key);
}

asio::awaitable<bool> commit_attempt_end(Run& run, RunPhase last_phase, PendingCalls& pending_calls) {
  if (!pending_calls.empty() && !run.recorder.is_durable()) co_await open_journal_for_pause(run);
  FinalStatus final_status{RunStatus::none};
  if (Journal* journal = run.recorder.get_journal()) {
    SessionLog& session = journal->get_session();
    if (session.is_attached()) co_await session.try_update_documents(pending_calls.empty());
    const AttemptEnd end = describe_attempt_end(run, last_phase, !pending_calls.empty());
    final_status = get_final_status(end);
    const bool failed_to_open = final_status.status == RunStatus::failed && last_phase != RunPhase::running;
    if (failed_to_open && run.get_state().session_position && !session.is_attached()) co_await session.try_release();
    record_attempt_end(run, end, final_status, pending_calls);
    const bool is_closed = co_await journal->close(final_status);
    if (!is_closed) co_return false;
  }
  if (!run.recorder.is_durable() || final_status.status == RunStatus::finished) co_await remove_temporary_data(run);
  co_return true;
}

}  // namespace

AttemptEnd describe_attempt_end(const Run& run, RunPhase last_phase, bool is_suspended) {
  AttemptEnd end{.owner = run.worker_claim ? RunOwner::worker : RunOwner::host,
                 .phase = last_phase,
                 .journal = run.recorder.get_journal()->get_state(),
                 .error = run.cancellation.get_error(),
                 .has_cause = run.cancellation.get_cause() != nullptr,
                 .is_suspended = is_suspended,
                 .is_cancel_requested = run.monitor && run.monitor->is_cancel_requested(),
                 .can_delay = run.worker_claim && run.definition->memory->get_coordinator() != nullptr};
  if (end.can_delay && end.error)
    end.retry_delay = run.worker_claim->options->retry.delay_after(end.error->details(), run.get_state().retry_count);
  return end;
}

asio::awaitable<bool> try_close_run(Run& run, RunPhase last_phase, PendingCalls& pending_calls) {
  bool is_closed = true;
  try {
    is_closed = co_await commit_attempt_end(run, last_phase, pending_calls);
  } catch (...) {
    run.cancellation.set_error(to_error(std::current_exception()));
  }
  if (!is_closed) run.phase = RunPhase::running;
  if (is_closed && run.monitor) run.monitor->stop();
  co_return is_closed;
}

}  // namespace libagent::detail
