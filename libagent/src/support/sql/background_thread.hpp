#pragma once

#include <libagent/core/async.hpp>

#include <boost/asio/io_context.hpp>

#include <memory>
#include <mutex>
#include <thread>

namespace libagent::sql {

/// An event loop for work that serves all the callers of a store, and so cannot depend on the loop of any one of them.
/// Its thread starts on first use. Safe on any thread.
class BackgroundThread {
 public:
  BackgroundThread() = default;
  BackgroundThread(const BackgroundThread&) = delete;
  BackgroundThread& operator=(const BackgroundThread&) = delete;
  ~BackgroundThread() { stop(); }

  /// Must not be called after `stop`.
  boost::asio::any_io_executor get_executor();
  /// Joins the thread and destroys its unfinished coroutines. Call it before destroying anything that they use.
  void stop();

 private:
  std::once_flag start_flag_;
  std::unique_ptr<boost::asio::io_context> context_;
  std::thread thread_;
};

/// Waits by `Clock::now()`, because background work must continue under a `testing::ManualClock`.
boost::asio::awaitable<void> sleep_until_real_time(Clock::time_point time);

}  // namespace libagent::sql
