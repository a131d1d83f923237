#pragma once

#include <libagent/core/async.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>

namespace libagent {

class BlockingExecutor;

namespace detail {
/// The pools of the built-in tools. Each has its own threads, which no other work can occupy.
BlockingExecutor get_file_tool_pool();
BlockingExecutor get_sql_tool_pool();
}  // namespace detail

/// Where work that blocks a thread runs, so that it never holds the event loop. A cheap shared handle, safe on any
/// thread.
class BlockingExecutor {
 public:
  static constexpr std::size_t default_max_in_flight = 256;

  /// The library's own pool, shared by the process and started on first use. It runs four pieces of work at once.
  BlockingExecutor();
  /// The host's threads, which must outlive the work. At most `max_in_flight` pieces of work are handed to them at
  /// once, abandoned ones included; the others wait, cancellably.
  BlockingExecutor(boost::asio::any_io_executor executor, std::size_t max_in_flight = default_max_in_flight);
  /// So that `pool.get_executor()` converts.
  template <class Executor>
    requires(boost::asio::execution::is_executor<Executor>::value)
  BlockingExecutor(Executor executor) : BlockingExecutor(std::move(executor), default_max_in_flight) {}

  /// Returns what `work(std::stop_token)` returns, or throws what it throws. A cancelled caller leaves at once: work
  /// that has not begun is dropped, and work that has is asked to stop and left behind. So `work` must own all that it
  /// uses. On GCC 12, name the lambda before the `co_await`.
  template <class Work>
  auto run(Work work) const {
    return run_typed<std::invoke_result_t<Work&, std::stop_token>>(*this, std::make_shared<Work>(std::move(work)));
  }

  /// The threads themselves, for work that no one caller waits for and that bounds itself.
  boost::asio::any_io_executor threads() const;

  /// How many pieces of work are still running after their callers left.
  std::size_t abandoned() const;

 private:
  friend BlockingExecutor detail::get_file_tool_pool();
  friend BlockingExecutor detail::get_sql_tool_pool();
  struct State;

  explicit BlockingExecutor(std::shared_ptr<State> state) : state_(std::move(state)) {}

  template <class Result, class Work>
  static boost::asio::awaitable<Result> run_typed(BlockingExecutor self, std::shared_ptr<Work> work) {
    if constexpr (std::is_void_v<Result>) {
      auto call = [work](std::stop_token stop) { (*work)(std::move(stop)); };
      co_await self.run_erased(std::move(call));
    } else {
      const auto result = std::make_shared<std::optional<Result>>();
      auto call = [work, result](std::stop_token stop) { result->emplace((*work)(std::move(stop))); };
      co_await self.run_erased(std::move(call));
      co_return std::move(**result);
    }
  }

  boost::asio::awaitable<void> run_erased(std::function<void(std::stop_token)> work) const;

  std::shared_ptr<State> state_;
};

}  // namespace libagent
