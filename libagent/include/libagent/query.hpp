#pragma once

#include <libagent/agent/agent.hpp>
#include <libagent/providers/make_llm.hpp>

#include <initializer_list>
#include <span>

namespace libagent {

/// Refers to tools for the length of one call: `{weather, add}`, a vector or a registry.
class ToolsView {
 public:
  ToolsView() = default;
  ToolsView(std::initializer_list<Tool> tools) : tools_(tools.begin(), tools.end()) {}
  ToolsView(const std::vector<Tool>& tools) : tools_(tools) {}
  ToolsView(const ToolRegistry& tools) : tools_(tools.begin(), tools.end()) {}

  std::vector<Tool> copy() const { return {tools_.begin(), tools_.end()}; }

 private:
  std::span<const Tool> tools_;
};

/// Refers to a model for the length of one call.
class LLMView {
 public:
  LLMView() = default;
  LLMView(const LLM& llm) : llm_(&llm) {}

  const LLM* get() const { return llm_; }

 private:
  const LLM* llm_ = nullptr;
};

/// The braced options of `query`, which own nothing and are copied before it returns. Set `llm`, or else `model`.
struct QueryOptions {
  LLMView llm{};
  std::string_view model{};  ///< `provider:model`, with the next two as for `make_llm`.
  std::string_view base_url{};
  std::string_view api_key{};
  ToolsView tools{};
  std::string_view system_prompt{};
  int max_steps = 10;
  std::optional<Duration> timeout{};
};

/// Streams one run of a function-calling agent without building the agent first. Throws `Error` with `invalid_config`.
/// This form is for options that are kept in a variable.
EventStream query(std::string prompt, std::same_as<AgentConfig> auto config, RunSettings settings = RunSettings()) {
  return FunctionCallingAgent(std::move(config)).stream(std::move(prompt), std::move(settings));
}

/// The braced form. It takes only a temporary, since a `QueryOptions` in a variable could outlive what it refers to.
inline EventStream query(std::string prompt, QueryOptions&& options, RunSettings settings = RunSettings()) {
  AgentConfig config{.tools = options.tools.copy(),
                     .system_prompt = std::string(options.system_prompt),
                     .max_steps = options.max_steps,
                     .limits = {.timeout = options.timeout}};
  config.llm = options.llm.get() != nullptr
                   ? *options.llm.get()
                   : make_llm(options.model, {.base_url = std::string(options.base_url), .api_key = options.api_key});
  return query(std::move(prompt), std::move(config), std::move(settings));
}

}  // namespace libagent
