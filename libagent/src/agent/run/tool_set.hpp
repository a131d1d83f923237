#pragma once

#include "agent/state/run_state.hpp"

#include <libagent/agent/runner.hpp>

#include <mutex>

namespace libagent::detail {

/// Tools with their specs, which providers encode once. Shared as an immutable value.
struct ToolSet {
  explicit ToolSet(ToolRegistry tools) : registry(std::move(tools)), specs(registry.specs()) {}

  ToolRegistry registry;
  ToolSpecs specs;
};

/// Returns those of `tools` that are in `names`.
std::shared_ptr<const ToolSet> restrict_tools(const ToolSet& tools, const std::vector<std::string>& names);

/// A tool that runs agents.
class AgentContainer {
 public:
  virtual ~AgentContainer() = default;
  /// Whether one of those agents, or one inside them, may have a tool named `name`.
  virtual bool may_contain_tool(const std::string& name) const = 0;
};

/// Whether one of `tools` is named `name`, or runs an agent that may have such a tool.
bool may_contain_tool(const ToolRegistry& tools, const std::string& name);

/// Joins an agent's own tools with those of its tool sources. Safe on any thread.
class ToolSourceCache {
 public:
  /// Returns the same `ToolSet` for as long as no source has changed.
  asio::awaitable<std::shared_ptr<const ToolSet>> get_tools(const RunnerDefinition& definition);

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<const ToolRegistry>> registries_;
  std::shared_ptr<const ToolSet> joined_;
};

/// The tools that one run offers in its next step.
class RunTools {
 public:
  /// `parent` is null for a root run.
  explicit RunTools(const RunTools* parent) : parent_(parent) {}

  /// Narrows `all` by the stored and the current settings and by the ancestors' `remove_tool`, and adds
  /// `settings.extra_tools`.
  void select(std::shared_ptr<const ToolSet> all, const RunState& state, const RunSettings::Values& settings);
  const std::shared_ptr<const ToolSet>& get_current() const { return current_; }
  /// Reserves the name of a tool that a running call adds. Throws `Error` with `invalid_config` if another tool has it.
  void reserve_name(const Tool& tool);
  void release_name(const Tool& tool) { reserved_.erase(tool.name()); }
  /// Skips the tools that are already offered or were removed.
  void add(const std::vector<Tool>& tools);
  /// Whether `remove_tool` named `name`, for this run or for one of its ancestors.
  bool is_removed(const std::string& name) const;

 private:
  const RunTools* parent_;
  std::vector<std::string> removed_names_;
  std::shared_ptr<const ToolSet> current_;
  std::map<std::string, Tool> reserved_;
};

}  // namespace libagent::detail
