#pragma once

#include "agent/loop/call_context.hpp"

namespace libagent::detail {

/// A tool whose call is a child run of an agent.
class AgentTool : public BaseTool, public AgentContainer {
 public:
  AgentTool(Runner agent, std::string name, std::string description)
      : agent_(std::move(agent)), name_(std::move(name)), description_(std::move(description)) {}

  std::string name() const override { return name_; }
  std::string description() const override { return description_; }
  json::object args_schema() const override;
  bool resumes() const override { return get_definition(agent_)->strategy.is_resumable; }
  asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& context) override;
  bool may_contain_tool(const std::string& name) const override {
    return !agent_.config().tool_sources.empty() || detail::may_contain_tool(agent_.tools(), name);
  }

 protected:
  asio::awaitable<ToolOutput> run_agent(std::string query, std::vector<Media> attachments, AgentContext& context) const;

 private:
  Runner agent_;
  std::string name_;
  std::string description_;
};

/// Throws `Error` with `invalid_config` if `context` does not belong to a run.
ChildRunHost& get_team_host(AgentContext& context);

/// Checks a team's size and rounds, and makes a `MemberTool` of each member. One without a name gets `role` and a
/// number.
template <class MemberTool>
ToolRegistry make_member_tools(const std::vector<Runner>& members, const std::string& role, int max_rounds) {
  if (members.empty()) throw Error(ErrorCode::invalid_config, "a team needs at least one " + role);
  if (max_rounds < 1) throw Error(ErrorCode::invalid_config, "max_rounds must be at least 1");
  ToolRegistry tools;
  for (const Runner& member : members) {
    const AgentConfig& config = member.config();
    const std::string name = config.name.empty() ? role + std::to_string(tools.size() + 1) : config.name;
    if (tools.find(name) != nullptr)
      throw Error(ErrorCode::invalid_config, "two members of a team are named '" + name + "'");
    tools.add(std::make_shared<MemberTool>(member, name, config.description));
  }
  return tools;
}

/// A team without a tracer takes its first traced member's, or each turn would be a trace of its own.
inline void inherit_tracer(AgentConfig& team, const std::vector<Runner>& members) {
  for (const Runner& member : members) {
    if (!team.tracer) team.tracer = member.config().tracer;
  }
}

/// The line that precedes an author's text where a model reads those of several.
inline std::string format_byline(std::string_view author) { return "[" + std::string(author) + "]\n"; }

}  // namespace libagent::detail
