#pragma once

#include <libagent/core/async.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

namespace libagent::detail {

/// Type-erases `handler` so that any thread may invoke it: the result posts `handler` to its associated executor, or to
/// `fallback` if it has none. That executor has outstanding work until then.
template <class... Results, class Handler>
boost::asio::any_completion_handler<void(Results...)> make_posting_handler(
    Handler handler, const boost::asio::any_io_executor& fallback) {
  auto work = boost::asio::make_work_guard(boost::asio::get_associated_executor(handler, fallback));
  return [handler = std::move(handler), work = std::move(work)](Results... results) mutable {
    boost::asio::post(work.get_executor(), [handler = std::move(handler), ... results = std::move(results)]() mutable {
      std::move(handler)(std::move(results)...);
    });
  };
}

}  // namespace libagent::detail
