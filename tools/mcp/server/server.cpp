#include "mcp/server/service.hpp"
#include "support/async/on_exit.hpp"
#include "support/posix/descriptor.hpp"

#include <libagent/agent/runs.hpp>
#include <libagent/core/make_tool.hpp>

#include <fcntl.h>
#include <unistd.h>

namespace libagent {
namespace {

asio::awaitable<std::string> ask_served_agent(Runner agent, std::string query, AgentContext& context) {
  RunSettings settings;
  // Only the names: arguments and results are the agent's own business.
  settings.tenant(context.tenant()).on_event([&context](const Event& event) {
    if (const auto* action = std::get_if<Action>(&event.payload)) context.progress("Using " + action->tool);
  });
  std::string paused_run;
  try {
    RunResult result = co_await agent.run(std::move(query), std::move(settings));
    co_return std::move(result.output);
  } catch (const MaxStepsExceeded&) {
    throw ToolError("The agent found no answer within its limit of steps.");
  } catch (const RunPaused& paused) {
    paused_run = paused.run_id();
  }
  // In a store of the host's, someone may still decide on it.
  if (!agent.config().memory) co_await Runs(agent.memory(), context.tenant()).remove(paused_run);
  throw ToolError("The agent stopped at a call that needs approval.");
}

Tool served_agent(const Runner& agent, std::string name, std::string description) {
  const auto ask = [agent](std::string query, AgentContext& context) {
    return ask_served_agent(agent, std::move(query), context);
  };
  return make_tool(std::move(name), std::move(description), ask, arg("query", "The question or task"));
}

// Keeps the real standard output for the protocol, and points the process's at standard error meanwhile.
asio::awaitable<void> serve_standard_streams(std::shared_ptr<mcp::Service> service) {
  const Descriptor output(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const OnExit restore_stdout([&] {
    std::fflush(stdout);
    dup2(output.get(), STDOUT_FILENO);
  });
  co_await mcp::serve_lines(std::move(service), STDIN_FILENO, output.get());
}

asio::awaitable<void> listen_and_serve(HttpHandler handler, HttpServerOptions options, std::string address) {
  options.address = address;
  const auto executor = co_await asio::this_coro::executor;
  const HttpServer server(executor, options, std::move(handler));
  co_await server.run();
}

}  // namespace

MCPServer::MCPServer(ToolRegistry tools) : MCPServer(std::move(tools), MCPServerOptions()) {}

MCPServer::MCPServer(ToolRegistry tools, MCPServerOptions options)
    : service_(std::make_shared<mcp::Service>(std::move(tools), std::move(options))) {}

MCPServer::MCPServer(const Runner& agent, std::string tool_name, std::string description)
    : MCPServer(agent, std::move(tool_name), std::move(description), MCPServerOptions()) {}

MCPServer::MCPServer(const Runner& agent, std::string tool_name, std::string description, MCPServerOptions options)
    : MCPServer(ToolRegistry{served_agent(agent, std::move(tool_name), std::move(description))}, std::move(options)) {}

void MCPServer::set_tools(ToolRegistry tools) const { service_->set_tools(std::move(tools)); }

asio::awaitable<void> MCPServer::serve_stdio() const { return serve_standard_streams(service_); }

asio::awaitable<void> MCPServer::serve_descriptors(int input, int output) const {
  return mcp::serve_lines(service_, input, output);
}

asio::awaitable<void> MCPServer::serve_http(HttpServerOptions options) const {
  return listen_and_serve(http_handler(), options, std::string(options.address));
}

HttpHandler MCPServer::http_handler() const { return mcp::make_http_handler(service_); }

}  // namespace libagent
