#pragma once

#include "mcp/wire/rpc.hpp"

#include <libagent/mcp/server.hpp>

/// The errors that both transports answer with.
namespace libagent::mcp {

inline MCPError not_a_message() {
  return {rpc_code::invalid_request, "Expected one JSON-RPC 2.0 message; batches are not supported", nullptr, 400};
}

inline MCPError id_in_use() { return {rpc_code::invalid_request, "A request with this id is under way", nullptr, 400}; }

inline MCPError too_large(const MCPServerOptions& options) {
  return {rpc_code::invalid_request,
          "The message is over max_message_bytes = " + std::to_string(options.max_message_bytes), nullptr, 413};
}

}  // namespace libagent::mcp
