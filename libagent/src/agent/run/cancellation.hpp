#pragma once

#include "agent/state/exceptions.hpp"
#include "agent/state/final_status.hpp"
#include "support/async/async_event.hpp"
#include "support/async/cancellable_task.hpp"

namespace libagent::detail {

/// Owns the task that executes a run, and the error that stopped the run.
class RunCancellation {
 public:
  RunCancellation(const asio::any_io_executor& executor, const RunCancellation* parent, const RunPhase& phase)
      : task_(std::make_shared<CancellableTask>(executor)), parent_(parent), phase_(phase) {}

  const std::shared_ptr<CancellableTask>& get_task() const { return task_; }
  const std::optional<Error>& get_error() const { return error_; }
  const std::exception_ptr& get_cause() const { return cause_; }
  bool is_stopping() const { return task_->is_cancelled() || (parent_ != nullptr && parent_->is_stopping()); }
  void throw_if_stopping() const {
    if (is_stopping()) throw_cancelled();
  }

  /// Fails the run in a way that no tool can catch. Does nothing once the run is stopping or closing.
  void stop(const Error& error, std::exception_ptr cause = nullptr) {
    if (is_stopping() || phase_ >= RunPhase::closing) return;
    set_error(error, std::move(cause));
    task_->cancel();
  }

  /// Keeps only the first error.
  void set_error(const Error& error, std::exception_ptr cause = nullptr) {
    if (error_) return;
    error_ = error;
    cause_ = std::move(cause);
  }

  /// Makes the attempt fail with the first such error once its run has been stored as paused.
  void set_error_after_pause(const Error& error) {
    if (!error_after_pause_) error_after_pause_ = std::make_unique<const Error>(error);
  }
  void on_paused() {
    if (error_after_pause_) set_error(*error_after_pause_);
  }

  /// Sets the error for an exception that has left the run's loop.
  void set_exception(const std::exception_ptr& thrown) {
    if (task_->is_expired()) set_error({ErrorCode::deadline_exceeded, "the run did not finish within its timeout"});
    if (task_->is_cancelled()) set_error({ErrorCode::cancelled, "the run was cancelled"});
    if (!error_) set_error(to_error(thrown), thrown);
  }

 private:
  std::shared_ptr<CancellableTask> task_;
  const RunCancellation* parent_;
  const RunPhase& phase_;
  std::optional<Error> error_;
  std::exception_ptr cause_;
  std::unique_ptr<const Error> error_after_pause_;
};

}  // namespace libagent::detail
