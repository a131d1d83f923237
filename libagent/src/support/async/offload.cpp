#include "support/async/offload.hpp"

#include <boost/asio/thread_pool.hpp>

#include <algorithm>
#include <thread>

namespace libagent::detail {

const BlockingExecutor& get_offload_executor() {
  constexpr unsigned max_threads = 4;
  // Never destroyed, so that the host's exit does not wait for work whose caller was cancelled.
  static auto* const pool = new asio::thread_pool(std::clamp(std::thread::hardware_concurrency(), 1U, max_threads));
  static const auto* const executor = new BlockingExecutor(pool->get_executor());
  return *executor;
}

}  // namespace libagent::detail
