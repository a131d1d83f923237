#pragma once

#include "agent/control/result_submission.hpp"
#include "agent/control/run_publisher.hpp"
#include "support/async/cancellable_task.hpp"

namespace libagent::detail {

struct Run;

/// Connects an attempt at a durable run to other processes: it stops the run for `cancel_run`, records submitted
/// results and serves its followers. On a worker, it also ends a run that has stalled. Used from the run's strand.
class RunMonitor : public std::enable_shared_from_this<RunMonitor> {
 public:
  /// Sets `run.monitor`, unless there is nothing to monitor. The run's journal must be loaded.
  static void start(Run& run);
  /// Returns null unless the reply that `run`, a root run or a child run, is about to request is monitored.
  static std::unique_ptr<LiveReply> start_reply(const Run& run);

  explicit RunMonitor(Run& run);

  void record_activity() { activity_time_ = get_current_time(); }
  void on_committed();
  /// Call it after the attempt's last commit.
  void stop();
  bool is_cancel_requested() const { return is_cancel_requested_; }

 private:
  static asio::awaitable<void> monitor_run(std::shared_ptr<RunMonitor> self);
  void handle_signal(Run& run, std::string_view payload);
  asio::awaitable<void> receive_result(asio::awaitable<std::optional<SubmittedResult>> reading);
  bool has_hung(Run& run);
  asio::awaitable<void> abandon_hung_run();

  std::weak_ptr<Run> run_;
  std::shared_ptr<CancellableTask> task_;
  SignalQueue signals_;
  std::optional<RunPublisher> publisher_;
  std::size_t loaded_length_;
  Duration check_interval_ = Duration::max();
  Clock::time_point activity_time_ = get_current_time();
  Clock::time_point hang_deadline_ = Clock::time_point::max();
  bool is_cancel_requested_ = false;
};

}  // namespace libagent::detail
