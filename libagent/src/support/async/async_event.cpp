#include "support/async/async_event.hpp"

#include "support/async/shutdown_guard.hpp"
#include "support/async/strand.hpp"
#include "support/async/timer.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace libagent::detail {

class AsyncEvent::Waiter {
 public:
  Waiter(AsyncEvent& event, const asio::any_io_executor& executor, Clock::time_point deadline)
      : event_(event),
        timer_(get_io_executor(executor), deadline),
        shutdown_guard_(ShutdownGuard<Timer>::get_instance(executor)) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  ~Waiter() {
    const std::scoped_lock lock(event_.mutex_);
    event_.waiter_ = nullptr;
  }

  auto async_wait() {
    auto start = [this](auto handler) {
      const std::scoped_lock lock(event_.mutex_);
      event_.waiter_ = this;
      timer_.async_wait(std::move(handler));
      if (event_.notified_) timer_.cancel();
    };
    auto token = asio::as_tuple(asio::use_awaitable);
    return asio::async_initiate<decltype(token), void(boost::system::error_code)>(start, token);
  }

  void cancel_wait() { shutdown_guard_.cancel(timer_); }

 private:
  AsyncEvent& event_;
  Timer timer_;
  ShutdownGuard<Timer>& shutdown_guard_;
};

void AsyncEvent::notify() {
  const std::scoped_lock lock(mutex_);
  notified_ = true;
  if (waiter_ != nullptr) waiter_->cancel_wait();
}

void AsyncEvent::clear() {
  const std::scoped_lock lock(mutex_);
  notified_ = false;
}

asio::awaitable<AsyncEvent::Cause> AsyncEvent::wait_nothrow(Clock::time_point deadline) {
  Waiter waiter(*this, co_await asio::this_coro::executor, deadline);
  const auto cancellation = co_await asio::this_coro::cancellation_state;
  const auto [interrupted] = co_await waiter.async_wait();
  const std::scoped_lock lock(mutex_);
  const bool notified = std::exchange(notified_, false);
  if (cancellation.cancelled() != asio::cancellation_type::none) co_return Cause::cancelled;
  co_return notified || interrupted ? Cause::notified : Cause::deadline;
}

asio::awaitable<bool> AsyncEvent::wait(Clock::time_point deadline) {
  const Cause cause = co_await wait_nothrow(deadline);
  if (cause == Cause::cancelled) throw_cancelled();
  co_return cause == Cause::notified;
}

void throw_cancelled() { throw boost::system::system_error(asio::error::operation_aborted); }

}  // namespace libagent::detail
