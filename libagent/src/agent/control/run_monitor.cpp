#include "agent/control/run_monitor.hpp"

#include "agent/durable/run_edit.hpp"
#include "agent/run/lifecycle.hpp"
#include "agent/state/submission.hpp"

namespace libagent::detail {
namespace {

LogWriter& get_log_writer(const Run& run) { return run.root.recorder.get_journal()->get_writer(); }

}  // namespace

RunMonitor::RunMonitor(Run& run)
    : run_(run.weak_from_this()),
      task_(std::make_shared<CancellableTask>(run.cancellation.get_task()->get_executor())),
      signals_(run.definition->memory, make_run_topic(get_log_writer(run).options.run_key)),
      loaded_length_(get_log_writer(run).get_committed_length(LogKind::run)) {
  if (run.worker_claim)
    check_interval_ =
        std::max(Duration(1), std::min(run.get_config().limits.lease, run.worker_claim->options->stall_timeout) / 3);
  if (run.definition->memory->get_coordinator() == nullptr) return;
  publisher_.emplace(run.definition->memory, get_log_writer(run).options.run_key);
  if (loaded_length_ > 0) publisher_->publish(FollowerSignal::started);
}

void RunMonitor::start(Run& run) {
  if (!run.worker_claim && run.definition->memory->get_coordinator() == nullptr) return;
  run.monitor = std::make_shared<RunMonitor>(run);
  run.monitor->task_->start(monitor_run(run.monitor), {}, [](const std::exception_ptr& /*cancelled*/) {});
}

std::unique_ptr<LiveReply> RunMonitor::start_reply(const Run& run) {
  const std::shared_ptr<RunMonitor>& monitor = run.root.monitor;
  if (!monitor) return nullptr;
  monitor->record_activity();
  ReplyHeader header{.cursor = get_log_writer(run).get_committed_length(LogKind::run), .step = run.get_state().steps};
  for (const Run* inner = &run; inner->link; inner = inner->parent)
    header.path.insert(header.path.begin(), {inner->link->source->agent, inner->link->source->call_id});
  // The reply of an agent inside an ordinary tool is not stored, so a follower could never complete it.
  RunPublisher* publisher = monitor->publisher_ && run.recorder.is_durable() ? &*monitor->publisher_ : nullptr;
  return std::make_unique<LiveReply>(publisher, std::move(header),
                                     std::shared_ptr<Clock::time_point>(monitor, &monitor->activity_time_));
}

void RunMonitor::on_committed() {
  record_activity();
  if (publisher_ && publisher_->has_followers()) publisher_->publish(FollowerSignal::committed);
}

void RunMonitor::stop() {
  task_->cancel();
  if (publisher_ && (is_cancel_requested_ || publisher_->has_followers())) publisher_->publish(FollowerSignal::ended);
}

void RunMonitor::handle_signal(Run& run, std::string_view payload) {
  const auto kind = static_cast<RunSignal>(payload.front());
  if (kind != RunSignal::cancel) {
    if (publisher_) publisher_->add_follower(kind, payload.substr(1));
    return;
  }
  if (parse_signal_number(payload.substr(1)) < loaded_length_ || run.phase >= RunPhase::closing) return;
  is_cancel_requested_ = true;
  run.cancellation.stop(make_cancel_error());
}

// It does not hold the run while it waits, because a run is destroyed before its caller learns of its end.
asio::awaitable<void> RunMonitor::receive_result(asio::awaitable<std::optional<SubmittedResult>> reading) {
  try {
    auto result = co_await std::move(reading);
    const auto run = run_.lock();
    if (!result || !run || run->phase != RunPhase::running || run->cancellation.is_stopping()) co_return;
    std::vector<SubmittedResult> results;
    results.push_back(std::move(*result));
    for (auto& submitted : get_new_results(run->get_state(), results, get_unix_time_ms()))
      run->recorder.record(std::move(submitted));
    get_log_writer(*run).start_commit();
  } catch (const Error&) {
    co_return;  // The submitter repeats its signal, or finds the same conflict.
  }
}

// Stops a run that has stalled. Returns true if it has ignored a cancellation for the time of a lease.
bool RunMonitor::has_hung(Run& run) {
  if (run.phase >= RunPhase::closing) return false;
  const Duration stall_timeout = run.worker_claim->options->stall_timeout;
  if (std::chrono::floor<Duration>(get_current_time() - activity_time_) >= stall_timeout) {
    run.cancellation.stop({ErrorCode::deadline_exceeded,
                           "the run made no progress within stall_timeout = " + std::to_string(stall_timeout.count()) +
                               " ms" + describe_running_tools(run.get_state())});
  }
  if (run.cancellation.is_stopping())
    hang_deadline_ = std::min(hang_deadline_, deadline_after(run.get_config().limits.lease));
  return get_current_time() >= hang_deadline_;
}

// The attempt's own state is in use by the hung tool, so the run is ended from its journal.
asio::awaitable<void> RunMonitor::abandon_hung_run() {
  auto run = run_.lock();
  run->cancellation.set_exception(nullptr);
  const Error error = run->cancellation.get_error().value();
  const bool fails = get_final_status(describe_attempt_end(*run, run->phase, false)).status == RunStatus::failed;
  get_log_writer(*run).detach();
  if (run->permit) run->permit->release();
  const LogWriter::Options options = get_log_writer(*run).options;
  const auto release_slot = run->worker_claim->release_slot;
  run.reset();
  // The hung attempt may end meanwhile, and then stops this task.
  co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
  try {
    if (fails) co_await try_end_interrupted_run(options.memory, options.run_key, error, options.worker_lease);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the lease then expires, and another attempt follows
  }
  release_slot(std::make_exception_ptr(RunError(error, {.run_id = options.run_key.id}, nullptr)));
}

asio::awaitable<void> RunMonitor::monitor_run(std::shared_ptr<RunMonitor> self) {
  for (auto check_time = deadline_after(self->check_interval_);;) {
    const auto payload = co_await self->signals_.receive(check_time);
    auto run = self->run_.lock();
    if (!run) co_return;
    if (payload && payload->starts_with(static_cast<char>(RunSignal::result))) {
      auto reading =
          read_offered_result(run->definition->memory, get_log_writer(*run).options.run_key, payload->substr(1));
      run.reset();
      co_await self->receive_result(std::move(reading));
    } else if (payload) {
      self->handle_signal(*run, *payload);
    } else if (self->has_hung(*run)) {
      break;
    } else {
      check_time = deadline_after(self->check_interval_);
    }
  }
  co_await self->abandon_hung_run();
}

}  // namespace libagent::detail
