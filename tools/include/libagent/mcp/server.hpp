#pragma once

#include <libagent/agent/runner.hpp>
#include <libagent/core/context.hpp>
#include <libagent/mcp/error.hpp>
#include <libagent/net/http_server.hpp>

#include <functional>
#include <optional>

namespace libagent {

namespace mcp {
class Service;
}

BOOST_DEFINE_ENUM_CLASS(MCPLogLevel, debug, info, notice, warning, error, critical, alert, emergency)

/// The client of the call that is being served. A tool finds it with `context.dependency<MCPCaller>()`.
class MCPCaller {
 public:
  /// Dropped unless the client wants this level, and while it is far behind.
  virtual void log(MCPLogLevel level, std::string text) = 0;

  /// Sends `elicitation/create` or `sampling/createMessage` with these parameters, and returns the client's result,
  /// unchecked. A stateless client answers by making the call again, so the tool then runs again from its start and
  /// gets the answers in order: ask before doing anything that must happen once, and let what these throw pass.
  virtual boost::asio::awaitable<boost::json::object> elicit(boost::json::object params) = 0;
  virtual boost::asio::awaitable<boost::json::object> sample(boost::json::object params) = 0;

 protected:
  ~MCPCaller() = default;
};

/// The callbacks may run on several threads at once.
struct MCPServerOptions {
  std::string name = "libagent";
  std::string version = "1";
  std::string instructions{};   ///< For the client's model.
  Dependencies dependencies{};  ///< For the tools.
  LLM llm{};                    ///< What `AgentContext::llm` gives the tools.
  /// What `AgentContext::memory` gives them; one in memory if not set. A call is a run without a session, so only
  /// documents of a wider scope, such as its tenant's, outlast it.
  Memory memory{};

  /// Decides on one call that needs approval, given its checked arguments. Without it, every such call is refused.
  std::function<boost::asio::awaitable<bool>(const Tool&, const boost::json::object& arguments, AgentContext&)>
      approve{};
  /// Told of what a tool threw besides `ToolError`. The client learns only that the tool failed.
  std::function<void(const std::string& tool, const std::exception_ptr& error)> on_error{};

  std::size_t max_concurrent_calls = 1024;  ///< Over all clients.
  std::size_t max_waiting_calls = 8192;     ///< Beyond these, a call is refused.
  /// For a request. Over HTTP, `HttpServerOptions::max_body_bytes` applies as well.
  std::size_t max_message_bytes = std::size_t{4} << 20;
  std::size_t max_output_bytes = std::size_t{4} << 20;  ///< Of a result's text, which is cut there.
  /// How long a tool waits for the client's answer, and how long a call outlives a handshake client's connection.
  Duration client_timeout = std::chrono::minutes(10);
  /// How long calls may go on once standard input has ended. Then they are cancelled, and answered with an error.
  Duration stop_timeout = std::chrono::seconds(2);

  // The rest applies to HTTP.

  std::string path = "/mcp";
  /// Asked for every request. Returns who is calling, which tools see as `tenant()`, or nothing for a 401.
  std::function<boost::asio::awaitable<std::optional<std::string>>(const IncomingRequest&)> authenticate{};
  /// What the Host header may name besides loopback, without a port, such as "tools.example.com".
  std::vector<std::string> allowed_hosts{};
  /// What an Origin header may be besides a loopback one, such as "https://app.example.com".
  std::vector<std::string> allowed_origins{};
  std::size_t max_sessions = 10'000;  ///< Of handshake clients. Beyond it, the one unused for longest is ended.
};

/// Offers tools to MCP clients of both protocol generations, on the caller's executor. A cheap shared handle, safe on
/// any thread. Constructors throw `Error` with `invalid_config`.
class MCPServer {
 public:
  explicit MCPServer(ToolRegistry tools);
  MCPServer(ToolRegistry tools, MCPServerOptions options);
  /// Serves an agent as one tool that takes a `query`, and reports its steps as progress.
  MCPServer(const Runner& agent, std::string tool_name, std::string description);
  MCPServer(const Runner& agent, std::string tool_name, std::string description, MCPServerOptions options);

  /// Replaces the tools, and tells the clients that listen.
  void set_tools(ToolRegistry tools) const;

  /// Serves standard input and output until the input ends or this is cancelled, and joins the calls. Meanwhile, what
  /// the process prints to standard output goes to standard error, where it cannot break the protocol.
  boost::asio::awaitable<void> serve_stdio() const;
  /// The same on two other descriptors, which stay the caller's.
  boost::asio::awaitable<void> serve_descriptors(int input, int output) const;

  /// Serves Streamable HTTP until cancelled.
  boost::asio::awaitable<void> serve_http(HttpServerOptions options) const;
  /// For an `HttpServer` of your own, whose port you can read and which you can stop. Each has its own sessions.
  HttpHandler http_handler() const;

 private:
  std::shared_ptr<mcp::Service> service_;
};

}  // namespace libagent
