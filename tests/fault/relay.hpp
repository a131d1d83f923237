#pragma once

#include "testing/server/loopback_listener.hpp"

#include <boost/asio/awaitable.hpp>

#include <atomic>
#include <memory>

namespace libagent::testing {

/// Forwards loopback connections to another port, and strikes once. Each new connection is a step, and so is each piece
/// of up to 512 bytes in either direction.
class Relay {
 public:
  enum class Blow : std::uint8_t { reset, silence };

  /// At step number `step`, from 0, calls `on_strike` on the relay's thread, and deals that connection the `blow`.
  Relay(unsigned short upstream_port, int step, Blow blow, std::function<void()> on_strike);

  unsigned short port() const { return listener_.port(); }
  int steps() const { return steps_; }
  /// Those that the client has not closed, and that were not reset.
  int open_connections() const { return open_; }
  /// Closes the connection that is silent, or that will be.
  void end_silence() { silence_ended_ = true; }

 private:
  struct Link;

  void step(const std::shared_ptr<Link>& link);
  boost::asio::awaitable<void> close_after_silence(std::shared_ptr<Link> link);
  boost::asio::awaitable<void> forward(std::shared_ptr<Link> link, bool upwards);

  int strike_at_;
  Blow blow_;
  std::function<void()> on_strike_;
  std::atomic<int> steps_ = 0;
  std::atomic<int> open_ = 0;
  std::atomic<bool> silence_ended_ = false;
  LoopbackListener listener_;
};

}  // namespace libagent::testing
