#include "mcp/client/transport/child.hpp"
#include "mcp/client/transport/link.hpp"
#include "mcp/wire/line_channel.hpp"

#include <libagent/core/text.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <csignal>

namespace libagent::mcp {
namespace {

class StdioLink final : public Link, private LineChannel::Receiver {
 public:
  explicit StdioLink(std::shared_ptr<const ClientSettings> settings)
      : Link(std::move(settings)),
        child_(*settings_),
        strand_(ensure_strand(home_)),
        channel_(std::make_shared<LineChannel>(strand_, child_.output.release(), child_.input.release(),
                                               settings_->options.max_message_bytes)),
        errors_(home_, child_.errors.release()) {}

  void start() {
    asio::co_spawn(strand_, read_output(), [self = shared_from_this(), this](const std::exception_ptr&) {
      output_ended_ = true;
      news_.notify();
    });
    asio::co_spawn(strand_, read_errors(), [self = shared_from_this(), this](const std::exception_ptr&) {
      errors_ended_ = true;
      news_.notify();
    });
    asio::co_spawn(strand_, supervise(), [self = shared_from_this(), this](const std::exception_ptr&) {
      channel_->close();
      errors_.close();
      mark_finished();
    });
  }

 private:
  void transmit(const std::shared_ptr<Pending>& pending, const asio::any_io_executor& executor) override {
    if (channel_->backlog() / 4 > settings_->options.max_message_bytes) {
      return pending->fail(settings_->failure(ErrorCode::limit_exceeded, "is not reading its input"));
    }
    channel_->send(std::exchange(pending->text, {}), executor);
    if (pending->id == 0) pending->finish(nullptr);
  }

  void shut() override { news_.notify(); }

  void on_line(std::string_view line) override {
    if (hand_over(line) || receive(line, nullptr)) return;
    // Anything else is taken for a log line on the wrong stream.
    if (const auto pending = find(id_at_an_end(line))) {
      pending->fail(settings_->failure(ErrorCode::protocol, "sent a reply that is not valid JSON"));
    }
  }

  void on_long_line(std::string_view ends) override {
    const Error error = settings_->message_too_long();
    if (const std::int64_t id = id_at_an_end(ends); id == 0) {
      fail_pending(error);
    } else if (const auto pending = find(id)) {
      pending->fail(error);
    }
  }

  void on_endless_line() override { end_with(settings_->message_too_long()); }

  asio::awaitable<void> read_output() {
    for (bool more = true; more;) more = co_await channel_->read(*this);
  }

  asio::awaitable<void> read_errors() {
    std::array<char, 4096> piece{};
    for (;;) {
      const auto [error, size] =
          co_await errors_.async_read_some(asio::buffer(piece), asio::as_tuple(asio::use_awaitable));
      if (error) co_return;
      last_errors_.append(piece.data(), size);
      last_errors_.erase(0, last_errors_.size() - std::min(last_errors_.size(), 2 * piece.size()));
    }
  }

  asio::awaitable<void> supervise() {
    // The end of its output is the usual sign of a child's death, but a grandchild may hold the pipe open.
    while (usable() && !output_ended_ && !child_.ending()) co_await news_.wait(deadline_after(Duration(250)));
    retire();
    const Duration time = settings_->options.stop_timeout;
    co_await channel_->drain(0, deadline_after(Duration(50)));
    channel_->close_output();
    co_await await_exit(time);
    const std::string ending = child_.ending().value_or("closed its output");
    child_.signal_group(SIGTERM);
    co_await await_exit(time);
    co_await await_silence(time);
    child_.signal_group(SIGKILL);
    end_with(settings_->failure(ErrorCode::connection, ending + last_words()));
    co_await await_exit(Duration::max());
    child_.kill_and_reap();
  }

  asio::awaitable<void> await_exit(Duration time) {
    const auto deadline = deadline_after(time);
    for (Duration pause(1); !child_.ending() && get_current_time() < deadline;
         pause = std::min(2 * pause, Duration(50))) {
      co_await sleep_for(pause);
    }
  }

  // Gives what a dead launcher started its time too, and reads the last replies.
  asio::awaitable<void> await_silence(Duration time) {
    const auto deadline = deadline_after(child_.ending() ? time : Duration(0));
    while (!(output_ended_ && errors_ended_) && get_current_time() < deadline) co_await news_.wait(deadline);
  }

  // Keys are removed before the cut, which could otherwise leave the end of one.
  std::string last_words() const {
    constexpr std::size_t shown = 2000;
    const std::string text = redact(last_errors_);
    const std::string_view tail = trim(std::string_view(text).substr(text.size() - std::min(text.size(), shown)));
    return tail.empty() ? "" : "; its last words on stderr: " + std::string(tail);
  }

  Child child_;
  asio::any_io_executor strand_;
  std::shared_ptr<LineChannel> channel_;
  asio::posix::stream_descriptor errors_;
  std::string last_errors_;
  AsyncEvent news_;
  bool output_ended_ = false;
  bool errors_ended_ = false;
};

}  // namespace

std::shared_ptr<Link> make_stdio_link(std::shared_ptr<const ClientSettings> settings) {
  auto link = std::make_shared<StdioLink>(std::move(settings));
  link->start();
  return link;
}

}  // namespace libagent::mcp
