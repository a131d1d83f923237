#pragma once

#include "support/namespace.hpp"

#include <libagent/core/coordinator.hpp>

/// Calls of a store that own their arguments and check them.
namespace libagent::detail {

struct RunState;

/// Throws `Error` with `invalid_config` for a null store or a tenant that no store can hold.
void check_store(const Memory& memory, const std::string& tenant);

/// Throws `Error` with `invalid_config`, naming `operation`, if the store has none.
BaseCoordinator& require_coordinator(BaseMemory& memory, std::string_view operation);

asio::awaitable<std::optional<LogInfo>> find_log(Memory memory, LogKey key);
asio::awaitable<std::vector<LogInfo>> list_logs(Memory memory, LogKey after, std::size_t limit);
/// Exactly `count` entries from `position` on, read a page at a time.
asio::awaitable<std::vector<std::string>> read_entries(Memory memory, LogKey key, std::size_t position,
                                                       std::size_t count);
std::size_t count_bytes(const std::vector<std::string>& entries);
/// Throws `Error` with `conflict` while the log is in use.
asio::awaitable<void> remove_log(Memory memory, LogKey key);

/// Whether the logs show that the commit of `writes`, a release, was applied, whoever has continued them since.
asio::awaitable<bool> are_writes_stored(Memory memory, const std::vector<LogWrite>& writes);

/// Replays a large journal on another thread.
asio::awaitable<RunState> replay_off_loop(std::vector<std::string> entries);
/// Reads and replays a journal without its lease. `run` must outlive the call.
asio::awaitable<RunState> read_run_state(Memory memory, const LogInfo& run);

/// For a writer that has lost its lease. If the log was removed, removes the documents that tools have written since.
asio::awaitable<void> try_remove_orphaned_documents(Memory memory, LogKey key);

/// These two convert between a message's text and what the inbox stores, which has no NUL.
asio::awaitable<bool> append_inbox_message(Memory memory, LogKey run, std::string message_id, std::string text);
asio::awaitable<std::vector<std::string>> read_inbox_messages(Memory memory, LogKey run, std::size_t position);

/// The logs of `after`'s tenant and kind that have `status`, by id.
asio::awaitable<std::vector<LogInfo>> list_logs_by_status(Memory memory, LogKey after, RunStatus status,
                                                          std::size_t limit);

inline bool is_terminal(RunStatus status) { return status == RunStatus::finished || status == RunStatus::failed; }

/// Such as `the run 'order-7'`.
std::string describe_log(const LogKey& key);

/// Returns the run `run_id`, which a session's metadata names, unless it has ended or the id is empty.
asio::awaitable<std::optional<LogInfo>> find_holder(Memory memory, std::string tenant, std::string run_id);
[[noreturn]] void throw_session_reserved(const LogKey& session, const std::string& run_id, bool is_retryable);
[[noreturn]] void throw_lock_timeout(const LogKey& key);
[[noreturn]] void throw_no_such_run(const std::string& id);

}  // namespace libagent::detail
