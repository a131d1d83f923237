#pragma once

#include <libagent/agent/run_options.hpp>
#include <libagent/agent/run_result.hpp>
#include <libagent/core/coordinator.hpp>
#include <libagent/core/memory.hpp>

namespace libagent {

struct StoredRun : RunOrigin {
  std::string agent{};
  RunStatus status = RunStatus::none;  ///< `running` also if its process died.
  std::string query{};
  RunResult result{};  ///< All that it has done so far, with its steps.
  std::vector<PendingCall> pending{};
  std::optional<Error> error{};  ///< If it failed.
};

namespace detail {
class JournalFollower;
}

/// Reads a stored run's step events as they are committed, by any process. For one reader.
class RunFollower {
 public:
  explicit RunFollower(std::shared_ptr<detail::JournalFollower> follower) : follower_(std::move(follower)) {}

  /// The next event. Waits while the run is queued or running, and
  /// returns `std::nullopt` once it is finished or paused. After the last event of a failed run, throws its `Error`;
  /// for an unknown run, `not_found`. Cancelling the wait does nothing to the run. The follower must outlive the call.
  boost::asio::awaitable<std::optional<Event>> next();
  /// As `next`, but returns `std::nullopt` instead of waiting or of throwing the run's error.
  boost::asio::awaitable<std::optional<Event>> next_stored();

 private:
  std::shared_ptr<detail::JournalFollower> follower_;
};

/// The stored runs of one tenant, for a process that need not have their agents. A cheap handle, safe on any thread; it
/// need not outlive its calls. An unknown id is an `Error` with `not_found`.
class Runs {
 public:
  /// Throws `Error` with `invalid_config` for a null store.
  explicit Runs(Memory memory, std::string tenant = "");

  /// Queues a run for a `Worker` that has this agent, and returns its id. Of `settings`, those count that can be
  /// stored: the ids, history, attachments, metadata, limits, output schema and removed tools. Submitting an id again
  /// with the same query does nothing, and with another is a `conflict`.
  boost::asio::awaitable<std::string> submit(std::string agent, std::string query,
                                             RunSettings settings = RunSettings()) const;
  /// Records a decision on a pending call. Once none is pending, the run is queued for a worker, or for `resume`.
  boost::asio::awaitable<void> decide(std::string id, Decision decision) const;
  /// These two complete a call that awaits its result, and queue the run as `decide` does. Repeating a result does
  /// nothing. Another result, or one for a call that has timed out or awaits none, is a `conflict`.
  boost::asio::awaitable<void> submit_tool_result(std::string id, std::string call_id, ToolOutput output) const;
  boost::asio::awaitable<void> submit_tool_error(std::string id, std::string call_id, std::string message) const;
  /// Stores user input for an unfinished run, whose model sees it in its next step. Throws `Error` with `conflict` if
  /// the run has ended. Repeating a `message_id` does nothing, so a call that threw can be repeated safely.
  boost::asio::awaitable<void> send_message(std::string id, std::string text, std::string message_id = "") const;
  /// Stops an unfinished run wherever it is, and returns once it has failed as `cancelled` and its session is free.
  /// Returns false if the run ended in another way first.
  boost::asio::awaitable<bool> cancel_run(std::string id) const;
  /// Queues a failed run again.
  boost::asio::awaitable<void> retry(std::string id) const;
  /// As `cancel_run`, but waits for an attempt that is executing, and does not stop it.
  boost::asio::awaitable<void> abandon(std::string id) const;

  boost::asio::awaitable<StoredRun> get(std::string id) const;
  /// The unfinished run that has the session, or else the first that is queued for it.
  boost::asio::awaitable<std::optional<StoredRun>> find_current_run(std::string session_id) const;
  /// The events after `cursor`, which is 0 or the `cursor` of an event seen before, live or from a follower.
  RunFollower follow(std::string id, std::size_t cursor = 0) const;
  /// As `follow`, with the deltas of each reply too. A reply that is in progress starts with its text so far.
  RunFollower attach(std::string id, std::size_t cursor = 0) const;
  /// By id, from the one after `after`.
  boost::asio::awaitable<std::vector<LogInfo>> list(std::string after = "", std::size_t limit = 100) const;
  boost::asio::awaitable<std::vector<LogInfo>> list_by_status(RunStatus status, std::string after = "",
                                                              std::size_t limit = 100) const;
  boost::asio::awaitable<QueueStatus> get_queue_status() const;

  /// Abandons the run, and removes its journal and its structured data. Throws `Error` with `conflict` while the run is
  /// executing.
  boost::asio::awaitable<void> remove(std::string id) const;
  /// Removes the runs that ended or paused `age` ago, and returns how many. The pending calls of a paused run are
  /// denied first. A more recent run whose approvals have all timed out is ended in that way too, but not removed.
  boost::asio::awaitable<std::size_t> expire(Duration age) const;

 private:
  LogKey make_key(std::string id) const { return {tenant_, LogKind::run, std::move(id)}; }

  Memory memory_;
  std::string tenant_;
};

}  // namespace libagent
