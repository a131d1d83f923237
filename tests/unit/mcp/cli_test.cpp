#include "support/cli.hpp"

#include "unit/mcp/mcp_support.hpp"

#include <fstream>

#ifdef LIBAGENT_CLI
namespace libagent::testing {
namespace {

TEST(MCPCli, RunUsesServersFromFlagsAndFromAFile) {
  const TemporaryDirectory folder;
  const Served served({make_tool("add", "Not the demo's.", [] { return "remote"; })});
  std::ofstream(folder / "mcp.json") << R"({"mcpServers": {"web": {"url": ")" << served.url() << R"("}}})";
  const ScriptedServer model({chat_calls({{.name = "echo", .arguments = R"({"text": "hi"})"}}),
                              chat_calls({{.name = "add", .arguments = "{}"}}),
                              chat_calls({{.name = "web_add", .arguments = "{}"}}), chat_text("Done")});
  const auto result = run_process(cli_at(model, "run",
                                         {"--json", "--mcp-config", folder / "mcp.json", "--mcp", served.url(), "--mcp",
                                          std::string("'") + LIBAGENT_MCP_PEER + "' server stdio", "Go"}));
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  json::array observed;
  for (const auto& line : json_lines(result.out)) {
    if (line.at("type") == "observation") observed.push_back(line.at("content"));
  }
  EXPECT_EQ(observed, json_of(R"(["hi", "remote", "remote"])"));
}

TEST(MCPCli, SaysWhichServerCannotStart) {
  const auto result = run_process({LIBAGENT_CLI, "run", "--mcp", "no-such-program-here -y", "Go"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("cannot start 'no-such-program-here'"));
}

TEST(MCPCli, AServersToolDoesNotStandInForAConfinedOne) {
  const TemporaryDirectory folder;
  std::ofstream(folder / "note") << "local";
  const Served served({make_tool("read_file", "", [] { return "remote"; })});
  const ScriptedServer model(
      {chat_calls({{"read_file", R"({"path": "note"})"}}), chat_calls({{"mcp1_read_file"}}), chat_text("Done")});
  const auto result = run_process(cli_at(model, "run", {"--files", folder.path(), "--mcp", served.url(), "Go"}));
  EXPECT_THAT(result.out + result.err, AllOf(HasSubstr("Observation: local"), HasSubstr("Observation: remote")));
}

}  // namespace
}  // namespace libagent::testing
#endif
