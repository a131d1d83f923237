#include "support/sql/background_thread.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace libagent::sql {

boost::asio::any_io_executor BackgroundThread::get_executor() {
  std::call_once(start_flag_, [this] {
    context_ = std::make_unique<boost::asio::io_context>(1);
    thread_ = std::thread([context = context_.get()] {
      const auto work = boost::asio::make_work_guard(*context);
      context->run();
    });
  });
  return context_->get_executor();
}

void BackgroundThread::stop() {
  if (!thread_.joinable()) return;
  context_->stop();
  thread_.join();
  context_.reset();
}

boost::asio::awaitable<void> sleep_until_real_time(Clock::time_point time) {
  const auto executor = co_await boost::asio::this_coro::executor;
  boost::asio::steady_timer timer(executor, time);
  co_await timer.async_wait(boost::asio::use_awaitable);
}

}  // namespace libagent::sql
