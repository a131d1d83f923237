#pragma once

#include <libagent/mcp/endpoint.hpp>

namespace libagent::mcp {

/// Adds to `server.keys` what looks like a credential in its arguments and variables, since a child that fails often
/// prints what it was given.
void add_child_keys(MCPEndpoint& server);

}  // namespace libagent::mcp
