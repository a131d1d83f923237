// An agent whose tools come from an MCP server: here the other sample, as a child process. A script plays the model.

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

#include <filesystem>

using namespace libagent;

int main(int /*argc*/, char** argv) try {
  // A command line or a URL would do too, such as "npx -y @modelcontextprotocol/server-everything".
  const auto folder = std::filesystem::path(argv[0]).parent_path();
  const MCPEndpoint server(folder / "sample_mcp_server", {"stdio"});
  const auto llm = testing::scripted_llm(testing::call("add", R"({"a": 19, "b": 23})"), testing::say("It is 42."));

  const MCPAgent agent({.llm = llm, .verbose = true, .return_intermediate_steps = true}, MCPClient(server));
  const RunResult result = testing::wait(agent.run("What is 19 + 23?"));
  return result.intermediate_steps.at(0).observation.text == "42" ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
