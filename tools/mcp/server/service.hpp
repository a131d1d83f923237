#pragma once

#include "mcp/server/offer.hpp"
#include "mcp/server/peer.hpp"
#include "support/async/semaphore.hpp"

#include <set>

namespace libagent::mcp {

/// A request, and where it came from.
struct Inquiry {
  JsonView params() const { return message.body; }
  JsonView meta() const { return params()["_meta"]; }
  /// Whether its body says that it is of the stateless revision.
  bool looks_stateless() const;

  RpcMessage message;
  Peer& peer;
  Outlet& outlet;
  std::string tenant{};
  bool stateless = false;
};

/// Answers requests, whatever their transport. Safe on any thread.
class Service {
 public:
  Service(ToolRegistry tools, MCPServerOptions options);

  const MCPServerOptions& options() const { return options_; }
  std::shared_ptr<const Offer> offer();
  void set_tools(ToolRegistry tools);

  /// The text of the response. Throws `MCPError` for an error response, perhaps before anything is awaited.
  asio::awaitable<std::string> answer(Inquiry& inquiry);
  /// Sends any `greeting`, then a notification whenever the tools change unless `params` is empty, until cancelled.
  asio::awaitable<void> announce_changes(Outlet& outlet, std::string params, std::string greeting);

 private:
  std::string answer_at_once(Inquiry& inquiry);
  std::string greet(Inquiry& inquiry) const;
  asio::awaitable<std::string> listen(Inquiry& inquiry);
  asio::awaitable<std::string> call(Inquiry& inquiry);
  asio::awaitable<AsyncSemaphore::Permit> wait_for_place();
  /// Ends a response whose result's own members have been written.
  std::string finish(std::string text, const Inquiry& inquiry, std::string_view type = "complete") const;

  const MCPServerOptions options_;
  std::string identity_;
  std::string features_;  // The members that `initialize` and `server/discover` share.
  AsyncSemaphore places_;
  std::atomic<std::size_t> waiting_ = 0;
  std::mutex mutex_;
  std::shared_ptr<const Offer> offer_;
  std::set<AsyncEvent*> subscribers_;
};

asio::awaitable<void> serve_lines(std::shared_ptr<Service> service, int input, int output);
HttpHandler make_http_handler(std::shared_ptr<Service> service);

}  // namespace libagent::mcp
