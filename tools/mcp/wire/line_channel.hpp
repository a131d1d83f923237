#pragma once

#include "mcp/wire/rpc.hpp"
#include "support/async/async_event.hpp"

#include <boost/asio/posix/stream_descriptor.hpp>

#include <memory>
#include <mutex>
#include <vector>

namespace libagent::mcp {

/// Messages, one a line, over two descriptors. A reader that has gone raises no SIGPIPE. Only `send` and `backlog` may
/// be used off the strand.
class LineChannel : public std::enable_shared_from_this<LineChannel> {
 public:
  class Receiver {
   public:
    virtual void on_line(std::string_view line) = 0;
    /// A line was too long. `ends` is its first bytes and its last, joined.
    virtual void on_long_line(std::string_view ends) = 0;
    /// A line is so far past the limit that it may never end. Said once for the line, which is skipped further.
    virtual void on_endless_line() = 0;

   protected:
    ~Receiver() = default;
  };

  /// Takes over both descriptors.
  LineChannel(const asio::any_io_executor& strand, int input, int output, std::size_t max_line_bytes);

  /// Delivers the lines that one read completes. False at the end of the input.
  asio::awaitable<bool> read(Receiver& receiver);

  /// `executor` is the sender's own. It writes what was sent during one turn of its loop together, and so wakes no
  /// other thread for that.
  void send(std::string_view message, const asio::any_io_executor& executor);
  std::size_t backlog();
  /// Waits until at most `bytes` are unsent, or the deadline has come.
  asio::awaitable<void> drain(std::size_t bytes, Clock::time_point deadline);

  void close_output();
  void close();

 private:
  void split(std::string_view bytes, Receiver& receiver);
  void flush();  // Under the lock.

  asio::posix::stream_descriptor input_;
  asio::posix::stream_descriptor output_;
  std::size_t max_line_bytes_;
  std::vector<char> inbox_;
  std::string partial_line_;
  std::size_t line_bytes_ = 0;  // So far, with those that `partial_line_` no longer holds.
  AsyncEvent wrote_;

  std::mutex mutex_;
  std::string queued_;
  std::size_t written_ = 0;  // Of `queued_`.
  std::size_t unflushed_messages_ = 0;
  const asio::execution_context* flusher_ = nullptr;  // It has a flush in its queue.
  bool awaiting_room_ = false;
  bool output_closed_ = false;
};

}  // namespace libagent::mcp
