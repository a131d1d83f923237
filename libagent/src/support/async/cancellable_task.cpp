#include "support/async/cancellable_task.hpp"

#include <libagent/core/completion.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace libagent::detail {

CancellableTask::CancellableTask(const asio::any_io_executor& executor) : strand_(ensure_strand(executor)) {}

void CancellableTask::connect_cancellation_slot(asio::cancellation_slot slot) {
  if (!slot.is_connected()) return;
  slot.assign([weak = weak_from_this()](asio::cancellation_type type) {
    const auto task = weak.lock();
    if (!task || (type & asio::cancellation_type::terminal) == asio::cancellation_type::none) return;
    if (!task->request_cancel()) asio::post(task->strand_, [task] { task->start_grace_period(); });
  });
}

template <class Done>
void CancellableTask::spawn(asio::awaitable<void> work, Done done) {
  auto finish = [self = shared_from_this(), done = std::move(done)](std::exception_ptr error) mutable {
    self->finished_ = true;
    self->timer_.reset();
    std::move(done)(std::move(error));
  };
  set_deadline(deadline_);
  asio::co_spawn(strand_, std::move(work), asio::bind_cancellation_slot(signal_.slot(), std::move(finish)));
  // `cancel` may have been called before the coroutine existed.
  if (cancelled_) cancel();
}

void CancellableTask::start(asio::awaitable<void> work, asio::cancellation_slot slot, Handler done,
                            Clock::time_point deadline) {
  deadline_ = deadline;
  connect_cancellation_slot(slot);
  asio::post(strand_, [self = shared_from_this(), work = std::move(work), done = std::move(done)]() mutable {
    self->spawn(std::move(work), std::move(done));
  });
}

// A strand that is made during its context's destruction is never drained, so it would leak this task.
void CancellableTask::start_cleanup(asio::awaitable<void> work, Handler done, Clock::time_point deadline) {
  asio::post(get_io_executor(strand_),
             [self = shared_from_this(), work = std::move(work), done = std::move(done), deadline]() mutable {
               self->start(std::move(work), {}, std::move(done), deadline);
             });
}

asio::awaitable<void> CancellableTask::run(asio::awaitable<void> work, Clock::time_point deadline) {
  deadline_ = deadline;
  auto begin = [this, &work](auto handler) {
    const auto slot = asio::get_associated_cancellation_slot(handler);
    // A caller that is on the strand already avoids two posts.
    if (asio::get_associated_executor(handler) == strand_) {
      connect_cancellation_slot(slot);
      spawn(std::move(work), std::move(handler));
    } else {
      start(std::move(work), slot, make_posting_handler<std::exception_ptr>(std::move(handler), strand_), deadline_);
    }
  };
  co_await asio::async_initiate<const asio::use_awaitable_t<>&, void(std::exception_ptr)>(begin, asio::use_awaitable);
}

void CancellableTask::cancel() {
  cancelled_ = true;
  asio::post(strand_, [self = shared_from_this()] {
    if (!self->finished_) self->signal_.emit(asio::cancellation_type::terminal);
  });
}

void CancellableTask::protect(Duration grace_period) {
  grace_period_ = grace_period;
  is_protected_ = true;
}

void CancellableTask::unprotect() {
  if (is_protected_.exchange(false) && is_cancel_requested_) cancel();
}

bool CancellableTask::request_cancel() {
  is_cancel_requested_ = true;
  if (is_protected_) return false;
  cancel();
  return true;
}

void CancellableTask::start_grace_period() {
  if (finished_) return;
  grace_deadline_ = std::min(grace_deadline_, deadline_after(grace_period_));
  set_deadline(deadline_);
}

void CancellableTask::set_deadline(Clock::time_point deadline) {
  deadline_ = std::min(deadline, grace_deadline_);
  if (deadline_ < timer_expiry_) start_timer();
}

void CancellableTask::start_timer() {
  if (!timer_) timer_.emplace(get_io_executor(strand_));
  timer_expiry_ = deadline_;
  timer_->expires_at(deadline_);
  timer_->async_wait(asio::bind_executor(strand_, [weak = weak_from_this()](boost::system::error_code aborted) {
    const auto task = weak.lock();
    if (aborted || !task || task->finished_ || task->cancelled_) return;
    task->expired_ = get_current_time() >= task->deadline_;
    task->expired_ ? task->cancel() : task->start_timer();
  }));
}

asio::awaitable<bool> run_with_deadline(Clock::time_point deadline, asio::awaitable<void> work) {
  const auto cancellation = co_await asio::this_coro::cancellation_state;
  const auto executor = co_await asio::this_coro::executor;
  const auto task = std::make_shared<CancellableTask>(executor);
  try {
    co_await task->run(std::move(work), deadline);
  } catch (...) {
    if (!task->is_expired() || cancellation.cancelled() != asio::cancellation_type::none) throw;
    co_return false;
  }
  co_return true;
}

}  // namespace libagent::detail
