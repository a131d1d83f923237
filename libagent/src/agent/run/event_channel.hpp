#pragma once

#include "support/async/async_event.hpp"
#include "support/async/cancellable_task.hpp"
#include "support/async/semaphore.hpp"

#include <libagent/agent/runner.hpp>

#include <boost/asio/use_awaitable.hpp>

namespace libagent::detail {

struct Run;

/// Carries events from a run's strand to a stream's reader, which takes them a batch at a time.
class EventChannel : public std::enable_shared_from_this<EventChannel> {
 public:
  EventChannel(std::shared_ptr<const RunnerDefinition> definition, std::string query, RunSettings settings);

  // The run's side.
  void push(Event&& event);
  bool is_backpressured() const { return is_backpressured_; }
  asio::awaitable<void> wait_until_writable();
  bool has_input() const { return has_input_; }
  /// Returns the messages of `send_message` so far. With `closes`, later ones are rejected until the next call.
  std::vector<std::string> take_input(bool closes);

  // The reader's side. These two hold the channel, so the stream may be destroyed while they wait.
  static asio::awaitable<std::optional<Event>> next(std::shared_ptr<EventChannel> self);
  static asio::awaitable<void> close(std::shared_ptr<EventChannel> self);
  const RunResult& get_result();
  void send_message(std::string text);
  void cancel();
  /// The reader has left. Cancels the run, after the approved calls that it is making.
  void disconnect();

 private:
  using Reader = asio::async_result<asio::use_awaitable_t<>, void()>::handler_type;
  struct ResumeReader;

  struct RunRequest {
    std::shared_ptr<const RunnerDefinition> definition;
    std::string query;
    RunSettings settings;
  };

  void start(const asio::any_io_executor& executor);
  void finish(std::exception_ptr error, RunResult result);
  bool take_batch();
  void suspend_reader(Reader reader);
  void wake_reader();

  const std::size_t max_queued_;
  const bool accepts_input_;

  // Only the reader accesses these.
  std::unique_ptr<RunRequest> pending_request_;
  std::vector<Event> batch_;
  std::size_t batch_index_ = 0;

  // Shared, up to `error_`, and used for every token.
  mutable std::mutex mutex_;
  std::vector<Event> queue_;
  std::optional<Reader> reader_;
  std::atomic<bool> is_backpressured_ = false;
  bool interrupted_ = false;  // The reader's wait was cancelled, so it skips to the end of the run.
  bool cancelled_ = false;
  bool is_discarding_ = false;  // The run has outlived its reader, and must not wait for it.
  bool ended_ = false;
  bool is_input_closed_ = false;
  std::atomic<bool> has_input_ = false;
  std::exception_ptr error_;

  std::weak_ptr<CancellableTask> task_;  // Weak, so that a stream may outlive its execution context.
  std::weak_ptr<Run> run_;
  std::unique_ptr<RunResult> result_;
  std::vector<std::string> input_;
  AsyncEvent writable_;
  AsyncSemaphore writer_lock_{1};
  AsyncSemaphore closable_{0};  // Gets its one permit at the end.
};

}  // namespace libagent::detail
