#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <string>

namespace libagent::testing {

/// A loopback port that the system gives to no other program while this lives. Connections to it are refused, unless a
/// server that is told its number listens there.
class ReservedPort {
 public:
  ReservedPort() {
    socket_.set_option(boost::asio::socket_base::reuse_address(true));
    socket_.bind({boost::asio::ip::address_v4::loopback(), 0});
  }

  std::string number() const { return std::to_string(socket_.local_endpoint().port()); }

 private:
  boost::asio::io_context context_;
  boost::asio::ip::tcp::socket socket_{context_, boost::asio::ip::tcp::v4()};
};

}  // namespace libagent::testing
