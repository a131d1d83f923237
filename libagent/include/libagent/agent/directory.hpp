#pragma once

#include <libagent/agent/agent.hpp>
#include <libagent/core/retry.hpp>

#include <map>

namespace libagent {

/// Agents and teams by name, for runs that were started elsewhere. Fill it first; after that it is safe on any thread.
class AgentDirectory {
 public:
  /// `agent` needs a `name` of its own and the same `memory` as the others, or this throws `Error` with
  /// `invalid_config`. `factory` is called at the start of each attempt at one of its runs.
  AgentDirectory& add(const Runner& agent, RunFactory factory = nullptr);

  /// Continues a stored run here, with the agent that started it. See `Runner::resume`.
  boost::asio::awaitable<RunResult> resume(std::string run_id, RunSettings settings = RunSettings()) const;

 private:
  friend class Worker;

  struct Registration {
    Runner agent;
    RunFactory factory;
  };

  static boost::asio::awaitable<RunResult> resume_stored_run(AgentDirectory directory, std::string run_id,
                                                             RunSettings settings);
  const Memory& get_memory() const;

  std::map<std::string, Registration> agents_;
};

struct WorkerOptions {
  std::size_t max_runs = 64;                                ///< In flight concurrently.
  Duration poll_interval = std::chrono::milliseconds(200);  ///< How often an idle worker looks for runs unprompted.
  /// Is called after each attempt with its `RunError` or null, and with an empty key after each failure of the store.
  /// Called on the worker's strand; it must not throw.
  std::function<void(const LogKey& run, const std::exception_ptr& error)> on_outcome{};
  /// Requeues a run that failed with a retryable error. The count restarts whenever a model replies.
  RetryPolicy retry{.max_retries = 20,
                    .initial_delay = std::chrono::seconds(1),
                    .max_delay = std::chrono::minutes(1),
                    .max_retry_after = std::chrono::hours(1)};
  /// A run fails with `limit_exceeded` after this many consecutive attempts whose worker died or lost the lease.
  std::size_t max_interrupted_attempts = 5;
  /// A run fails with `deadline_exceeded` after this long without a step, a delta, a result or a tool's progress
  /// report.
  Duration stall_timeout = std::chrono::minutes(30);
};

/// Executes the queued runs of a directory's agents, of every tenant, and takes over those whose process has died.
/// Any number of workers, in any processes, may share a store.
class Worker {
 public:
  explicit Worker(AgentDirectory directory);
  Worker(AgentDirectory directory, WorkerOptions options);

  /// Works until cancelled, and outlasts a store that is down. Its runs are then stopped and requeued for another
  /// worker, and it throws `operation_aborted`. The `Worker` need not outlive the call.
  boost::asio::awaitable<void> run() const;

 private:
  class WorkerLoop;

  AgentDirectory directory_;
  WorkerOptions options_;
};

}  // namespace libagent
