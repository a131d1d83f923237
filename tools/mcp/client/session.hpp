#pragma once

#include "mcp/client/negotiation.hpp"
#include "mcp/client/single_flight.hpp"
#include "mcp/wire/headers.hpp"

namespace libagent::mcp {

/// One link after another to the same server.
class Session {
 public:
  explicit Session(std::shared_ptr<const ClientSettings> settings)
      : settings_(settings), negotiator_(std::move(settings)) {}

  const ClientSettings& settings() const { return *settings_; }
  /// Null unless there is a usable one.
  std::shared_ptr<Link> current();
  /// Connects unless there is a usable link.
  asio::awaitable<std::shared_ptr<Link>> connect() { return connecting_.run(connect_once()); }
  asio::awaitable<void> close();

  /// `context` may be null. The arguments outlive the call.
  asio::awaitable<MCPResult> call(std::string_view tool, const json::value& arguments,
                                  const std::vector<MirroredParam>& mirrored, AgentContext* context);

 private:
  asio::awaitable<std::shared_ptr<Link>> connect_once();
  asio::awaitable<std::string> gather_input(JsonView result, Clock::time_point deadline) const;

  std::shared_ptr<const ClientSettings> settings_;
  Negotiator negotiator_;
  SingleFlight connecting_;
  std::mutex mutex_;
  std::shared_ptr<Link> link_;
};

}  // namespace libagent::mcp
