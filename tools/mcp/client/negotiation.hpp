#pragma once

#include "mcp/client/transport/link.hpp"

namespace libagent::mcp {

/// Finds out which transport and which generation of the protocol a server speaks, and remembers it.
class Negotiator {
 public:
  explicit Negotiator(std::shared_ptr<const ClientSettings> settings) : settings_(std::move(settings)) {}

  /// A link that is ready for requests, and that closes with the last copy of the pointer. One call at a time.
  asio::awaitable<std::shared_ptr<Link>> connect();
  /// Fails a `connect` that is under way, on any thread. Gives the latest link, if it still exists, to be closed.
  std::shared_ptr<Link> interrupt();

 private:
  enum class Probe { stateless, refused, silent };

  std::shared_ptr<Link> start(MCPTransport transport);
  asio::awaitable<std::shared_ptr<Link>> connect_directly();
  asio::awaitable<Probe> probe(Link& link) const;
  asio::awaitable<bool> discover(Link& link, Duration timeout) const;
  asio::awaitable<void> initialize(Link& link) const;

  std::shared_ptr<const ClientSettings> settings_;
  bool needs_handshake_ = false;
  std::mutex mutex_;
  std::weak_ptr<Link> latest_;
  bool interrupted_ = false;
};

}  // namespace libagent::mcp
