#include "cli/mcp_options.hpp"

#include "support/demo_tools.hpp"

#include <libagent/core/text.hpp>
#include <libagent/core/tool_wrappers.hpp>

#include <iostream>

namespace libagent::cli {
namespace {

class PrefixedTool final : public ToolWrapper {
 public:
  PrefixedTool(Tool tool, std::string prefix) : ToolWrapper(std::move(tool)), prefix_(std::move(prefix)) {}

  std::string name() const override { return prefix_ + inner().name(); }

 private:
  std::string prefix_;
};

}  // namespace

MCPOptions::MCPOptions(CLI::App& command) {
  // One value for each flag, or the prompt would be taken for another server.
  command.add_option("--mcp", given_, "Also use the tools of this MCP server. Repeatable")
      ->type_name("COMMAND-OR-URL")
      ->allow_extra_args(false);
  command.add_option("--mcp-config", files_, "Also use the servers of this mcpServers file. Repeatable")
      ->type_name("FILE")
      ->allow_extra_args(false);
}

void MCPOptions::prepare(bool offers_http2) {
  client_options_.http.http2 = offers_http2;
  servers_.assign(given_.begin(), given_.end());
  for (const auto& file : files_) {
    for (auto& server : read_mcp_config(file)) servers_.push_back(std::move(server));
  }
}

boost::asio::awaitable<std::vector<Tool>> MCPOptions::tools_beside(std::vector<Tool> local) const {
  const ToolRegistry demo(samples::demo_tools());
  ToolRegistry taken;
  // Only a demo tool gives way: a server's `read_file` must not stand in for one that is confined to a folder.
  for (const Tool& tool : local) {
    if (demo.find(tool.name()) == nullptr) taken.add(tool);
  }
  for (std::size_t at = 0; at < servers_.size(); ++at) {
    const std::string prefix = (servers_[at].name.empty() ? "mcp" + std::to_string(at + 1) : servers_[at].name) + "_";
    const MCPClient client(servers_[at], client_options_);
    const ToolRegistry listed = co_await client.tools();
    for (const Tool& tool : listed) {
      taken.add(taken.find(tool.name()) == nullptr ? tool : std::make_shared<PrefixedTool>(tool, prefix));
    }
    for (const auto& problem : client.problems()) std::cerr << "libagent: left out " << printable(problem) << '\n';
  }
  std::erase_if(local, [&](const Tool& tool) { return taken.find(tool.name()) != nullptr; });
  local.insert(local.end(), taken.begin(), taken.end());
  co_return local;
}

}  // namespace libagent::cli
