#pragma once

#include "support/async/cancellable_task.hpp"

#include <libagent/core/blocking.hpp>
#include <libagent/core/make_tool.hpp>

/// What the built-in tools share. It is all inline, since `libagent::sqlite` does not link `libagent::tools`.
namespace libagent {

/// A tool that only reads, and so may be repeated.
class ReadingTool final : public TypedTool {
 public:
  using TypedTool::TypedTool;
  bool idempotent() const override { return true; }
};

template <class Callable, class... Args>
Tool make_reading_tool(std::string name, std::string description, Callable callable, const Args&... args) {
  return std::make_shared<ReadingTool>(std::move(name), std::move(description), std::move(callable), args...);
}

template <class Limit>
void require_positive(Limit limit, std::string_view option) {
  if (limit <= Limit()) throw Error(ErrorCode::invalid_config, std::string(option) + " must be more than 0");
}

/// Runs `work` off the event loop. After `limit`, waiting included, asks it to stop and throws `ToolError`.
inline boost::asio::awaitable<ToolOutput> run_off_loop(BlockingExecutor blocking, Duration limit,
                                                       std::function<ToolOutput(std::stop_token)> work) {
  ToolOutput output;
  const auto perform = [&]() -> boost::asio::awaitable<void> { output = co_await blocking.run(std::move(work)); };
  const bool finished = co_await run_with_deadline(deadline_after(limit), perform());
  if (!finished) {
    throw ToolError("Stopped at the time limit of " + std::to_string(limit.count()) + " ms. Ask for less.");
  }
  co_return output;
}

}  // namespace libagent
