#include "agent/run/definition.hpp"

#include <libagent/core/json.hpp>
#include <libagent/store/in_memory.hpp>

#include <cmath>

namespace libagent::detail {
namespace {

constexpr const char* default_system_prompt =
    "You are a helpful assistant. Use a tool when one can help, and never invent its result.";

void check_config(bool is_valid, std::string_view rule) {
  if (!is_valid) throw Error(ErrorCode::invalid_config, std::string(rule));
}

}  // namespace

RunnerDefinition::RunnerDefinition(AgentConfig agent_config, ExecutionStrategy execution_strategy)
    : config(std::move(agent_config)),
      strategy(std::move(execution_strategy)),
      model(strategy.adapt_model != nullptr ? strategy.adapt_model(config.llm) : LLM()),
      hooks(extend_hook_chain(nullptr, config.hooks)),
      memory(config.memory ? config.memory : make_in_memory_store()),
      system_prompt(Message::system(config.system_prompt.empty() ? default_system_prompt : config.system_prompt)),
      tools(std::make_shared<const ToolSet>(config.tools)),
      tool_source_cache(config.tool_sources.empty() ? nullptr : std::make_unique<ToolSourceCache>()) {
  const RunLimits& limits = config.limits;
  for (const auto& source : config.tool_sources) check_config(source != nullptr, "a tool source is null");
  check_config(config.max_steps >= 1, "max_steps must be at least 1");
  check_id("an agent's name", config.name);
  check_config(limits.lease >= std::chrono::milliseconds(30), "lease must be at least 30 ms");
  for (const auto& [name, price] : config.prices) {
    for (const double rate : {price.input, price.output, price.cache_read.value_or(0), price.cache_write.value_or(0)}) {
      check_config(std::isfinite(rate) && rate >= 0,
                   "AgentConfig::prices['" + name + "'] must be finite and >= 0, got " + std::to_string(rate));
    }
  }
  check_config(std::min(limits.approval_timeout.value_or(Duration()), limits.approved_call_grace_period) >= Duration(),
               "approval_timeout and approved_call_grace_period must not be negative");
  check_config(!std::isnan(limits.max_cost.value_or(0)), "max_cost is not a number");
  check_config(limits.max_argument_depth <= max_json_depth,
               "max_argument_depth must be at most " + std::to_string(max_json_depth));
  check_config(limits.max_parallel_tools >= 1 && limits.max_queued_events >= 1,
               "max_parallel_tools and max_queued_events must be at least 1");
}

}  // namespace libagent::detail
