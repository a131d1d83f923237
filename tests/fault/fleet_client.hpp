#pragma once

#include "support/async/semaphore.hpp"
#include "support/fixtures.hpp"

#include <map>

namespace libagent::testing {

/// What a client does to one run of the agent "fleet", and what it observes.
struct ControlledRun {
  std::string id;
  bool is_steered = false;
  bool needs_confirmation = false;
  bool is_cancel_planned = false;

  std::vector<std::string> acknowledged_messages{};
  std::map<int, std::string> text_by_step{};  ///< The joined deltas.
  int restart_count = 0;
  bool is_cancelled = false;
  bool is_confirmed = false;

  std::string make_query() const;
};

struct ControlledSession {
  static constexpr std::size_t max_unfinished_runs = 3;

  std::vector<ControlledRun> runs;
  AsyncSemaphore run_permits{max_unfinished_runs};
};

/// Submits each session's runs in order, attaches to each as soon as it is queued, and steers, confirms or cancels it.
class FleetClient {
 public:
  /// Starts a coroutine on `context`, which this and `session` must outlive. A failure of it fails the test.
  void start_session(asio::io_context& context, Runs runs, std::string id, ControlledSession& session);

  int get_ended_count() const { return ended_count_; }
  bool has_failed() const { return has_failed_; }

 private:
  asio::awaitable<void> control_session(Runs runs, std::string id, ControlledSession& session);
  void record_outcome(const std::exception_ptr& error);

  // With more sessions at a time, the client would fall behind the workers and see only runs that have ended.
  AsyncSemaphore session_permits_{12};
  std::atomic<int> ended_count_ = 0;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace libagent::testing
