#pragma once

#include <libagent/agent/agent.hpp>

namespace libagent {

// The members of a team are agents or teams, and in a crew also entrypoints. Each goes by its `AgentConfig::name`; one
// without a name is numbered by its position, as `worker1` or `agent1`. The constructors throw `Error` with
// `invalid_config` for no members, two of one name, or `max_rounds` below 1.

/// In each round the supervisor gives tasks to workers, which work at the same time, or answers. It reads their results
/// and their failures. Without an answer in `max_rounds`, the run throws `MaxRoundsExceeded`.
///
/// The chain has the supervisor's `AgentConfig`, and so its store, limits and tools. It tells the supervisor each
/// worker's `description`.
class HandoffChain : public Runner {
 public:
  HandoffChain(const Agent& supervisor, const std::vector<Runner>& workers, int max_rounds = 5);
};

/// A crew's run after a turn.
struct CrewState {
  std::string task;
  std::vector<Contribution> transcript;  ///< One for each round so far, so never empty.

  const Contribution& last() const { return transcript.back(); }
  int rounds() const { return static_cast<int>(transcript.size()); }
};

/// Agents take turns, in their order, on a shared transcript. A round is one turn. The run ends when `finish_condition`
/// holds after a turn, or after `max_rounds`; its output is the last contribution. If a member fails, so does the run.
class Crew : public Runner {
 public:
  /// May be called on several threads at once, and again for the same turn if the run is resumed.
  using FinishCondition = std::function<bool(const CrewState&)>;

  explicit Crew(const std::vector<Runner>& agents, int max_rounds = 5, FinishCondition finish_condition = nullptr);
  /// `config` is for the crew as a whole: its `name`, `memory`, `limits`, `prices`, `hooks`, `gate`, `tracer` and
  /// `verbose`.
  Crew(const std::vector<Runner>& agents, int max_rounds, FinishCondition finish_condition, AgentConfig config);
};

}  // namespace libagent
