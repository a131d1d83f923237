#include "agent/teams/agent_tool.hpp"

#include "agent/run/lifecycle.hpp"

namespace libagent {

json::object AgentTool::args_schema() const {
  return parse_json(
             R"({"type": "object", "required": ["task"], "properties": {"task": {"type": "string", "minLength": 1,
      "description": "The task, with all that is needed for it. The agent sees nothing else of this conversation."}}})")
      .value()
      .get_object();
}

asio::awaitable<ToolOutput> AgentTool::run(json::object arguments, AgentContext& context) {
  return run_agent(std::string(arguments.at("task").as_string()), {}, context);
}

asio::awaitable<ToolOutput> AgentTool::run_agent(std::string query, std::vector<Media> attachments,
                                                 AgentContext& context) const {
  RunSettings settings(RunSettings::Values{
      .tenant = context.tenant(), .attachments = std::move(attachments), .dependencies = context.dependencies()});
  if (const ChildRunHost* host = ContextInternals::get_child_run_host(context)) {
    auto child =
        execute_child_run(host->make_parent_link(name_), get_definition(agent_), std::move(query), std::move(settings));
    co_return co_await std::move(child);
  }
  // The caller is not a run, but a test or an MCP server.
  RunResult result = co_await agent_.run(std::move(query), std::move(settings));
  co_return std::move(result.output);
}

ChildRunHost& detail::get_team_host(AgentContext& context) {
  ChildRunHost* host = ContextInternals::get_child_run_host(context);
  if (host == nullptr) throw Error(ErrorCode::invalid_config, "a team's own tool can be called only by its run");
  return *host;
}

Tool Runner::as_tool() const { return as_tool(config().name, config().description); }

Tool Runner::as_tool(std::string name, std::string description) const {
  return std::make_shared<AgentTool>(*this, std::move(name), std::move(description));
}

}  // namespace libagent
