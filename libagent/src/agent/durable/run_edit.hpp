#pragma once

#include "agent/durable/journal.hpp"

#include <libagent/agent/config.hpp>

/// Changes to a stored run that is not executing.
namespace libagent::detail {

/// Changes a loaded run, whose status it is given, and returns the new status; `none` to leave the run alone.
using RunEdit = std::function<asio::awaitable<RunStatus>(Journal&, const RunState&, RunStatus)>;

struct EditOptions {
  Duration lock_wait = RunLimits().lock_wait;
  std::string_view lease_owner{};  ///< An owner that may already have the run's lease. Must outlive the call.
};

/// Loads the run under its lease, applies `edit`, commits the result, and notifies followers and workers.
asio::awaitable<void> edit_run(Memory memory, LogKey key, RunEdit edit, EditOptions options = {});

/// `edit_run` without waiting. Returns false if another owner has the run or its session.
asio::awaitable<bool> try_edit_run(Memory memory, LogKey key, RunEdit edit, std::string lease_owner);

/// Prepares an unfinished run's journal, and its session if that still exists, for the run's last records.
asio::awaitable<void> start_ending_run(Journal& journal, const RunState& state);

/// Closes the open calls of an unfinished run without making them, and fails it with `error`.
asio::awaitable<RunStatus> end_run(Journal& journal, const RunState& state, Error error);

/// `end_run` for a run that is `running` although no attempt executes it. Returns false while another has its lease.
asio::awaitable<bool> try_end_interrupted_run(Memory memory, LogKey key, Error error, std::string lease_owner = "");

/// Returns the error that a failed run's last entry holds.
Error get_stored_error(std::string_view last_entry);

}  // namespace libagent::detail
