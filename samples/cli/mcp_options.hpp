#pragma once

#include <libagent/mcp/client.hpp>

#include <CLI/CLI.hpp>

namespace libagent::cli {

/// `--mcp` and `--mcp-config`.
class MCPOptions {
 public:
  explicit MCPOptions(CLI::App& command);

  /// Reads the files, and starts nothing.
  void prepare(bool offers_http2);
  /// The servers' tools, after those of `local` whose names no server uses. Says on standard error what was left out.
  boost::asio::awaitable<std::vector<Tool>> tools_beside(std::vector<Tool> local) const;

 private:
  std::vector<std::string> given_;
  std::vector<std::string> files_;
  std::vector<MCPEndpoint> servers_;
  MCPClientOptions client_options_;
};

}  // namespace libagent::cli
