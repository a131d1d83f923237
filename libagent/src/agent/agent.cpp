#include "agent/loop/loop.hpp"
#include "agent/react/react.hpp"

#include <libagent/agent/agent.hpp>

namespace libagent {
namespace {

LLM with_native_calls(const LLM& llm) { return llm; }

std::shared_ptr<const RunnerDefinition> make_agent_definition(AgentConfig config,
                                                              decltype(ExecutionStrategy::adapt_model) adapt_model) {
  config.llm.model();
  return std::make_shared<const RunnerDefinition>(std::move(config), ExecutionStrategy{execute_loop, adapt_model});
}

AgentConfig apply_overrides(AgentConfig config, std::vector<Tool> tools, const ExecutorOptions& options) {
  config.tools = std::move(tools);
  config.max_steps = options.max_steps.value_or(config.max_steps);
  config.handle_tool_errors = options.handle_tool_errors.value_or(config.handle_tool_errors);
  config.verbose = options.verbose.value_or(config.verbose);
  config.return_intermediate_steps = options.return_intermediate_steps.value_or(config.return_intermediate_steps);
  config.system_prompt = options.system_prompt.value_or(config.system_prompt);
  return config;
}

}  // namespace

FunctionCallingAgent::FunctionCallingAgent(AgentConfig config)
    : Agent(make_agent_definition(std::move(config), with_native_calls)) {}

ReActAgent::ReActAgent(AgentConfig config) : Agent(make_agent_definition(std::move(config), with_react)) {}

AgentExecutor::AgentExecutor(const Agent& agent, std::vector<Tool> tools)
    : AgentExecutor(agent, std::move(tools), ExecutorOptions()) {}

AgentExecutor::AgentExecutor(const Agent& agent, std::vector<Tool> tools, const ExecutorOptions& options)
    : Agent(make_agent_definition(apply_overrides(agent.config(), std::move(tools), options),
                                  get_definition(agent)->strategy.adapt_model)) {}

}  // namespace libagent
