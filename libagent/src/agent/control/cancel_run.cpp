#include "agent/control/signals.hpp"
#include "agent/durable/run_edit.hpp"
#include "agent/durable/stored_logs.hpp"
#include "support/posix/random.hpp"

#include <libagent/agent/runs.hpp>

namespace libagent {
namespace {

// Returns whether this call ended the run. It does not while another owner has the run or its session.
asio::awaitable<bool> try_end_cancelled_run(Memory memory, LogKey key, bool seizes) {
  const Lease lease{make_random_id(""), RunLimits().lease};
  if (seizes) co_await memory->get_coordinator()->seize_run(key, lease);
  bool is_ended = false;
  const RunEdit edit = [&](Journal& journal, const RunState& state, RunStatus status) -> asio::awaitable<RunStatus> {
    if (status == RunStatus::none || is_terminal(status)) co_return RunStatus::none;
    is_ended = true;
    co_return co_await end_run(journal, state, make_cancel_error());
  };
  const bool is_committed = co_await try_edit_run(memory, key, edit, lease.owner);
  co_return is_committed&& is_ended;
}

asio::awaitable<bool> has_cancelled_status(Memory memory, LogInfo log) {
  if (log.state.status != RunStatus::failed) co_return false;
  const auto last = co_await read_entries(memory, log.key, log.length - 1, 1);
  co_return get_stored_error(last.front()).code() == ErrorCode::cancelled;
}

// An executing attempt is asked to stop, so that it records its usage and its results. If it does not, it is fenced.
asio::awaitable<bool> cancel_stored_run(Memory memory, LogKey key) {
  constexpr Duration repeat_interval(50);
  BaseCoordinator& coordinator = require_coordinator(*memory, "cancel_run");
  SignalQueue signals(memory, make_follower_topic(key));
  const auto deadline = deadline_after(RunLimits().lock_wait);
  for (auto seize_time = deadline_after(cancel_grace_period);;) {
    const auto log = co_await find_log(memory, key);
    if (!log) throw_no_such_run(key.id);
    if (is_terminal(log->state.status)) co_return co_await has_cancelled_status(memory, *log);
    if (get_current_time() >= deadline) throw_lock_timeout(key);
    publish_signal(coordinator, make_run_topic(key), RunSignal::cancel, std::to_string(log->length));
    const bool seizes = get_current_time() >= seize_time;
    const bool is_ended = co_await try_end_cancelled_run(memory, key, seizes);
    if (is_ended) co_return true;
    // Two callers that seized the run in every round could fence each other for ever.
    if (seizes) seize_time = deadline_after(cancel_grace_period);
    for (const auto repeat_time = deadline_after(repeat_interval);;) {
      const auto payload = co_await signals.receive(repeat_time);
      if (!payload || payload->starts_with(static_cast<char>(FollowerSignal::ended))) break;
    }
  }
}

}  // namespace

asio::awaitable<bool> Runs::cancel_run(std::string id) const {
  return cancel_stored_run(memory_, make_key(std::move(id)));
}

}  // namespace libagent
