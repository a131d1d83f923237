#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>

#include <functional>
#include <thread>

namespace libagent::testing {

/// Accepts connections on a free port of 127.0.0.1 and runs them on one thread of its own.
/// The destructor destroys all pending work, so declare it after whatever that work uses.
class LoopbackListener {
 public:
  using OnAccept = std::function<void(boost::asio::ip::tcp::socket)>;

  explicit LoopbackListener(OnAccept on_accept);
  LoopbackListener(const LoopbackListener&) = delete;
  LoopbackListener& operator=(const LoopbackListener&) = delete;
  ~LoopbackListener();

  unsigned short port() const { return port_; }

 private:
  void accept();

  OnAccept on_accept_;
  boost::asio::io_context io_{1};
  boost::asio::ip::tcp::acceptor acceptor_;
  boost::asio::steady_timer retry_{io_};
  unsigned short port_;
  std::thread thread_;
};

}  // namespace libagent::testing
