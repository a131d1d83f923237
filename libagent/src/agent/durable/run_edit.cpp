#include "agent/durable/run_edit.hpp"

#include "agent/control/signals.hpp"

namespace libagent::detail {
namespace {

asio::awaitable<void> edit_and_close(LogWriter::Options options, RunEdit edit) {
  RunState state;
  Journal journal(std::move(options), state);
  RunStatus status = RunStatus::none;
  std::exception_ptr failure;
  try {
    const RunStatus stored_status = co_await journal.load();
    status = co_await edit(journal, state, stored_status);
  } catch (...) {
    failure = std::current_exception();
  }
  co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
  co_await journal.close(FinalStatus{status});
  if (failure) std::rethrow_exception(failure);
  BaseCoordinator* coordinator = journal.get_writer().options.memory->get_coordinator();
  if (coordinator == nullptr || status == RunStatus::none) co_return;
  publish_signal(*coordinator, make_follower_topic(journal.get_writer().options.run_key), FollowerSignal::ended);
  // The end of a run may let the next turn of its session start.
  if (status != RunStatus::paused) coordinator->publish(make_queue_topic(state.start.agent), "");
}

}  // namespace

asio::awaitable<void> edit_run(Memory memory, LogKey key, RunEdit edit, EditOptions options) {
  const auto task = std::make_shared<CancellableTask>(co_await asio::this_coro::executor);
  LogWriter::Options writer_options{.memory = std::move(memory),
                                    .run_key = std::move(key),
                                    .lock_wait = options.lock_wait,
                                    .worker_lease = std::string(options.lease_owner)};
  auto work = edit_and_close(std::move(writer_options), std::move(edit));
  co_await task->run(std::move(work));
}

asio::awaitable<bool> try_edit_run(Memory memory, LogKey key, RunEdit edit, std::string lease_owner) {
  const EditOptions options{Duration::zero(), lease_owner};
  try {
    co_await edit_run(memory, key, edit, options);
  } catch (const Error& failure) {
    if (failure.code() != ErrorCode::conflict) throw;
    co_return false;
  }
  co_return true;
}

asio::awaitable<void> start_ending_run(Journal& journal, const RunState& state) {
  const LogWriter::Options& options = journal.get_writer().options;
  const LogKey session_key{options.run_key.tenant, LogKind::session, state.start.session_id};
  std::optional<LogInfo> session;
  if (state.session_position) session = co_await options.memory->find(session_key);
  try {
    // A run that was retried has not reserved its session again, and another turn may be using it.
    if (session && parse_session_metadata(*session).run == options.run_key.id)
      co_await journal.get_session().attach(nullptr, false);
  } catch (const Error& error) {
    // Its session was removed meanwhile, which must not keep the run from ending.
    if (error.code() != ErrorCode::conflict || error.details().retryable) throw;
  }
  journal.start_writing();
}

asio::awaitable<RunStatus> end_run(Journal& journal, const RunState& state, Error error) {
  co_await start_ending_run(journal, state);
  journal.record_interrupted_calls();
  journal.record_failure(error);
  co_return RunStatus::failed;
}

asio::awaitable<bool> try_end_interrupted_run(Memory memory, LogKey key, Error error, std::string lease_owner) {
  const RunEdit edit = [&](Journal& journal, const RunState& state, RunStatus status) -> asio::awaitable<RunStatus> {
    if (status != RunStatus::running) co_return RunStatus::none;
    co_return co_await end_run(journal, state, error);
  };
  co_return co_await try_edit_run(memory, key, edit, lease_owner);
}

Error get_stored_error(std::string_view last_entry) {
  const record::Entry last = record::decode_entry(last_entry);
  if (const auto* failed = std::get_if<record::Failed>(&last.record)) return {failed->code, failed->message};
  return {ErrorCode::store, "a worker could not read the run's journal, or the store was too full for it"};
}

}  // namespace libagent::detail
