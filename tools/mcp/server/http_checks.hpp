#pragma once

#include "mcp/server/service.hpp"

/// Each throws an `MCPError` that carries the HTTP status.
namespace libagent::mcp {

/// Keeps web pages, which can reach loopback under their own name, away from the server.
void check_host_and_origin(const IncomingRequest& request, const MCPServerOptions& options);
/// For a POST.
void check_media_types(const IncomingRequest& request);
/// A proxy may have decided on the headers of a stateless request, so they must say what the body says.
void check_mirrored_headers(const IncomingRequest& request, const Inquiry& inquiry, const Offer& offer);

}  // namespace libagent::mcp
