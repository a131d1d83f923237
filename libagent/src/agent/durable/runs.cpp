#include "agent/control/result_submission.hpp"
#include "agent/durable/expiry.hpp"
#include "agent/durable/run_edit.hpp"
#include "agent/durable/stored_logs.hpp"
#include "agent/state/replay.hpp"
#include "agent/state/results.hpp"
#include "agent/state/submission.hpp"
#include "agent/state/suspension.hpp"
#include "support/posix/random.hpp"

#include <libagent/agent/runs.hpp>
#include <libagent/agent/tenants.hpp>

namespace libagent {
namespace {

void check_is_found(RunStatus status, const std::string& id) {
  if (status == RunStatus::none) throw_no_such_run(id);
}

asio::awaitable<std::string> submit_run(Memory memory, LogKey key, std::string agent, std::string query,
                                        RunSettings::Values settings) {
  check_id("an agent's name", agent);
  if (agent.empty())
    throw Error(ErrorCode::invalid_config, "a run is submitted to an agent by its name, which is empty");
  const Message query_message = Message::user(query, settings.attachments);
  const auto edit = [&](Journal& journal, const RunState& state, RunStatus status) -> asio::awaitable<RunStatus> {
    if (status != RunStatus::none) {
      state.check_is_same_run(key.id, agent, query_message, settings.session_id);
      co_return RunStatus::none;
    }
    for (auto& change : make_initial_records(agent, query, make_random_id(""), settings))
      journal.record(std::move(change));
    journal.start_writing();
    co_return RunStatus::queued;
  };
  // A run that is executing holds its lease, which a repeated submission need not wait for.
  if (const auto log = co_await find_log(memory, key); log) {
    const RunState state = co_await read_run_state(memory, *log);
    state.check_is_same_run(key.id, agent, query_message, settings.session_id);
  } else {
    co_await edit_run(memory, key, edit);
  }
  co_return key.id;
}

asio::awaitable<RunStatus> abandon_run(Journal& journal, const RunState& state, RunStatus status) {
  if (status == RunStatus::none || is_terminal(status)) co_return RunStatus::none;
  const Error error(ErrorCode::cancelled, "the run was abandoned");
  co_return co_await end_run(journal, state, error);
}

asio::awaitable<void> send_inbox_message(Memory memory, LogKey key, std::string text, std::string message_id) {
  check_id("an id", key.id);
  check_id("message_id", message_id);
  if (message_id.empty()) message_id = make_random_id("");
  const std::string checked = check_input(std::move(text));
  const bool is_accepted = co_await append_inbox_message(memory, key, message_id, checked);
  if (is_accepted) co_return;
  const auto log = co_await memory->find(key);
  if (!log) throw_no_such_run(key.id);
  throw Error(ErrorCode::conflict, "send_message: " + describe_log(key) + " has ended");
}

asio::awaitable<void> remove_run(Memory memory, LogKey key) {
  const auto log = co_await find_log(memory, key);
  if (log && !is_terminal(log->state.status)) {
    // Abandoning appends the run's messages to its session, and lets that session expire again.
    auto abandoning = edit_run(memory, key, abandon_run, EditOptions{Duration::zero()});
    try {
      co_await std::move(abandoning);
    } catch (const Error& error) {
      // A journal that is corrupt, or that fills the store, can still be removed.
      if (error.details().retryable) throw;
    }
  }
  co_await remove_log(memory, key);
}

asio::awaitable<StoredRun> get_run(Memory memory, LogKey key) {
  const auto log = co_await find_log(memory, key);
  check_is_found(log ? log->state.status : RunStatus::none, key.id);
  auto entries = co_await read_entries(memory, key, 0, log->length);
  const std::string last_entry = log->state.status == RunStatus::failed ? entries.back() : "";
  auto replaying = replay_off_loop(std::move(entries));
  RunState state = co_await std::move(replaying);
  StoredRun run{{key.tenant, key.id, state.start.session_id, state.start.metadata},
                state.start.agent,
                log->state.status,
                state.get_own_messages().front().text(),
                {},
                get_pending_calls(state)};
  if (run.status == RunStatus::failed) run.error = get_stored_error(last_entry);
  if (run.status != RunStatus::finished) {
    auto unreceived = co_await read_inbox_messages(memory, key, state.inbox_position);
    for (std::string& text : unreceived) state.apply(record::InputReceived{std::move(text), true});
  }
  run.result = make_run_result(std::move(state), key.id, true);
  co_return run;
}

asio::awaitable<std::optional<StoredRun>> find_session_run(Memory memory, LogKey session) {
  check_id("session_id", session.id);
  for (;;) {
    const auto log = co_await require_coordinator(*memory, "find_current_run").find_next_run(session);
    if (!log) co_return std::nullopt;
    StoredRun run = co_await get_run(memory, log->key);
    // If the run has ended meanwhile, the next one is current.
    if (!is_terminal(run.status) || is_terminal(log->state.status)) co_return run;
  }
}

asio::awaitable<QueueStatus> get_tenant_queue_status(Memory memory, std::optional<std::string> tenant) {
  co_return co_await require_coordinator(*memory, "get_queue_status").get_queue_status(tenant);
}

}  // namespace

Runs::Runs(Memory memory, std::string tenant) : memory_(std::move(memory)), tenant_(std::move(tenant)) {
  check_store(memory_, tenant_);
}

asio::awaitable<std::string> Runs::submit(std::string agent, std::string query, RunSettings settings) const {
  auto values = std::move(settings).take();
  if (!values.tenant.empty() && values.tenant != tenant_) {
    throw Error(ErrorCode::invalid_config,
                "a submitted run has the tenant of its `Runs`, and the settings name another");
  }
  if (values.run_id.empty()) values.run_id = make_random_id("run_");
  LogKey run = make_key(values.run_id);
  return submit_run(memory_, std::move(run), std::move(agent), std::move(query), std::move(values));
}

asio::awaitable<void> Runs::decide(std::string id, Decision decision) const {
  return edit_run(
      memory_, make_key(id),
      [id, decision](Journal& journal, const RunState& state, RunStatus status) -> asio::awaitable<RunStatus> {
        check_is_found(status, id);
        const auto decisions = get_new_decisions(state, std::vector<Decision>(1, decision));
        if (decisions.empty()) co_return RunStatus::none;
        journal.start_writing();
        for (const Decision& recorded : decisions) journal.record(recorded);
        co_return get_pending_calls(state).empty() ? RunStatus::queued : RunStatus::paused;
      });
}

asio::awaitable<void> Runs::submit_tool_result(std::string id, std::string call_id, ToolOutput output) const {
  return submit_result(memory_, make_key(std::move(id)), {std::move(call_id), std::move(output)});
}

asio::awaitable<void> Runs::submit_tool_error(std::string id, std::string call_id, std::string message) const {
  return submit_result(memory_, make_key(std::move(id)), {std::move(call_id), std::move(message), true});
}

asio::awaitable<void> Runs::send_message(std::string id, std::string text, std::string message_id) const {
  return send_inbox_message(memory_, make_key(std::move(id)), std::move(text), std::move(message_id));
}

asio::awaitable<void> Runs::retry(std::string id) const {
  return edit_run(memory_, make_key(id),
                  [id](Journal& journal, const RunState& /*state*/, RunStatus status) -> asio::awaitable<RunStatus> {
                    check_is_found(status, id);
                    if (status != RunStatus::failed)
                      throw Error(ErrorCode::conflict, "the run '" + id + "' has not failed");
                    journal.start_writing();
                    co_return RunStatus::queued;
                  });
}

asio::awaitable<void> Runs::abandon(std::string id) const {
  return edit_run(memory_, make_key(id), [id](Journal& journal, const RunState& state, RunStatus status) {
    check_is_found(status, id);
    return abandon_run(journal, state, status);
  });
}

asio::awaitable<StoredRun> Runs::get(std::string id) const { return get_run(memory_, make_key(std::move(id))); }

asio::awaitable<std::vector<LogInfo>> Runs::list(std::string after, std::size_t limit) const {
  return list_logs(memory_, make_key(std::move(after)), limit);
}

asio::awaitable<std::optional<StoredRun>> Runs::find_current_run(std::string session_id) const {
  return find_session_run(memory_, {tenant_, LogKind::session, std::move(session_id)});
}

asio::awaitable<std::vector<LogInfo>> Runs::list_by_status(RunStatus status, std::string after,
                                                           std::size_t limit) const {
  return list_logs_by_status(memory_, make_key(std::move(after)), status, limit);
}

asio::awaitable<QueueStatus> Runs::get_queue_status() const { return get_tenant_queue_status(memory_, tenant_); }

asio::awaitable<QueueStatus> get_queue_status(Memory memory) {
  check_store(memory, "");
  return get_tenant_queue_status(std::move(memory), std::nullopt);
}

asio::awaitable<void> Runs::remove(std::string id) const { return remove_run(memory_, make_key(std::move(id))); }

asio::awaitable<std::size_t> Runs::expire(Duration age) const { return expire_runs(memory_, tenant_, age); }

}  // namespace libagent
