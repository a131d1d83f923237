#pragma once

#include "support/running_server.hpp"

#include <libagent/net/http_client.hpp>

namespace libagent::testing {

inline json::object object_of(std::string_view text) { return json_of(text).as_object(); }

inline std::string call_text(const MCPClient& client, std::string tool, std::string_view arguments = "{}") {
  return result_text(wait(client.call_tool(std::move(tool), object_of(arguments))).content);
}

inline std::vector<std::string> tool_names(const MCPClient& client) {
  std::vector<std::string> names;
  for (const Tool& tool : wait(client.tools())) names.push_back(tool.name());
  return names;
}

inline MCPEndpoint peer_child() { return {LIBAGENT_MCP_PEER, {"server", "stdio"}}; }

/// Our own server, over HTTP.
struct Served {
  explicit Served(ToolRegistry tools, MCPServerOptions options = {}) : server(std::move(tools), std::move(options)) {}

  std::string url() const { return http.server.url() + "/mcp"; }

  MCPServer server;
  HttpHandler handler = server.http_handler();
  RunningServer http{handler};
};

inline constexpr const char* greeting =
    R"({"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}})";
inline constexpr const char* ping_request = R"({"jsonrpc":"2.0","id":1,"method":"ping"})";

inline std::string raw_post(const std::string& headers, const std::string& body) {
  return "POST /mcp HTTP/1.1\r\nConnection: close\r\n" + headers + "Content-Length: " + std::to_string(body.size()) +
         "\r\n\r\n" + body;
}

inline std::string usual_headers(const std::string& more = "") {
  return "Host: localhost\r\nContent-Type: application/json\r\n" + more;
}

inline std::string session_header(const Served& served, const std::string& more = "") {
  const std::string response = RawClient(served.http, raw_post(usual_headers(more), greeting)).read_all();
  const std::size_t start = response.find("mcp-session-id");
  return response.substr(start, response.find('\n', start) + 1 - start);
}

/// A handshake server over HTTP whose tools are scripted. `script` gets each request after the handshake.
class FakeMCP {
 public:
  using Script = std::function<ServerReply(const json::value& message, const ReceivedRequest& request)>;

  explicit FakeMCP(Script script)
      : server(
            [this, script = std::move(script)](const ReceivedRequest& request) -> ServerReply {
              if (!request.header("last-event-id").empty()) return script(nullptr, request);
              if (request.method != "POST") return {.status = 405};
              const json::value message = request.json();
              if (!message.as_object().contains("id")) return {.status = 202};
              if (!message.as_object().contains("method")) return script(message, request);
              if (message.at("method") == "server/discover") return {.status = 400, .body = "What?"};
              if (message.at("method") != "initialize") return script(message, request);
              EXPECT_EQ(request.header("mcp-session-id"), "") << "a new session must not name the last";
              ServerReply reply =
                  result(message, R"({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}})");
              reply.headers.emplace_back("Mcp-Session-Id", "s" + std::to_string(++sessions));
              return reply;
            },
            {.tls = false}) {}

  /// Lists these tools, and answers each call with `call_result`.
  FakeMCP(std::string tools, std::string call_result)
      : FakeMCP([=](const json::value& message, const ReceivedRequest&) {
          return result(message, message.at("method") == "tools/list" ? R"({"tools":)" + tools + "}" : call_result);
        }) {}

  static ServerReply result(const json::value& request, const std::string& body) {
    return {.headers = {{"Content-Type", "application/json"}},
            .body = R"({"jsonrpc":"2.0","id":)" + json_text(request.at("id")) + R"(,"result":)" + body + "}"};
  }

  std::size_t count(std::string_view text) const {
    return static_cast<std::size_t>(std::ranges::count_if(server.requests(), [&](const ReceivedRequest& request) {
      return (request.method + request.body).find(text) != std::string::npos;
    }));
  }

  std::atomic<int> sessions = 0;
  ScriptedServer server;
};

}  // namespace libagent::testing
