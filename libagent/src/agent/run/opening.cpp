#include "agent/control/run_monitor.hpp"
#include "agent/durable/run_edit.hpp"
#include "agent/durable/stored_logs.hpp"
#include "agent/run/lifecycle.hpp"
#include "agent/state/replay.hpp"
#include "agent/state/submission.hpp"
#include "support/async/start_throttle.hpp"

namespace libagent::detail {
namespace {

void set_timeout(Run& run, std::optional<Duration> timeout) {
  if (timeout) run.cancellation.get_task()->set_deadline(deadline_after(*timeout));
}

// `status` is that of the stored run. A worker that stalled after its claim may find that the run has moved on.
void check_admission(Run& run, RunStatus status) {
  std::optional<Error> error = run.permit ? run.permit->get_rejection() : std::nullopt;
  if (run.worker_claim && status != RunStatus::queued && status != RunStatus::running) {
    error.emplace(ErrorCode::conflict, "cannot resume run_id '" + run.scope.run_id + "': its status is '" +
                                           std::string(to_string(status)) + "', expected 'queued' or 'running'");
  }
  if (!error) return;
  run.phase = RunPhase::rejected;
  throw Error(*error);
}

void check_can_be_stored(const Run& run, bool has_run_id) {
  if (!run.get_config().memory && !run.settings.resuming) {
    throw Error(ErrorCode::invalid_config, "a session_id or a run_id needs an agent with a `memory` to keep it in");
  }
  if (has_run_id && !run.definition->strategy.is_resumable) {
    throw Error(ErrorCode::invalid_config, "an entrypoint cannot be resumed, so it takes no run_id");
  }
}

// Records the start of a new run, or checks that a stored one is the run that the caller means.
void initialize_state(Run& run, RunStatus status, std::string query) {
  RunSettings::Values& settings = run.settings;
  const RunState& state = run.get_state();
  if (run.link ? state.messages.empty() : status == RunStatus::none) {
    if (settings.resuming) throw_no_such_run(settings.run_id);
    if (!settings.decisions.empty() || !settings.tool_results.empty())
      throw Error(ErrorCode::conflict, "decisions and results are for a paused run, and this one is new");
    auto records = make_initial_records(run.get_agent_name(), std::move(query), make_random_id(""), settings);
    for (auto& change : records) run.recorder.record(std::move(change));
  } else if (settings.resuming) {
    state.check_is_same_run(run.scope.run_id, run.get_config().name, state.get_own_messages().front(),
                            state.start.session_id);
  } else if (!run.link) {
    const Message message = Message::user(std::move(query), settings.attachments);
    state.check_is_same_run(run.scope.run_id, run.get_config().name, message, settings.session_id);
  }
}

// Completes the settings and the scope from the run's factory and from its `Started` record.
void restore_settings(Run& run) {
  RunSettings::Values& settings = run.settings;
  const record::Started& start = run.get_state().start;
  if (const auto factory = std::exchange(settings.factory, nullptr)) {
    RunSettings completed(settings);
    completed.dependencies() = run.scope.dependencies;
    factory(RunOrigin{run.scope.tenant, run.scope.run_id, start.session_id, start.metadata}, completed);
    settings = std::move(completed).take();
    run.scope.dependencies = std::move(settings.dependencies);
    set_timeout(run, settings.timeout);
  }
  if (!settings.timeout && start.timeout_ms) set_timeout(run, Duration(*start.timeout_ms));
  if (!settings.output && start.output_schema) {
    settings.output = std::make_shared<const ToolSpec>(ToolSpec{"answer", "", Schema(*start.output_schema)});
  }
  run.scope.session_id = run.link ? run.parent->scope.session_id : start.session_id;
  run.scope.nonce = start.nonce;
}

// Returns the records of the caller's decisions and results that are new.
std::vector<record::Record> get_new_submissions(const Run& run) {
  std::vector<record::Record> records;
  std::ranges::move(get_new_decisions(run.get_state(), run.settings.decisions), std::back_inserter(records));
  if (const auto& results = run.settings.tool_results; !results.empty())
    std::ranges::move(get_new_results(run.get_state(), results, get_unix_time_ms()), std::back_inserter(records));
  return records;
}

void enter_running_phase(Run& run, bool has_run_id, std::vector<record::Record> submissions) {
  run.phase = RunPhase::running;
  if (has_run_id) {
    run.recorder.get_journal()->start_writing();
    run.recorder.get_journal()->start_reading_inbox();
  }
  for (auto& submission : submissions) run.recorder.record(std::move(submission));
  if (run.link) return;
  run.call_ids.add_all(run.get_state());
  fence_documents(run);
}

asio::awaitable<void> fail_interrupted_run(Run& run) {
  const Error error(ErrorCode::limit_exceeded,
                    "the run's worker died or lost its lease in " + std::to_string(run.worker_claim->claim_count - 1) +
                        " consecutive attempts (max_interrupted_attempts)" + describe_running_tools(run.get_state()));
  co_await start_ending_run(*run.recorder.get_journal(), run.get_state());
  throw Error(error);
}

// Waits for the earlier turns of this process, and loads the journal of a run that has a `run_id`.
asio::awaitable<RunStatus> open_store(Run& run, bool has_run_id) {
  check_can_be_stored(run, has_run_id);
  Journal& journal = create_journal(run);
  if (run.session_ticket) co_await run.session_ticket->wait_until_first(run.get_config().limits.lock_wait);
  if (!has_run_id) co_return RunStatus::none;
  const RunStatus status = co_await journal.load();
  if (run.worker_claim) check_admission(run, status);
  if (status != RunStatus::finished) RunMonitor::start(run);
  if (run.worker_claim && run.worker_claim->claim_count > run.worker_claim->options->max_interrupted_attempts)
    co_await fail_interrupted_run(run);
  co_return status;
}

}  // namespace

asio::awaitable<void> open_run(Run& run, std::string query) {
  constexpr EstimatedCpuTime start_cost{50};
  // A worker's run already holds a lease, which only its journal can release, so it is admitted after loading.
  const bool is_claimed = run.worker_claim != nullptr;
  if (!is_claimed) check_admission(run, RunStatus::none);
  set_timeout(run, run.settings.timeout ? run.settings.timeout : run.get_config().limits.timeout);
  if (!run.link && !is_claimed) co_await wait_for_start_permit(start_cost);

  const bool has_run_id = run.settings.resuming || !run.settings.run_id.empty();
  RunStatus status = RunStatus::none;
  if (has_run_id || !run.settings.session_id.empty()) status = co_await open_store(run, has_run_id);
  initialize_state(run, status, std::move(query));
  auto submissions = get_new_submissions(run);
  if (status == RunStatus::finished) {
    run.phase = RunPhase::replayed;
    co_return;
  }

  restore_settings(run);
  auto tools = make_non_owning(run.definition->tools);
  if (const auto& cache = run.definition->tool_source_cache) tools = co_await cache->get_tools(*run.definition);
  run.tools.select(std::move(tools), run.get_state(), run.settings);
  if (!run.link && !run.scope.session_id.empty()) {
    const bool has_model = run.definition->strategy.adapt_model != nullptr;
    co_await run.recorder.get_journal()->get_session().attach(&run.get_config().context, has_model);
    run.session_ticket.reset();
  }
  enter_running_phase(run, has_run_id, std::move(submissions));
}

}  // namespace libagent::detail
