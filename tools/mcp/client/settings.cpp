#include "mcp/client/settings.hpp"

#include "mcp/client/transport/child_keys.hpp"
#include "mcp/wire/headers.hpp"
#include "mcp/wire/versions.hpp"
#include "support/async/cancellable_task.hpp"

#include <libagent/core/text.hpp>

namespace libagent::mcp {
namespace {

void prepare_http(ClientSettings& settings) {
  const Url& url = settings.url = Url::parse(settings.server.url, "an MCP server's url");
  if (settings.server.name.empty()) settings.server.name = url.authority();

  HostHeaders& credentials = settings.credentials;
  const Secret& token = settings.options.bearer_token;
  if (!url.credentials.empty()) credentials.set("authorization", "Basic " + base64_encode(url.credentials.reveal()));
  for (const auto& [name, value] : settings.server.headers) credentials.set(name, value);
  if (!token.empty()) credentials.set("authorization", "Bearer " + std::string(trim(token.reveal())));

  // Each request has its own deadlines, which progress moves, and a server's own stream has none.
  HttpOptions http = settings.options.http;
  http.timeouts.first_byte = http.timeouts.idle = http.timeouts.total = Duration::max();
  settings.http.emplace(url, http);
}

void prepare_child(ClientSettings& settings) {
  MCPEndpoint& server = settings.server;
  if (server.name.empty()) server.name = server.command;
  std::string all_text = server.command + server.cwd;
  for (const auto& argument : server.args) all_text += argument;
  for (const auto& [name, value] : server.env) {
    if (name.empty() || name.find('=') != std::string::npos) {
      throw settings.failure(ErrorCode::invalid_config, "has a variable whose name is empty or holds '='");
    }
    all_text.append(name).append(value);
  }
  add_child_keys(server);
  if (all_text.find('\0') != std::string::npos) {
    throw settings.failure(ErrorCode::invalid_config, "has a NUL byte in its command or environment");
  }
  settings.transport = MCPTransport::stdio;
}

}  // namespace

ClientSettings::ClientSettings(MCPEndpoint endpoint, MCPClientOptions given)
    : server(std::move(endpoint)),
      options(std::move(given)),
      transport(options.transport != MCPTransport::automatic ? options.transport : server.transport),
      identity({{"name", "libagent"}, {"version", LIBAGENT_VERSION}}) {
  if (server.command.empty() == server.url.empty()) {
    throw Error(ErrorCode::invalid_config, "an MCP server needs either a command or a url");
  }
  if (transport != MCPTransport::automatic && (transport == MCPTransport::stdio) != server.url.empty()) {
    throw Error(ErrorCode::invalid_config, "the stdio transport needs a command, and the others need a url");
  }
  if (transport == MCPTransport::sse && options.protocol == MCPProtocol::stateless) {
    throw Error(ErrorCode::invalid_config, "the stateless protocol has no HTTP+SSE transport");
  }
  if (std::min({options.connect_timeout, options.call_timeout, options.max_call_time}) <= Duration(0)) {
    throw Error(ErrorCode::invalid_config, "connect_timeout, call_timeout and max_call_time must be positive");
  }
  if (options.max_queued_progress == 0 || options.max_background_posts == 0) {
    throw Error(ErrorCode::invalid_config, "max_queued_progress and max_background_posts must be at least 1");
  }
  // A call on another context may be the last to hold these settings, and a strand must not outlive its context.
  if (options.executor) options.executor = get_io_executor(options.executor);
  server.url.empty() ? prepare_child(*this) : prepare_http(*this);

  if (options.on_elicitation) capabilities["elicitation"].emplace_object();
  json::object meta;
  meta[version_key] = stateless_version;
  meta[capabilities_key] = capabilities;
  meta[client_info_key] = identity;
  const std::string text = json_text(meta);
  stateless_meta = text.substr(1, text.size() - 2);
}

Error ClientSettings::failure(ErrorCode code, const std::string& what, int status) const {
  return {code, "the MCP server '" + server.name + "' " + what, {.status = status}};
}

Error ClientSettings::message_too_long() const {
  return failure(ErrorCode::limit_exceeded,
                 "went past max_message_bytes = " + std::to_string(options.max_message_bytes));
}

}  // namespace libagent::mcp
