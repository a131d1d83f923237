#pragma once

#include "mcp/client/session.hpp"

namespace libagent::mcp {

/// A server's tools, listed when first needed and again when they may have changed.
class Catalog final : public ToolSource {
 public:
  struct Listing {
    ToolRegistry tools;
    std::map<std::string, std::vector<MirroredParam>, std::less<>> mirrored;  ///< By the server's name for the tool.
    std::vector<std::string> problems;
    std::weak_ptr<Link> link;
    std::uint64_t changes = 0;
    Clock::time_point expiry = Clock::time_point::max();
  };

  explicit Catalog(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  asio::awaitable<std::shared_ptr<const ToolRegistry>> current_tools() override;
  asio::awaitable<std::shared_ptr<const Listing>> listing();
  /// Null before the first listing.
  std::shared_ptr<const Listing> latest();
  Session& session() const { return *session_; }

 private:
  /// The latest listing if it still holds; otherwise null.
  std::shared_ptr<const Listing> fresh();
  asio::awaitable<std::shared_ptr<const Listing>> refresh();
  asio::awaitable<void> read_pages(Link& link, Listing& listing) const;
  void add(const json::value& entry, Listing& listing) const;

  std::shared_ptr<Session> session_;
  SingleFlight listing_flight_;
  std::mutex mutex_;
  std::shared_ptr<const Listing> latest_;
};

}  // namespace libagent::mcp
