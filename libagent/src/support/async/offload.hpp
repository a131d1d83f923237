#pragma once

#include "support/namespace.hpp"

#include <libagent/core/blocking.hpp>

namespace libagent::detail {

/// Encoding or decoding this many bytes takes about two milliseconds. Larger data is offloaded from the event loop.
inline constexpr std::size_t max_inline_bytes = std::size_t{512} << 10;

/// The threads for offloaded work. They start on first use, and blocking tools cannot occupy them.
const BlockingExecutor& get_offload_executor();

/// Returns `work()`, which runs on another thread if `bytes` exceeds `max_inline_bytes`. `work` must own all that it
/// uses, because a cancelled caller does not wait for it.
template <class Work>
asio::awaitable<std::invoke_result_t<Work&>> offload_if_large(std::size_t bytes, Work work) {
  if (bytes <= max_inline_bytes) co_return work();
  auto task = [owned = std::move(work)](const std::stop_token& /*stop*/) mutable { return owned(); };
  auto running = get_offload_executor().run(std::move(task));
  co_return co_await std::move(running);
}

}  // namespace libagent::detail
