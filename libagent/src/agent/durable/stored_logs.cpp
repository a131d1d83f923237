#include "agent/durable/stored_logs.hpp"

#include "agent/state/replay.hpp"
#include "support/async/offload.hpp"

#include <libagent/core/json.hpp>

#include <algorithm>
#include <iterator>

namespace libagent::detail {
namespace {

// Another owner keeps the state `finished`, and appends entries before it ends a run that was released unfinished.
bool follows_from_write(const LogInfo& log, const LogWrite& write) {
  const std::size_t end = write.position + write.entries.size();
  if (log.length < end) return false;
  if (!write.state || write.key.kind != LogKind::run) return true;
  if (is_terminal(write.state->status)) return log.state.status == write.state->status;
  return !is_terminal(log.state.status) || log.length > end;
}

}  // namespace

void check_store(const Memory& memory, const std::string& tenant) {
  if (!memory) throw Error(ErrorCode::invalid_config, "no store was given: open one, for example with open_memory");
  check_id("tenant", tenant);
}

std::string describe_log(const LogKey& key) {
  return (key.kind == LogKind::run ? "the run '" : "the session '") + key.id + "'";
}

asio::awaitable<std::optional<LogInfo>> find_log(Memory memory, LogKey key) {
  check_id("an id", key.id);
  co_return co_await memory->find(key);
}

asio::awaitable<std::vector<LogInfo>> list_logs(Memory memory, LogKey after, std::size_t limit) {
  check_id("an id", after.id);
  co_return co_await memory->list(after, limit);
}

asio::awaitable<std::vector<std::string>> read_entries(Memory memory, LogKey key, std::size_t position,
                                                       std::size_t count) {
  constexpr std::size_t page_size = 1024;
  std::vector<std::string> entries;
  while (entries.size() < count) {
    auto page = co_await memory->read(key, position + entries.size(), std::min(page_size, count - entries.size()));
    if (page.empty()) record::throw_corrupt("entries of " + describe_log(key) + " are missing");
    std::ranges::move(page, std::back_inserter(entries));
  }
  co_return entries;
}

std::size_t count_bytes(const std::vector<std::string>& entries) {
  std::size_t bytes = 0;
  for (const auto& entry : entries) bytes += entry.size();
  return bytes;
}

asio::awaitable<RunState> replay_off_loop(std::vector<std::string> entries) {
  const std::size_t bytes = count_bytes(entries);
  return offload_if_large(bytes, [entries = std::move(entries)] { return replay(entries); });
}

asio::awaitable<RunState> read_run_state(Memory memory, const LogInfo& run) {
  auto entries = co_await read_entries(memory, run.key, 0, run.length);
  auto replaying = replay_off_loop(std::move(entries));
  co_return co_await std::move(replaying);
}

asio::awaitable<bool> are_writes_stored(Memory memory, const std::vector<LogWrite>& writes) {
  for (const LogWrite& write : writes) {
    if (write.entries.empty() && !write.state) continue;
    const auto log = co_await memory->find(write.key);
    if (!log || !follows_from_write(*log, write)) co_return false;
    const auto entries = co_await read_entries(memory, write.key, write.position, write.entries.size());
    if (entries != write.entries) co_return false;
  }
  co_return true;
}

asio::awaitable<void> remove_log(Memory memory, LogKey key) {
  check_id("an id", key.id);
  const bool removed = co_await memory->remove(key);
  if (!removed) throw Error(ErrorCode::conflict, describe_log(key) + " is in use", {.retryable = true});
}

BaseCoordinator& require_coordinator(BaseMemory& memory, std::string_view operation) {
  if (BaseCoordinator* coordinator = memory.get_coordinator()) return *coordinator;
  throw Error(ErrorCode::invalid_config,
              std::string(operation) + " needs a store that implements BaseMemory::get_coordinator");
}

asio::awaitable<void> try_remove_orphaned_documents(Memory memory, LogKey key) {
  try {
    const auto log = co_await memory->find(key);
    if (!log) co_await memory->remove(key);
  } catch (const std::exception&) {
    co_return;
  }
}

asio::awaitable<bool> append_inbox_message(Memory memory, LogKey run, std::string message_id, std::string text) {
  const std::string encoded = json_text(json::string(text));
  co_return co_await require_coordinator(*memory, "send_message").append_to_inbox(run, message_id, encoded);
}

asio::awaitable<std::vector<std::string>> read_inbox_messages(Memory memory, LogKey run, std::size_t position) {
  constexpr std::size_t page_size = 64;
  std::vector<std::string> messages;
  for (bool has_more = memory->get_coordinator() != nullptr; has_more;) {
    const auto page = co_await memory->get_coordinator()->read_inbox(run, position + messages.size(), page_size);
    for (const std::string& encoded : page) {
      const json::value text = record::decode_json(encoded);
      if (!text.is_string()) record::throw_corrupt("a message in the inbox of " + describe_log(run) + " is no string");
      messages.emplace_back(text.get_string());
    }
    has_more = page.size() == page_size;
  }
  co_return messages;
}

asio::awaitable<std::vector<LogInfo>> list_logs_by_status(Memory memory, LogKey after, RunStatus status,
                                                          std::size_t limit) {
  check_id("an id", after.id);
  auto logs = co_await require_coordinator(*memory, "list_by_status").list_by_status(after, status, limit);
  std::erase_if(logs, [&](const LogInfo& log) { return log.key.tenant != after.tenant; });
  co_return logs;
}

asio::awaitable<std::optional<LogInfo>> find_holder(Memory memory, std::string tenant, std::string run_id) {
  if (run_id.empty()) co_return std::nullopt;
  const LogKey key{std::move(tenant), LogKind::run, std::move(run_id)};
  auto run = co_await memory->find(key);
  if (run && is_terminal(run->state.status)) run.reset();
  co_return run;
}

void throw_session_reserved(const LogKey& session, const std::string& run_id, bool is_retryable) {
  throw Error(ErrorCode::conflict,
              describe_log(session) + " belongs to the unfinished run '" + run_id + "'; resume or abandon that first",
              {.retryable = is_retryable});
}

void throw_lock_timeout(const LogKey& key) {
  throw Error(ErrorCode::conflict, describe_log(key) + " was still in use after lock_wait", {.retryable = true});
}

void throw_no_such_run(const std::string& id) { throw Error(ErrorCode::not_found, "there is no run '" + id + "'"); }

}  // namespace libagent::detail
