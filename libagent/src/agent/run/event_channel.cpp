#include "agent/run/event_channel.hpp"

#include "agent/control/steering.hpp"
#include "agent/run/run.hpp"
#include "agent/state/submission.hpp"

#include <boost/asio/post.hpp>

namespace libagent::detail {

// A reader that is cancelled on its way to an event goes back to wait for the run's end.
struct EventChannel::ResumeReader {
  using executor_type = asio::any_io_executor;
  executor_type get_executor() const noexcept { return reader.get_executor(); }

  void operator()() {
    if (channel.interrupted_) {
      const std::scoped_lock lock(channel.mutex_);
      if (!channel.ended_) return static_cast<void>(channel.reader_.emplace(std::move(reader)));
    }
    reader();
  }

  EventChannel& channel;  // The reader holds it.
  Reader reader;
};

EventChannel::EventChannel(std::shared_ptr<const RunnerDefinition> definition, std::string query, RunSettings settings)
    : max_queued_(definition->config.limits.max_queued_events),
      accepts_input_(definition->strategy.is_resumable),
      pending_request_(
          std::make_unique<RunRequest>(RunRequest{std::move(definition), std::move(query), std::move(settings)})) {}

void EventChannel::push(Event&& event) {
  constexpr std::size_t growth_factor = 16;
  const std::scoped_lock lock(mutex_);
  if (is_discarding_) return;
  // Each burst starts with no capacity, and growing by doubling would move each of its events twice.
  if (queue_.size() <= growth_factor && queue_.size() == queue_.capacity())
    queue_.reserve(growth_factor * queue_.size());
  queue_.push_back(std::move(event));
  if (queue_.size() == max_queued_) is_backpressured_ = true;
  if (!interrupted_) wake_reader();
}

void EventChannel::wake_reader() {
  if (!reader_) return;
  asio::post(ResumeReader{*this, std::move(*reader_)});
  reader_.reset();
}

asio::awaitable<void> EventChannel::wait_until_writable() {
  // Parallel tools may all wait here, but an `AsyncEvent` has one waiter.
  const auto permit = co_await writer_lock_.acquire();
  while (is_backpressured()) co_await writable_.wait();
}

void EventChannel::finish(std::exception_ptr error, RunResult result) {
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  run_.reset();
  if (!error) result_ = std::make_unique<RunResult>(std::move(result));
  error_ = std::move(error);
  wake_reader();
  closable_.release();
}

void EventChannel::start(const asio::any_io_executor& executor) {
  const auto request = std::move(pending_request_);
  auto run = std::make_shared<Run>(std::move(request->definition), std::move(request->settings), executor, this);
  {
    const std::scoped_lock lock(mutex_);
    task_ = run->cancellation.get_task();
    run_ = run;
    if (cancelled_) run->cancellation.get_task()->cancel();
  }
  // A waiting reader and the channel own each other. If the run's execution context is destroyed first, this deleter
  // frees the reader's coroutine, as the context frees any other.
  const std::shared_ptr<EventChannel> writer(this, [self = shared_from_this()](EventChannel* /*channel*/) {
    std::unique_lock lock(self->mutex_);
    const std::optional<Reader> abandoned(std::move(self->reader_));
    self->reader_.reset();
    lock.unlock();
  });
  start_run(std::move(run), std::move(request->query), {}, std::bind_front(&EventChannel::finish, writer));
}

// True if there are events, or will be none.
bool EventChannel::take_batch() {
  batch_.clear();
  batch_index_ = 0;
  const std::scoped_lock lock(mutex_);
  // A reader that has caught up holds no capacity while it waits.
  if (queue_.empty()) {
    batch_ = std::vector<Event>();
    queue_ = std::vector<Event>();
  }
  if (error_ && (interrupted_ || queue_.empty())) std::rethrow_exception(error_);
  if (queue_.empty()) return ended_;
  batch_.swap(queue_);
  if (is_backpressured_.exchange(false)) writable_.notify();
  return true;
}

void EventChannel::suspend_reader(Reader reader) {
  if (pending_request_) start(reader.get_executor());
  if (auto slot = reader.get_cancellation_slot(); slot.is_connected()) {
    slot.assign([this](asio::cancellation_type /*type*/) {
      disconnect();
      const std::scoped_lock lock(mutex_);
      interrupted_ = true;
    });
  }
  const std::scoped_lock lock(mutex_);
  reader_.emplace(std::move(reader));
  if (ended_ || !queue_.empty()) wake_reader();
}

// One frame, with the wait in it, since this runs for every token.
asio::awaitable<std::optional<Event>> EventChannel::next(std::shared_ptr<EventChannel> self) {
  EventChannel& channel = *self;
  if (channel.batch_index_ == channel.batch_.size() && !channel.take_batch()) {
    const auto suspend = [&channel](Reader reader) { channel.suspend_reader(std::move(reader)); };
    co_await asio::async_initiate<const asio::use_awaitable_t<>&, void()>(suspend, asio::use_awaitable);
    channel.take_batch();
  }
  if (channel.batch_index_ == channel.batch_.size()) co_return std::nullopt;
  co_return std::move(channel.batch_[channel.batch_index_++]);
}

asio::awaitable<void> EventChannel::close(std::shared_ptr<EventChannel> self) {
  if (self->pending_request_) {
    self->finish(nullptr, {});
    self->result_.reset();
    self->pending_request_.reset();
  }
  self->disconnect();
  co_await self->closable_.acquire();
}

void EventChannel::send_message(std::string text) {
  constexpr std::size_t max_message_count = 1024;
  if (!accepts_input_) throw Error(ErrorCode::invalid_config, "send_message: an entrypoint has no model to read it");
  std::string checked = check_input(std::move(text));
  const std::scoped_lock lock(mutex_);
  if (is_input_closed_ || ended_ || cancelled_)
    throw Error(ErrorCode::conflict, "send_message: the stream's run has ended or paused");
  if (input_.size() == max_message_count)
    throw Error(ErrorCode::limit_exceeded,
                "send_message: " + std::to_string(max_message_count) + " messages are unread");
  input_.push_back(std::move(checked));
  const auto task = task_.lock();
  if (has_input_.exchange(true) || !task) return;
  asio::post(task->get_executor(), [weak_run = run_] {
    if (const auto run = weak_run.lock()) store_stream_input(*run);
  });
}

std::vector<std::string> EventChannel::take_input(bool closes) {
  const std::scoped_lock lock(mutex_);
  is_input_closed_ = closes;
  has_input_ = false;
  return std::exchange(input_, {});
}

void EventChannel::cancel() {
  const std::scoped_lock lock(mutex_);
  cancelled_ = true;
  if (const auto task = task_.lock(); task && !ended_) task->cancel();
}

void EventChannel::disconnect() {
  const std::scoped_lock lock(mutex_);
  cancelled_ = true;
  const auto task = task_.lock();
  if (!task || ended_ || task->request_cancel()) return;
  is_discarding_ = true;
  if (is_backpressured_.exchange(false)) writable_.notify();
}

const RunResult& EventChannel::get_result() {
  const std::scoped_lock lock(mutex_);
  if (!result_) throw Error(ErrorCode::invalid_config, "a stream has a result only after its run has succeeded");
  return *result_;
}

}  // namespace libagent::detail

namespace libagent {

EventStream& EventStream::operator=(EventStream&& other) noexcept {
  const EventStream replaced(std::exchange(channel_, std::move(other.channel_)));
  return *this;
}

void EventStream::send_message(std::string text) { channel_->send_message(std::move(text)); }

void EventStream::cancel() {
  if (channel_) channel_->cancel();
}

EventStream::~EventStream() {
  if (channel_) channel_->disconnect();
}

asio::awaitable<std::optional<Event>> EventStream::next() { return EventChannel::next(channel_); }
asio::awaitable<void> EventStream::close() { return EventChannel::close(channel_); }
const RunResult& EventStream::result() const { return channel_->get_result(); }

}  // namespace libagent
