#include "support/async/async_event.hpp"
#include "support/async/semaphore.hpp"

#include <libagent/core/blocking.hpp>
#include <libagent/core/error.hpp>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <atomic>
#include <mutex>

namespace libagent {

struct BlockingExecutor::State {
  State(asio::any_io_executor host_executor, std::size_t max_in_flight)
      : executor(std::move(host_executor)), permits(max_in_flight) {}

  /// A pool of the library's that runs four calls concurrently. Its spare threads serve `BlockingExecutor::threads`.
  static std::shared_ptr<State> make_pool(std::size_t spare_thread_count) {
    constexpr std::size_t permit_count = 4;
    auto state = std::make_shared<State>(asio::any_io_executor(), permit_count);
    state->pool_thread_count = permit_count + spare_thread_count;
    return state;
  }

  const asio::any_io_executor& get_executor() {
    if (pool_thread_count > 0)
      std::call_once(pool_started, [this] { executor = pool.emplace(pool_thread_count).get_executor(); });
    return executor;
  }

  std::size_t pool_thread_count = 0;  // 0 for the host's executor.
  std::once_flag pool_started;
  std::optional<asio::thread_pool> pool;
  asio::any_io_executor executor;
  AsyncSemaphore permits;
  std::atomic<std::size_t> abandoned = 0;
};

namespace {

struct BlockingTask {
  AsyncEvent finished;
  std::stop_source stop;
  std::exception_ptr error;
  std::atomic<bool> one_side_left = false;
};

// The caller's side of a task. Whichever side leaves second knows that the other has.
class TaskWaiter {
 public:
  TaskWaiter(std::shared_ptr<BlockingTask> task, std::atomic<std::size_t>& abandoned)
      : task_(std::move(task)), abandoned_(abandoned) {}
  TaskWaiter(const TaskWaiter&) = delete;
  TaskWaiter& operator=(const TaskWaiter&) = delete;

  ~TaskWaiter() {
    ++abandoned_;
    if (task_->one_side_left.exchange(true)) {
      --abandoned_;
    } else {
      task_->stop.request_stop();
    }
  }

 private:
  std::shared_ptr<BlockingTask> task_;
  std::atomic<std::size_t>& abandoned_;
};

}  // namespace

// The library's pools are never destroyed: joining abandoned work would keep the host from exiting.

BlockingExecutor::BlockingExecutor() {
  // Work that hangs can take only the permits, which leaves two threads for the stores.
  static const auto* const pool = new std::shared_ptr(State::make_pool(2));
  state_ = *pool;
}

BlockingExecutor detail::get_file_tool_pool() {
  static const auto* const pool = new BlockingExecutor(BlockingExecutor::State::make_pool(0));
  return *pool;
}

BlockingExecutor detail::get_sql_tool_pool() {
  static const auto* const pool = new BlockingExecutor(BlockingExecutor::State::make_pool(0));
  return *pool;
}

BlockingExecutor::BlockingExecutor(asio::any_io_executor executor, std::size_t max_in_flight)
    : state_(std::make_shared<State>(std::move(executor), max_in_flight)) {
  if (!state_->executor) throw Error(ErrorCode::invalid_config, "a BlockingExecutor needs an executor");
  if (max_in_flight == 0) throw Error(ErrorCode::invalid_config, "max_in_flight must be at least 1");
}

asio::any_io_executor BlockingExecutor::threads() const { return state_->get_executor(); }

std::size_t BlockingExecutor::abandoned() const { return state_->abandoned; }

asio::awaitable<void> BlockingExecutor::run_erased(std::function<void(std::stop_token)> work) const {
  auto permit = co_await state_->permits.acquire();
  const auto task = std::make_shared<BlockingTask>();
  const TaskWaiter waiter(task, state_->abandoned);
  // Members of a pair are destroyed in reverse, so the permit is released while its semaphore still lives.
  auto perform = [held = std::pair(state_, std::move(permit)), task, work = std::move(work)]() mutable {
    try {
      if (!task->stop.stop_requested()) std::exchange(work, nullptr)(task->stop.get_token());
    } catch (...) {
      task->error = std::current_exception();
    }
    if (task->one_side_left.exchange(true)) --held.first->abandoned;
    task->finished.notify();
  };
  asio::post(threads(), std::move(perform));
  co_await task->finished.wait();
  if (task->error) std::rethrow_exception(std::exchange(task->error, nullptr));
}

}  // namespace libagent
