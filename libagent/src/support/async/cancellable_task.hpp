#pragma once

#include "support/async/strand.hpp"
#include "support/async/timer.hpp"

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/cancellation_signal.hpp>

#include <exception>
#include <memory>
#include <optional>

namespace libagent::detail {

/// One coroutine on a strand, which a deadline or any thread may cancel.
class CancellableTask : public std::enable_shared_from_this<CancellableTask> {
 public:
  using Handler = boost::asio::any_completion_handler<void(std::exception_ptr)>;

  /// Uses `executor` if it is a strand, and makes a strand on it otherwise.
  explicit CancellableTask(const boost::asio::any_io_executor& executor);

  /// Starts `work` later, never inside this call. `done` is called on the strand. For `deadline`, see `is_expired`.
  void start(boost::asio::awaitable<void> work, boost::asio::cancellation_slot slot, Handler done,
             Clock::time_point deadline = Clock::time_point::max());
  /// As `start`, for clean-up that may begin during the destruction of the context, which then frees it unstarted.
  void start_cleanup(boost::asio::awaitable<void> work, Handler done,
                     Clock::time_point deadline = Clock::time_point::max());
  /// Starts `work` and joins it. The caller's cancellation reaches it.
  boost::asio::awaitable<void> run(boost::asio::awaitable<void> work,
                                   Clock::time_point deadline = Clock::time_point::max());

  const boost::asio::any_io_executor& get_executor() const { return strand_; }
  /// Call it only on the strand.
  bool is_finished() const { return finished_; }

  void cancel();
  /// True as soon as `cancel` is called, although the cancellation reaches the coroutine asynchronously.
  bool is_cancelled() const { return cancelled_; }

  /// Until `unprotect`, defers `request_cancel`, and defers the cancellation slot by at most `grace_period`. Call these
  /// two only on the strand, or before the task starts.
  void protect(Duration grace_period);
  void unprotect();
  /// `cancel`, as soon as the task is not protected. Returns false if that is later.
  bool request_cancel();

  /// Cancels the task at `deadline`. Call it only on the strand. Postponing a deadline does not restart the timer.
  void set_deadline(Clock::time_point deadline);
  bool is_expired() const { return expired_ && grace_deadline_ == Clock::time_point::max(); }

 private:
  void connect_cancellation_slot(boost::asio::cancellation_slot slot);
  template <class Done>
  void spawn(boost::asio::awaitable<void> work, Done done);
  void start_timer();
  void start_grace_period();

  boost::asio::any_io_executor strand_;
  boost::asio::cancellation_signal signal_;
  std::optional<Timer> timer_;
  Clock::time_point deadline_ = Clock::time_point::max();
  Clock::time_point timer_expiry_ = Clock::time_point::max();
  Clock::time_point grace_deadline_ = Clock::time_point::max();
  Duration grace_period_{};
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> is_protected_ = false;
  std::atomic<bool> is_cancel_requested_ = false;
  bool expired_ = false;
  bool finished_ = false;
};

/// Runs `work` as a task. Returns false if it failed after `deadline` cancelled it, and rethrows any other failure.
boost::asio::awaitable<bool> run_with_deadline(Clock::time_point deadline, boost::asio::awaitable<void> work);

}  // namespace libagent::detail
