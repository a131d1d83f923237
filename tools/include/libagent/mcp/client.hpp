#pragma once

#include <libagent/core/secret.hpp>
#include <libagent/core/tool_source.hpp>
#include <libagent/mcp/endpoint.hpp>
#include <libagent/mcp/error.hpp>
#include <libagent/net/http_options.hpp>

#include <functional>
#include <optional>

namespace libagent {

namespace mcp {
class Catalog;
}

/// `handshake` is the revisions up to 2025-11-25, and `stateless` is 2026-07-28.
BOOST_DEFINE_ENUM_CLASS(MCPProtocol, automatic, handshake, stateless)

/// A server asks the user for something during a call. All of it is the server's own text.
struct Elicitation {
  std::string server;
  std::string message;
  boost::json::value schema;  ///< Of the answer: an object of simple values.
};

BOOST_DEFINE_ENUM_CLASS(ElicitationAction, accept, decline, cancel)

struct ElicitationReply {
  ElicitationAction action = ElicitationAction::decline;
  boost::json::object content{};  ///< With `accept`. What it leaves out is filled in from the schema's defaults.
};

/// The callbacks run on the executor of a call that needs them, perhaps on several threads at once.
struct MCPClientOptions {
  MCPTransport transport = MCPTransport::automatic;  ///< Overrides the endpoint's.
  MCPProtocol protocol = MCPProtocol::automatic;

  std::string prefix{};  ///< Put before each tool's name.
  /// These three see the server's own names. A name in `only_tools` that the server lacks is listed in `problems`.
  std::optional<std::vector<std::string>> only_tools{};
  std::vector<std::string> removed_tools{};
  /// Gets the tool's entry in the server's list, annotations included.
  std::function<bool(const boost::json::object& listed)> filter{};
  /// Applied to each tool, to add approval or another wrapper.
  std::function<Tool(const Tool&)> wrap{};

  Secret bearer_token{};
  /// These two are asked before each HTTP request of a call, so they should cache.
  std::function<boost::asio::awaitable<Secret>()> get_token{};
  std::function<boost::asio::awaitable<Headers>()> get_headers{};
  HttpOptions http{};  ///< Of its timeouts only `connect` applies.

  /// Without it, servers are told that this client cannot ask its user.
  std::function<boost::asio::awaitable<ElicitationReply>(Elicitation)> on_elicitation{};

  Duration connect_timeout = std::chrono::seconds(60);  ///< For each step of starting up and of listing tools.
  Duration call_timeout = std::chrono::seconds(120);    ///< Starts again with each sign of progress.
  Duration max_call_time = std::chrono::minutes(30);    ///< Whatever progress there is.
  Duration stop_timeout = std::chrono::seconds(1);      ///< For a child to exit: after EOF, and again after SIGTERM.
  std::size_t max_message_bytes = std::size_t{16} << 20;
  std::size_t max_tools = 10'000;
  std::size_t max_listing_bytes = std::size_t{64} << 20;  ///< All the pages of the list of tools.
  std::size_t max_queued_progress = 256;    ///< Notes that one call has not yet read. Later ones are dropped.
  std::size_t max_background_posts = 1024;  ///< Replies and notices on their way over HTTP. Further ones are dropped.

  /// Where a child's pipes and a server's own event streams are served. By default one thread that all clients share,
  /// so that they never keep an `io_context` running. An executor given here has work until the client is closed or
  /// destroyed, and its context must outlive the client.
  boost::asio::any_io_executor executor{};
};

struct MCPResult {
  /// Text, links and text resources as `Text`; images, audio and binary resources as `Media`.
  Content content{};
  boost::json::value structured{};  ///< Null if there is none.
  bool is_error = false;
};

/// One connection to an MCP server, made on first use and made again when it is lost. A cheap shared handle, safe on
/// any thread and in any number of `io_context`s. The connection ends with the last copy and the last of its tools.
///
/// Its coroutines are cancellable, and throw `MCPError`, or `Error` with `connection`, `timeout`, `auth`, `protocol` or
/// `limit_exceeded`. A call that may have reached the server is never sent again.
class MCPClient {
 public:
  /// Starts nothing. Throws `Error` with `invalid_config`.
  explicit MCPClient(MCPEndpoint server);
  MCPClient(MCPEndpoint server, MCPClientOptions options);

  /// The server's tools. They are listed once, and again after the server has said that they changed.
  boost::asio::awaitable<ToolRegistry> tools() const;
  /// Why each tool that the last listing had to leave out is missing.
  std::vector<std::string> problems() const;

  /// Calls a tool by the server's own name for it, without checking the arguments or applying filters and wrappers.
  boost::asio::awaitable<MCPResult> call_tool(std::string name, boost::json::object arguments) const;

  /// The revision in use, such as "2025-11-25"; "" while there is no connection.
  std::string protocol_version() const;

  /// Fails the calls under way, and waits until the child is gone or the session has ended. Later use connects again.
  boost::asio::awaitable<void> close() const;

  /// For `AgentConfig::tool_sources`.
  operator std::shared_ptr<ToolSource>() const;

 private:
  std::shared_ptr<mcp::Catalog> catalog_;
};

}  // namespace libagent
