#pragma once

#include <libagent/core/request.hpp>
#include <libagent/core/secret.hpp>

#include <boost/describe/enum.hpp>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace libagent {

/// `automatic` is stdio for a command; for a URL, Streamable HTTP and then the older HTTP+SSE.
BOOST_DEFINE_ENUM_CLASS(MCPTransport, automatic, stdio, streamable_http, sse)

/// Where an MCP server is: a command or a URL.
struct MCPEndpoint {
  MCPEndpoint() = default;
  /// An `http` or `https` URL, or else a command line. That is split into words at spaces, with a shell's quotes and
  /// backslashes; no shell runs, and nothing is expanded. Throws `Error` with `invalid_config`.
  MCPEndpoint(std::string_view command_or_url);
  MCPEndpoint(const std::string& command_or_url) : MCPEndpoint(std::string_view(command_or_url)) {}
  MCPEndpoint(const char* command_or_url) : MCPEndpoint(std::string_view(command_or_url)) {}
  /// A program and its arguments, each passed as it is.
  MCPEndpoint(std::string program, std::vector<std::string> arguments);

  std::string name;  ///< For messages. If empty, the program or the host.
  MCPTransport transport = MCPTransport::automatic;

  std::string command;
  std::vector<std::string> args;
  /// The child gets these, and of the host's only HOME, LANG, LC_ALL, LOGNAME, PATH, SHELL, TERM, TMPDIR, TZ and USER.
  std::map<std::string, std::string> env;
  std::string cwd;

  std::string url;
  Headers headers;

  std::vector<Secret> keys;  ///< Any that stand in `args` or `url`, so that they are known keys.
};

/// The enabled servers of an `mcpServers` file, in order; docs/mcp.md lists the forms that are understood. Throws
/// `Error` with `invalid_config`, naming the server and the field. It blocks while it reads the file.
std::vector<MCPEndpoint> read_mcp_config(const std::string& path);
std::vector<MCPEndpoint> parse_mcp_config(std::string_view text);

}  // namespace libagent
