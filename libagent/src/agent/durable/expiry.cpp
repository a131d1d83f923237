#include "agent/durable/expiry.hpp"

#include "agent/durable/run_edit.hpp"
#include "agent/durable/session_metadata.hpp"
#include "agent/durable/stored_logs.hpp"
#include "agent/state/replay.hpp"
#include "agent/state/suspension.hpp"

#include <libagent/agent/sessions.hpp>

namespace libagent::detail {
namespace {

bool has_reached_age(const LogInfo& log, Duration age) {
  // The store's clock may be ahead of this one.
  return std::max(Duration(), std::chrono::floor<Duration>(std::chrono::system_clock::now() - log.updated)) >= age;
}

// A call whose result has timed out does not end its run.
bool have_all_expired(const PendingCalls& calls) {
  return std::ranges::all_of(calls, [](const PendingCall& call) { return !call.awaits_result && has_expired(call); });
}

void record_expiry(Journal& journal, const RunState& state) {
  for (const PendingCall& call : get_pending_calls(state)) {
    if (!call.awaits_result) journal.record(make_expiry_denial(call.call_id));
  }
  for (auto& ended : state.make_interrupted_results()) {
    const ToolCall& call = *state.open_calls[ended.index].call;
    const Decision* decision = find_decision(state, call.id);
    if (decision != nullptr && !decision->approved) ended.result = make_denial_result(call, *decision);
    journal.record(std::move(ended));
  }
  journal.record_failure(Error(ErrorCode::cancelled, "the run's approval requests expired"));
}

// Denies the pending calls of a paused run and fails it. Returns false if the run has changed since `paused` was read.
asio::awaitable<bool> end_paused_run(Memory memory, LogInfo paused) {
  bool is_ended = false;
  const RunEdit edit = [&](Journal& journal, const RunState& state, RunStatus status) -> asio::awaitable<RunStatus> {
    const auto log = co_await memory->find(paused.key);
    if (status != RunStatus::paused || !log || log->length != paused.length) co_return RunStatus::none;
    co_await start_ending_run(journal, state);
    record_expiry(journal, state);
    is_ended = true;
    co_return RunStatus::failed;
  };
  co_await edit_run(memory, paused.key, edit, EditOptions{Duration::zero()});
  co_return is_ended;
}

// These two return whether they removed the log.

asio::awaitable<bool> expire_paused_run(Memory memory, LogInfo run, Duration age) {
  const bool is_old = has_reached_age(run, age);
  if (!is_old) {
    const auto entries = co_await read_entries(memory, run.key, 0, run.length);
    if (!have_all_expired(get_pending_calls(replay(entries)))) co_return false;
  }
  const bool is_ended = co_await end_paused_run(memory, run);
  if (!is_ended || !is_old) co_return false;
  co_await remove_log(memory, run.key);
  co_return true;
}

asio::awaitable<bool> expire_reserved_session(Memory memory, LogInfo session, Duration age) {
  if (!has_reached_age(session, age)) co_return false;
  const LogKey run_key{session.key.tenant, LogKind::run, parse_session_metadata(session).run};
  const auto run = co_await memory->find(run_key);
  if (!run || run->state.status != RunStatus::paused || !has_reached_age(*run, age)) co_return false;
  const bool is_ended = co_await end_paused_run(memory, *run);
  if (!is_ended) co_return false;
  const Sessions sessions(memory, session.key.tenant);
  co_await sessions.remove(session.key.id);
  co_return true;
}

asio::awaitable<std::size_t> expire_tenant_logs(Memory memory, LogKey after, Duration age) {
  constexpr std::size_t page_size = 1024;
  const std::optional<std::string> tenant = after.tenant;
  std::size_t removed_count = co_await memory->expire(after.kind, age, tenant);
  for (;;) {
    const auto logs = co_await memory->list(after, page_size);
    removed_count += co_await expire_paused_logs(memory, logs, age);
    if (logs.size() < page_size) co_return removed_count;
    after = logs.back().key;
  }
}

}  // namespace

asio::awaitable<std::size_t> expire_paused_logs(Memory memory, const std::vector<LogInfo>& logs, Duration age) {
  std::size_t removed_count = 0;
  for (const LogInfo& log : logs) {
    if (log.state.status != RunStatus::paused) continue;
    const auto expire_paused = log.key.kind == LogKind::run ? expire_paused_run : expire_reserved_session;
    try {
      const bool is_removed = co_await expire_paused(memory, log, age);
      removed_count += is_removed ? 1 : 0;
    } catch (const Error& error) {
      // A log that is in use or corrupt must not keep the others from expiring.
      if (error.code() != ErrorCode::conflict && error.details().retryable) throw;
    }
  }
  co_return removed_count;
}

asio::awaitable<std::size_t> expire_runs(Memory memory, std::string tenant, Duration age) {
  return expire_tenant_logs(std::move(memory), {std::move(tenant), LogKind::run, ""}, age);
}

asio::awaitable<std::size_t> expire_sessions(Memory memory, std::string tenant, Duration age) {
  return expire_tenant_logs(std::move(memory), {std::move(tenant), LogKind::session, ""}, age);
}

}  // namespace libagent::detail
