#pragma once

#include "cli/mcp_options.hpp"
#include "cli/model_options.hpp"
#include "cli/store_options.hpp"
#include "cli/tool_options.hpp"

#include <libagent/agent/agent.hpp>

namespace libagent::cli {

/// The options of every subcommand that runs an agent.
class AgentOptions {
 public:
  explicit AgentOptions(CLI::App& command);

  /// Opens the model, the store and the local tools. Blocks.
  void prepare();
  /// Starts the MCP servers, and adds their tools.
  boost::asio::awaitable<void> connect();
  Agent agent() const { return react_ ? Agent(ReActAgent(config)) : Agent(FunctionCallingAgent(config)); }

  AgentConfig config;
  ModelOptions model;
  MCPOptions mcp;
  StoreOptions store;

 private:
  ToolOptions tools_;
  bool react_ = false;
};

}  // namespace libagent::cli
