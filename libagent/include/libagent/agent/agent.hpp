#pragma once

#include <libagent/agent/config.hpp>
#include <libagent/agent/runner.hpp>

namespace libagent {

/// Any kind of agent; a copy of one is the same agent. Constructors throw `Error` with `invalid_config` for a missing
/// model, two tools of one name, or a limit that allows nothing.
class Agent : public Runner {
 protected:
  using Runner::Runner;
};

/// Uses the provider's native tool calls.
class FunctionCallingAgent : public Agent {
 public:
  explicit FunctionCallingAgent(AgentConfig config);
};

/// Works with any text model: describes the tools in the prompt, and reads Thought, Action and Final Answer lines.
class ReActAgent : public Agent {
 public:
  explicit ReActAgent(AgentConfig config);
};

/// What is set overrides the agent's `AgentConfig`.
struct ExecutorOptions {
  std::optional<int> max_steps{};
  std::optional<bool> handle_tool_errors{};
  std::optional<bool> verbose{};
  std::optional<bool> return_intermediate_steps{};
  std::optional<std::string> system_prompt{};
};

/// The one loop that every agent runs through, here with other tools or options than the agent's own.
class AgentExecutor : public Agent {
 public:
  explicit AgentExecutor(const Agent& agent) : Agent(agent) {}
  /// `tools` replace the agent's; pass `agent.tools()` to keep them.
  AgentExecutor(const Agent& agent, std::vector<Tool> tools);
  AgentExecutor(const Agent& agent, std::vector<Tool> tools, const ExecutorOptions& options);

  boost::asio::awaitable<RunResult> invoke(std::string query, RunOptions options = {}) const {
    return run(std::move(query), options);
  }
  boost::asio::awaitable<RunResult> invoke(std::string query, std::same_as<RunSettings> auto settings) const {
    return run(std::move(query), std::move(settings));
  }
};

}  // namespace libagent
