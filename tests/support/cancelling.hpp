#pragma once

#include "support/fixtures.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/io_context.hpp>

namespace libagent::testing {

/// Starts `work`, and cancels it once `ready` is true. Returns whether it then ended as a cancelled operation does.
template <class T>
bool ends_cancelled(asio::awaitable<T> work, const std::function<bool()>& ready) {
  asio::io_context context;
  asio::cancellation_signal signal;
  std::exception_ptr failure;
  const auto keep = [&](std::exception_ptr error, const auto&... /*result*/) { failure = std::move(error); };
  asio::co_spawn(context, std::move(work), asio::bind_cancellation_slot(signal.slot(), keep));
  context.poll();
  while (!ready() && !context.stopped()) context.run_for(1ms);
  signal.emit(asio::cancellation_type::terminal);
  context.run();
  return failure && thrown_by<boost::system::system_error>([&] { std::rethrow_exception(failure); }).code() ==
                        asio::error::operation_aborted;
}

/// For work that gives no sign of having got stuck.
template <class T>
bool ends_cancelled_once_stuck(asio::awaitable<T> work) {
  return ends_cancelled(std::move(work), [due = Clock::now() + 50ms] { return Clock::now() >= due; });
}

/// Runs a worker until `is_last` says so of a run whose attempt has ended.
inline void work_until(AgentDirectory agents, WorkerOptions options,
                       const std::function<bool(const LogKey&)>& is_last) {
  asio::io_context context;
  asio::cancellation_signal stop;
  options.on_outcome = [&](const LogKey& run, const std::exception_ptr& /*error*/) {
    if (is_last(run)) asio::post(context, [&] { stop.emit(asio::cancellation_type::terminal); });
  };
  const Worker worker(std::move(agents), std::move(options));
  asio::co_spawn(context, worker.run(), asio::bind_cancellation_slot(stop.slot(), [](const std::exception_ptr&) {}));
  context.run();
}

}  // namespace libagent::testing
