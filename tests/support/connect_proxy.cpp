#include "connect_proxy.hpp"

#include "testing/server/http_wire.hpp"
#include "testing/server/loopback_listener.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <mutex>

namespace libagent::testing {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using TunnelEnd = std::shared_ptr<tcp::socket>;

asio::awaitable<ParsedRequest> read_proxy_request(TunnelEnd client) {
  RequestReader reader;
  std::array<char, 1> byte{};  // Reading further could swallow the start of the tunnel.
  for (;;) {
    co_await client->async_read_some(asio::buffer(byte), asio::use_awaitable);
    reader.feed({byte.data(), byte.size()});
    if (auto parsed = reader.next()) co_return std::move(*parsed);
  }
}

asio::awaitable<void> relay_tunnel(TunnelEnd from, TunnelEnd to) {
  std::array<char, 16384> bytes{};
  boost::system::error_code error;
  auto token = asio::redirect_error(asio::use_awaitable, error);
  while (!error) {
    const std::size_t size = co_await from->async_read_some(asio::buffer(bytes), token);
    if (!error) co_await asio::async_write(*to, asio::buffer(bytes, size), token);
  }
  to->shutdown(tcp::socket::shutdown_send, error);  // NOLINT(bugprone-unused-return-value)
}

}  // namespace

struct ConnectProxy::Impl {
  Impl(unsigned short port, std::string required)
      : upstream_address(asio::ip::address_v4::loopback(), port),
        authorization(std::move(required)),
        listener([this](tcp::socket socket) {
          const auto client = std::make_shared<tcp::socket>(std::move(socket));
          asio::co_spawn(client->get_executor(), serve(client), asio::detached);
        }) {}

  asio::awaitable<void> serve(TunnelEnd client) {
    const ParsedRequest parsed = co_await read_proxy_request(client);
    const auto upstream = std::make_shared<tcp::socket>(client->get_executor());
    std::string refusal = admit(parsed.request);
    if (refusal.empty()) {
      boost::system::error_code error;
      co_await upstream->async_connect(upstream_address, asio::redirect_error(asio::use_awaitable, error));
      if (error) refusal = "502 Bad Gateway";
    }
    const std::string head = refusal.empty()
                                 ? "HTTP/1.1 200 Connection established\r\n\r\n"
                                 : "HTTP/1.1 " + refusal + "\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
    co_await asio::async_write(*client, asio::buffer(head), asio::use_awaitable);
    if (!refusal.empty()) co_return;
    upstream->set_option(tcp::no_delay(true));
    asio::co_spawn(client->get_executor(), relay_tunnel(upstream, client), asio::detached);
    co_await relay_tunnel(client, upstream);
  }

  // The start of the refusal; empty for a request that may pass.
  std::string admit(const ReceivedRequest& request) {
    if (request.method != "CONNECT") return "405 Method Not Allowed";
    const std::scoped_lock lock(mutex);
    targets.push_back(request.target);
    if (authorization.empty() || request.header("Proxy-Authorization") == authorization) return {};
    return "407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm=\"test\"";
  }

  tcp::endpoint upstream_address;
  std::string authorization;
  std::mutex mutex;
  std::vector<std::string> targets;
  LoopbackListener listener;
};

ConnectProxy::ConnectProxy(unsigned short upstream_port, std::string authorization)
    : impl_(std::make_unique<Impl>(upstream_port, std::move(authorization))) {}

ConnectProxy::~ConnectProxy() = default;

std::string ConnectProxy::url() const { return "http://127.0.0.1:" + std::to_string(port()); }
unsigned short ConnectProxy::port() const { return impl_->listener.port(); }

std::vector<std::string> ConnectProxy::targets() const {
  const std::scoped_lock lock(impl_->mutex);
  return impl_->targets;
}

}  // namespace libagent::testing
