#pragma once

#include "mcp/wire/rpc.hpp"
#include "support/http/host_headers.hpp"

#include <libagent/mcp/client.hpp>
#include <libagent/net/http_client.hpp>

namespace libagent::mcp {

/// What a client was given, checked. It never changes.
struct ClientSettings {
  ClientSettings(MCPEndpoint endpoint, MCPClientOptions given);

  /// An error whose text starts with the server's name.
  Error failure(ErrorCode code, const std::string& what, int status = 0) const;
  Error message_too_long() const;

  MCPEndpoint server;
  MCPClientOptions options;
  MCPTransport transport;  ///< `automatic` only for a URL.
  Url url;
  std::optional<HttpClient> http;
  HostHeaders credentials;
  json::object capabilities;
  json::object identity;
  std::string stateless_meta;  ///< The members of `_meta` that each stateless request has.
};

}  // namespace libagent::mcp
