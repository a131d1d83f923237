#pragma once

#include <libagent/agent/agent.hpp>
#include <libagent/mcp/client.hpp>

namespace libagent {

struct MCPAgentOptions {
  MCPTransport transport = MCPTransport::automatic;
  int max_steps = 10;
};

/// A function-calling agent whose tools are an MCP server's. It connects and lists them on its first run, once even
/// when many start together, so `tools()` shows only local ones: ask `client()` for the server's.
class MCPAgent : public FunctionCallingAgent {
 public:
  MCPAgent(LLM llm, MCPEndpoint server, MCPAgentOptions options = {});
  /// For any other setting of the agent or the client.
  MCPAgent(AgentConfig config, MCPClient client);

  const MCPClient& client() const { return client_; }

 private:
  MCPClient client_;
};

}  // namespace libagent
