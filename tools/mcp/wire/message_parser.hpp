#pragma once

#include <boost/json/value.hpp>

#include <optional>
#include <string_view>

namespace libagent::mcp {

/// Parses a JSON-RPC message or batch, or returns `std::nullopt` if `text` is not JSON. An oversized number (see
/// core/json_number.hpp) never fails the message. It stays verbatim in `params.arguments` and
/// `result.structuredContent`, is approximated in schemas, and is resolved everywhere else.
std::optional<boost::json::value> parse_rpc_text(std::string_view text, bool repair_utf8 = false);

}  // namespace libagent::mcp
