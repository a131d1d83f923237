// Offers the demo tools to any MCP client.
//   sample_mcp_server stdio       for a client that starts it
//   sample_mcp_server 8080        at http://127.0.0.1:8080/mcp

#include "support/demo_tools.hpp"

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

#include <CLI/CLI.hpp>

using namespace libagent;

int main(int argc, char** argv) try {
  std::string where;
  CLI::App app("Serves get_weather, add and now over MCP.");
  app.add_option("where", where, "stdio, or a port")->check(CLI::IsMember({"stdio"}) | CLI::Range(1, 65535));
  CLI11_PARSE(app, argc, argv);

  const MCPServer server(samples::demo_tools(), {.name = "demo"});
  if (where == "stdio") {
    testing::wait(server.serve_stdio());
  } else if (!where.empty()) {
    testing::wait(server.serve_http({.port = static_cast<std::uint16_t>(std::stoi(where))}));
  } else {
    std::cout << app.help();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
