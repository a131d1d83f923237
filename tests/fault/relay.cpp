#include "fault/relay.hpp"

#include <libagent/core/async.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

namespace libagent::testing {

namespace asio = boost::asio;
using asio::ip::tcp;

struct Relay::Link {
  explicit Link(tcp::socket accepted) : client(std::move(accepted)), upstream(client.get_executor()) {}

  void close() {
    client.close();
    upstream.close();
  }

  tcp::socket client;
  tcp::socket upstream;
  bool silent = false;
};

Relay::Relay(unsigned short upstream_port, int step, Blow blow, std::function<void()> on_strike)
    : strike_at_(step), blow_(blow), on_strike_(std::move(on_strike)), listener_([=, this](tcp::socket socket) {
        const auto link = std::make_shared<Link>(std::move(socket));
        link->upstream.connect({asio::ip::address_v4::loopback(), upstream_port});
        for (tcp::socket* end : {&link->client, &link->upstream}) end->set_option(tcp::no_delay(true));
        ++open_;
        this->step(link);
        asio::co_spawn(link->client.get_executor(), forward(link, true),
                       [this](const std::exception_ptr&) { --open_; });
        asio::co_spawn(link->client.get_executor(), forward(link, false), asio::detached);
      }) {}

void Relay::step(const std::shared_ptr<Link>& link) {
  if (steps_++ != strike_at_) return;
  on_strike_();
  link->silent = true;
  if (blow_ == Blow::silence)
    return asio::co_spawn(link->client.get_executor(), close_after_silence(link), asio::detached);
  link->client.set_option(tcp::socket::linger(true, 0));
  link->close();
}

asio::awaitable<void> Relay::close_after_silence(std::shared_ptr<Link> link) {
  while (!silence_ended_) co_await sleep_for(Duration(2));
  link->close();
}

asio::awaitable<void> Relay::forward(std::shared_ptr<Link> link, bool upwards) {
  tcp::socket& from = upwards ? link->client : link->upstream;
  tcp::socket& to = upwards ? link->upstream : link->client;
  std::array<char, 512> bytes{};
  boost::system::error_code error;
  auto token = asio::redirect_error(asio::use_awaitable, error);
  while (!error) {
    const std::size_t size = co_await from.async_read_some(asio::buffer(bytes), token);
    if (!error && from.is_open()) step(link);
    if (!error && !link->silent) co_await asio::async_write(to, asio::buffer(bytes, size), token);
    // So that the pieces of one TLS record or one message do not arrive together.
    if (size == bytes.size()) co_await sleep_for(Duration(1));
  }
  // A silent connection does not even say that the server has left.
  if (upwards || !link->silent) link->close();
}

}  // namespace libagent::testing
