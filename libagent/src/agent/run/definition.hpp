#pragma once

#include "agent/run/tool_set.hpp"
#include "agent/state/suspension.hpp"
#include "support/llm/hook_chain.hpp"

namespace libagent::detail {

/// Returns a pointer without a reference count, for an object that the run's definition keeps alive. Threads that
/// update one reference count contend for its cache line.
template <class T>
std::shared_ptr<T> make_non_owning(const std::shared_ptr<T>& owner) {
  return {std::shared_ptr<T>(), owner.get()};
}

/// What differs between agents, teams and entrypoints.
struct ExecutionStrategy {
  /// Takes a run from its state to its output, or returns the calls that make it pause.
  std::function<asio::awaitable<PendingCalls>(Run&)> execute;
  /// Makes a model answer with tool calls. This is all that differs between kinds of agent.
  LLM (*adapt_model)(const LLM&) = nullptr;
  /// Is called by the loop when no call is open. It may throw, or record calls or the output in place of the model.
  std::function<void(Run&)> before_step{};
  bool is_resumable = true;  ///< Whether a run's next step follows from its state.
  /// Sets a team result's `transcript` and `ending` from the run's own messages.
  std::function<void(std::span<const Message>, RunResult&)> add_transcript{};
  /// Returns the query of the named member of a crew, which is a transcript of the crew's view.
  std::string (*make_member_query)(const RunState& crew, const std::string& member) = nullptr;
};

/// What all the runs of one agent, team or entrypoint share. Immutable.
struct RunnerDefinition {
  /// Throws `Error` with `invalid_config`.
  RunnerDefinition(AgentConfig agent_config, ExecutionStrategy execution_strategy);

  AgentConfig config;
  ExecutionStrategy strategy;
  LLM model;  ///< Empty without `adapt_model`.
  SharedHookChain hooks;
  Memory memory;  ///< The configured store, or else one in memory for approvals and structured data.
  Message system_prompt;
  std::shared_ptr<const ToolSet> tools;
  std::unique_ptr<ToolSourceCache> tool_source_cache;  ///< Null without tool sources.
};

}  // namespace libagent::detail
