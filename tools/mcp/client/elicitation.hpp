#pragma once

#include "mcp/client/settings.hpp"

namespace libagent::mcp {

/// Puts the parameters of `elicitation/create` to the host, and returns the result for the server. Throws what the
/// host's callback throws, or `Error` with `timeout`.
asio::awaitable<json::value> elicit(const ClientSettings& settings, JsonView params, Clock::time_point deadline);

}  // namespace libagent::mcp
