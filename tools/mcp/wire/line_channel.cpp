#include "mcp/wire/line_channel.hpp"

#include "support/async/cancellable_task.hpp"

#include <libagent/core/text.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <csignal>

namespace libagent::mcp {
namespace {

constexpr std::size_t channel_buffer_bytes = std::size_t{64} * 1024;

// A pipe has no MSG_NOSIGNAL, and the signal's disposition is the host's. So this thread blocks the signal for the
// length of the write, and takes it back if the write raised it.
std::size_t write_quietly(asio::posix::stream_descriptor& output, std::string_view bytes,
                          boost::system::error_code& error) {
  sigset_t pipe_signal;
  sigset_t before;
  sigemptyset(&pipe_signal);
  sigaddset(&pipe_signal, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
  const std::size_t written = output.write_some(asio::buffer(bytes), error);
  const timespec at_once{};
  // A reader that leaves during a write raises it too, although the write then reports the bytes that it took.
  if (written < bytes.size()) sigtimedwait(&pipe_signal, nullptr, &at_once);
  if (sigismember(&before, SIGPIPE) == 0) pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return written;
}

void empty_out(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > 2 * channel_buffer_bytes) buffer.shrink_to_fit();
}

}  // namespace

LineChannel::LineChannel(const asio::any_io_executor& strand, int input, int output, std::size_t max_line_bytes)
    : input_(get_io_executor(strand), input),
      output_(get_io_executor(strand), output),
      max_line_bytes_(max_line_bytes),
      inbox_(channel_buffer_bytes) {
  output_.non_blocking(true);
}

asio::awaitable<bool> LineChannel::read(Receiver& receiver) {
  const auto [error, size] = co_await input_.async_read_some(asio::buffer(inbox_), asio::as_tuple(asio::use_awaitable));
  if (error == asio::error::operation_aborted) throw_cancelled();
  split(error ? "\n" : std::string_view(inbox_.data(), size), receiver);
  co_return !error;
}

void LineChannel::split(std::string_view bytes, Receiver& receiver) {
  constexpr std::size_t kept_of_each_end = 128;
  // A message's id may be at its end, so an overlong one is followed this much further, to fail only its own call.
  constexpr std::size_t skipped_in_hope = std::size_t{64} << 20;
  const auto is_endless = [&](std::size_t size) { return size - std::min(size, max_line_bytes_) > skipped_in_hope; };
  while (!bytes.empty()) {
    const std::size_t end = bytes.find('\n');
    const bool whole = end != std::string_view::npos;
    std::string_view line = bytes.substr(0, end);
    bytes.remove_prefix(whole ? end + 1 : bytes.size());
    const bool was_endless = is_endless(line_bytes_);
    line_bytes_ += line.size();
    const bool too_long = line_bytes_ > max_line_bytes_;
    if (!was_endless && is_endless(line_bytes_)) receiver.on_endless_line();
    if (!whole || too_long || !partial_line_.empty()) {
      partial_line_ += line;
      if (too_long && partial_line_.size() > 2 * kept_of_each_end) {
        partial_line_.erase(kept_of_each_end, partial_line_.size() - 2 * kept_of_each_end);
      }
      line = partial_line_;
    }
    if (!whole) return;
    line_bytes_ = 0;
    if (too_long) {
      receiver.on_long_line(line);
    } else if (!trim(line).empty()) {
      receiver.on_line(line);
    }
    empty_out(partial_line_);
  }
}

void LineChannel::send(std::string_view message, const asio::any_io_executor& executor) {
  // With longer batches the two sides would take turns, where they could work at the same time.
  constexpr std::size_t messages_of_a_batch = 16;
  std::unique_lock lock(mutex_);
  if (output_closed_) return;
  queued_.append(message).push_back('\n');
  if (++unflushed_messages_ == messages_of_a_batch) return flush();
  const auto* context = &asio::query(executor, asio::execution::context);
  if (std::exchange(flusher_, context) == context) return;
  lock.unlock();
  // As a deleter it also runs if the context is destroyed first.
  const auto flush_turn = [self = shared_from_this()](LineChannel* channel) {
    const std::scoped_lock later(channel->mutex_);
    channel->flusher_ = nullptr;
    channel->flush();
  };
  asio::post(executor,
             [turn = std::unique_ptr<LineChannel, std::remove_const_t<decltype(flush_turn)>>(this, flush_turn)] {});
}

std::size_t LineChannel::backlog() {
  const std::scoped_lock lock(mutex_);
  return queued_.size() - written_;
}

void LineChannel::flush() {
  unflushed_messages_ = 0;
  if (awaiting_room_ || queued_.empty()) return;
  boost::system::error_code error;
  while (!error && written_ < queued_.size())
    written_ += write_quietly(output_, std::string_view(queued_).substr(written_), error);
  wrote_.notify();
  if (error != asio::error::would_block) {
    output_closed_ = output_closed_ || error;
    written_ = 0;
    return empty_out(queued_);
  }
  if (written_ >= queued_.size() / 2) queued_.erase(0, std::exchange(written_, 0));
  awaiting_room_ = true;
  output_.async_wait(asio::posix::descriptor_base::wait_write, [self = shared_from_this()](boost::system::error_code) {
    const std::scoped_lock lock(self->mutex_);
    self->awaiting_room_ = false;
    self->flush();
  });
}

asio::awaitable<void> LineChannel::drain(std::size_t bytes, Clock::time_point deadline) {
  while (backlog() > bytes && get_current_time() < deadline) co_await wrote_.wait(deadline);
}

void LineChannel::close_output() {
  const std::scoped_lock lock(mutex_);
  output_closed_ = true;
  queued_.clear();
  written_ = 0;
  boost::system::error_code closed_anyway;
  std::ignore = output_.close(closed_anyway);
  wrote_.notify();
}

void LineChannel::close() {
  close_output();
  boost::system::error_code closed_anyway;
  std::ignore = input_.close(closed_anyway);
}

}  // namespace libagent::mcp
