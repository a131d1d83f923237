#pragma once

#include <libagent/core/async.hpp>

#include <optional>

namespace libagent::testing {

/// Runs `work` on an `io_context` of its own, on this thread. Returns its result, or throws what it threw.
void wait(boost::asio::awaitable<void> work);

template <class T>
T wait(boost::asio::awaitable<T> work) {
  std::optional<T> result;
  const auto keep = [&]() -> boost::asio::awaitable<void> { result.emplace(co_await std::move(work)); };
  wait(keep());
  return std::move(result).value();
}

}  // namespace libagent::testing
