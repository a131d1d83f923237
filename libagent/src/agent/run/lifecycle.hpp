#pragma once

#include "agent/run/run.hpp"

// The entry point for a root run is `start_run`, which <libagent/agent/runner.hpp> declares.
namespace libagent::detail {

/// Admits the run, creates or loads its state, and selects its tools. Leaves it in the phase `running` or `replayed`.
asio::awaitable<void> open_run(Run& run, std::string query);

/// `run` must have a journal.
AttemptEnd describe_attempt_end(const Run& run, RunPhase last_phase, bool is_suspended);

/// Commits the end of a root run whose last phase before `closing` was `last_phase`. A failure becomes the run's error.
/// Returns false, with the run in the phase `running` again, if it has an answer but new input has arrived.
asio::awaitable<bool> try_close_run(Run& run, RunPhase last_phase, PendingCalls& pending_calls);

/// Executes or continues a child run, and returns its output. Throws its `RunError`, or `CallSuspended`.
asio::awaitable<std::string> execute_child_run(ParentLink link, std::shared_ptr<const RunnerDefinition> definition,
                                               std::string query, RunSettings settings);

}  // namespace libagent::detail
