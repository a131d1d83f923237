#pragma once

#include "support/async/async_event.hpp"
#include "support/async/timer.hpp"

#include <boost/asio/ip/tcp.hpp>

#include <array>
#include <functional>
#include <memory>
#include <string>

namespace libagent::detail {

/// An accepted socket. A read is always under way, so that a client that leaves is noticed while nothing is being
/// sent to it. Only its strand may use it.
class ClientSocket : public std::enable_shared_from_this<ClientSocket> {
 public:
  ClientSocket(boost::asio::ip::tcp::socket socket, boost::asio::any_io_executor strand, Duration write_timeout);

  /// Reading pauses while more than `max_unread` bytes are not consumed.
  void start(std::size_t max_unread, std::function<void()> on_disconnect);
  bool is_disconnected() const { return disconnected_; }
  /// Waits until bytes have come or gone, or the client has left.
  boost::asio::awaitable<bool> changed() { return changed_.wait(); }

  std::string_view unread() const { return unread_; }
  void consume(std::size_t bytes);

  void send(std::string_view bytes);
  std::size_t unsent() const { return unsent_.size() - sent_; }
  void end_sending();
  void close();

 private:
  void read();
  std::size_t write_now(std::string_view bytes);
  void write_later();
  void handle_disconnect();

  boost::asio::ip::tcp::socket socket_;
  boost::asio::any_io_executor strand_;
  Timer write_timer_;
  Duration write_timeout_;
  std::function<void()> on_disconnect_;
  AsyncEvent changed_;
  std::array<char, 4096> read_buffer_{};
  std::string unread_;
  std::string unsent_;
  std::size_t sent_ = 0;
  std::size_t max_unread_ = 0;
  bool reading_ = false;
  bool disconnected_ = false;
};

}  // namespace libagent::detail
