#pragma once

#include <libagent/agent/run_result.hpp>
#include <libagent/core/async.hpp>

#include <boost/asio/co_spawn.hpp>

#include <memory>
#include <optional>

namespace libagent {

namespace detail {
class EventChannel;
}

/// The events of one run, for one reader. The run starts at the first `next`, on the reader's executor, and waits
/// while the reader is behind. Destroying the stream cancels the run without waiting for it.
///
/// Only `cancel` stops an approved call. If the stream is destroyed or closed, or its wait is cancelled, the run first
/// makes its approved calls and records their results.
class EventStream {
 public:
  explicit EventStream(std::shared_ptr<detail::EventChannel> channel) : channel_(std::move(channel)) {}
  EventStream(EventStream&&) noexcept = default;
  EventStream& operator=(EventStream&& other) noexcept;
  ~EventStream();

  /// The next event, or `std::nullopt` after the last. If the run failed, throws its `RunError` after the last event.
  /// Cancelling the wait cancels the run, and throws that error once the run has stopped.
  boost::asio::awaitable<std::optional<Event>> next();

  /// `next` for any completion token: `void(std::exception_ptr, std::optional<Event>)`.
  template <class Token>
  auto async_next(const boost::asio::any_io_executor& executor, Token&& token) {
    return boost::asio::co_spawn(executor, next(), std::forward<Token>(token));
  }

  /// Adds user input, which the model sees in its next step. Throws `Error` with `conflict` if the run has ended or
  /// paused. Safe on any thread. A durable run starts to store the message at once, and the `UserMessage` event
  /// acknowledges it.
  void send_message(std::string text);

  /// Asks the run to stop; `next` then ends with its error. Safe on any thread.
  void cancel();
  /// Cancels the run, and waits until its request and its tools have stopped.
  boost::asio::awaitable<void> close();

  /// Once `next` has returned `std::nullopt`. Before that, or if the run failed, throws `Error` with `invalid_config`.
  const RunResult& result() const;

 private:
  std::shared_ptr<detail::EventChannel> channel_;
};

}  // namespace libagent
