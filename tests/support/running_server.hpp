#pragma once

#include "support/fixtures.hpp"

#include <libagent/net/http_server.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>

#include <thread>

namespace libagent::testing {

/// An `HttpServer` on two threads of its own. The destructor stops it, and returns only if nothing is left running.
class RunningServer {
 public:
  explicit RunningServer(HttpHandler handler, const HttpServerOptions& options = {})
      : server(io_.get_executor(), options, std::move(handler)) {
    asio::co_spawn(io_, server.run(), [](const std::exception_ptr& error) { EXPECT_FALSE(error); });
    for (auto& thread : threads_) thread = std::jthread([this] { io_.run(); });
  }
  RunningServer(const RunningServer&) = delete;
  RunningServer& operator=(const RunningServer&) = delete;

  ~RunningServer() {
    server.stop();
    for (auto& thread : threads_) thread.join();
  }

 private:
  asio::io_context io_;
  std::array<std::jthread, 2> threads_;

 public:
  HttpServer server;
};

/// A blocking connection to a server.
class RawClient {
 public:
  explicit RawClient(const RunningServer& running, std::string_view first_bytes = "")
      : RawClient(running.server, first_bytes) {}
  RawClient(const HttpServer& server, std::string_view first_bytes) {
    socket_.connect({asio::ip::address_v4::loopback(), server.port()});
    send(first_bytes);
  }

  void send(std::string_view bytes) { asio::write(socket_, asio::buffer(bytes)); }

  /// All that has come, once it holds `text` or the server has closed.
  const std::string& read_until(std::string_view text) {
    boost::system::error_code closed;
    std::array<char, 4096> piece{};
    while (!closed && received_.find(text) == std::string::npos) {
      received_.append(piece.data(), socket_.read_some(asio::buffer(piece), closed));
    }
    return received_;
  }
  const std::string& read_all() { return read_until("\x01never sent"); }

 private:
  asio::io_context io_;
  asio::ip::tcp::socket socket_{io_};
  std::string received_;
};

}  // namespace libagent::testing
