#pragma once

#include "mcp/wire/rpc.hpp"
#include "support/async/semaphore.hpp"

#include <atomic>

namespace libagent::mcp {

/// Lets one caller at a time do a piece of work that many need. Those who waited for it share its failure, instead of
/// failing one after another; if it is cancelled, the next takes over.
class SingleFlight {
 public:
  /// `work` should first check whether it is still needed.
  template <class T>
  asio::awaitable<T> run(asio::awaitable<T> work) {
    const std::uint64_t failures_before = failures_;
    const auto turn = co_await turn_.acquire();
    if (failures_ != failures_before) std::rethrow_exception(failure_);
    try {
      co_return co_await std::move(work);
    } catch (const Error&) {
      failure_ = std::current_exception();
      ++failures_;
      throw;
    }
  }

 private:
  AsyncSemaphore turn_{1};
  std::atomic<std::uint64_t> failures_ = 0;
  std::exception_ptr failure_;
};

}  // namespace libagent::mcp
