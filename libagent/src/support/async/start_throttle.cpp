#include "support/async/start_throttle.hpp"

#include "support/async/async_event.hpp"
#include "support/async/strand.hpp"

#include <boost/asio/post.hpp>

#include <list>
#include <optional>

namespace libagent::detail {
namespace {

class StartThrottle final : public asio::execution_context::service {
 public:
  using key_type = StartThrottle;  // NOLINT(readability-identifier-naming): Asio's name

  // Queued while `iterator` is set.
  struct Waiter {
    Waiter(StartThrottle& owner, EstimatedCpuTime estimated_cost) : throttle(owner), cost(estimated_cost) {}
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter() {
      const std::scoped_lock lock(throttle.mutex_);
      if (iterator) throttle.waiting_.erase(*iterator);
    }

    StartThrottle& throttle;
    EstimatedCpuTime cost;
    AsyncEvent admitted;
    std::optional<std::list<Waiter*>::iterator> iterator;
  };

  explicit StartThrottle(asio::execution_context& context) : service(context) {}

  static StartThrottle& get_instance(const asio::any_io_executor& executor) {
    return asio::use_service<StartThrottle>(asio::query(executor, asio::execution::context));
  }

  /// Returns false, and queues `waiter`, if this iteration's budget is spent.
  bool try_admit(const asio::any_io_executor& executor, Waiter& waiter) {
    const std::scoped_lock lock(mutex_);
    if (waiting_.empty() && used_ < min_budget) {
      if (std::exchange(used_, used_ + waiter.cost) == EstimatedCpuTime::zero())
        schedule_next_iteration(get_io_executor(executor));
      return true;
    }
    waiter.iterator = waiting_.insert(waiting_.end(), &waiter);
    return false;
  }

 private:
  static constexpr EstimatedCpuTime min_budget{1000};

  void shutdown() override {}

  // This handler goes to the back of the queue, so the loop has polled its timers and sockets when it runs again.
  void schedule_next_iteration(const asio::any_io_executor& executor) {
    asio::post(executor, [this, executor, start_time = Clock::now()] {
      // On a loop that is slow anyway, a fixed budget would leave handshakes waiting past their deadlines.
      const auto budget = std::max<Clock::duration>(min_budget, (Clock::now() - start_time) / 8);
      const std::scoped_lock lock(mutex_);
      for (used_ = {}; !waiting_.empty() && used_ < budget; waiting_.pop_front()) {
        used_ += waiting_.front()->cost;
        waiting_.front()->iterator.reset();
        waiting_.front()->admitted.notify();
      }
      if (used_ > EstimatedCpuTime::zero()) schedule_next_iteration(executor);
    });
  }

  std::mutex mutex_;
  EstimatedCpuTime used_{};
  std::list<Waiter*> waiting_;
};

}  // namespace

asio::awaitable<void> wait_for_start_permit(EstimatedCpuTime cost) {
  const auto executor = co_await asio::this_coro::executor;
  StartThrottle::Waiter waiter(StartThrottle::get_instance(executor), cost);
  if (!waiter.throttle.try_admit(executor, waiter)) co_await waiter.admitted.wait();
}

}  // namespace libagent::detail
