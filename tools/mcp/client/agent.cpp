#include <libagent/mcp/agent.hpp>

namespace libagent {
namespace {

AgentConfig with_source(AgentConfig config, const MCPClient& client) {
  config.tool_sources.push_back(client);
  return config;
}

}  // namespace

MCPAgent::MCPAgent(LLM llm, MCPEndpoint server, MCPAgentOptions options)
    : MCPAgent({.llm = std::move(llm), .max_steps = options.max_steps},
               MCPClient(std::move(server), {.transport = options.transport})) {}

MCPAgent::MCPAgent(AgentConfig config, MCPClient client)
    : FunctionCallingAgent(with_source(std::move(config), client)), client_(std::move(client)) {}

}  // namespace libagent
