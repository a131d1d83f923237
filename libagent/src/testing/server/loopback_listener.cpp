#include "testing/server/loopback_listener.hpp"

#include <fcntl.h>

namespace libagent::testing {
namespace {

// A copy of the socket in a child process would keep it open after we close it.
void hide_from_children(int descriptor) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

}  // namespace

using boost::asio::ip::tcp;

LoopbackListener::LoopbackListener(OnAccept on_accept)
    : on_accept_(std::move(on_accept)),
      acceptor_(io_, tcp::endpoint(boost::asio::ip::address_v4::loopback(), 0), /*reuse_addr=*/false),
      port_(acceptor_.local_endpoint().port()) {
  constexpr int backlog = 65535;  // The kernel lowers it to its own limit.
  acceptor_.listen(backlog);
  hide_from_children(acceptor_.native_handle());
  accept();
  thread_ = std::thread([this] { io_.run(); });
}

LoopbackListener::~LoopbackListener() {
  io_.stop();
  thread_.join();
}

void LoopbackListener::accept() {
  acceptor_.async_accept([this](boost::system::error_code error, tcp::socket socket) {
    if (error) {
      // Most likely out of descriptors: trying again at once would spin.
      retry_.expires_after(std::chrono::milliseconds(10));
      retry_.async_wait([this](boost::system::error_code) { accept(); });
      return;
    }
    hide_from_children(socket.native_handle());
    socket.set_option(tcp::no_delay(true), error);  // NOLINT(bugprone-unused-return-value)
    on_accept_(std::move(socket));
    accept();
  });
}

}  // namespace libagent::testing
