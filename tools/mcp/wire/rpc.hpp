#pragma once

#include "support/json/json_view.hpp"

#include <libagent/core/async.hpp>
#include <libagent/core/json.hpp>
#include <libagent/mcp/error.hpp>

#include <string>

namespace libagent::mcp {

namespace rpc_code {
inline constexpr int parse_error = -32700;
inline constexpr int invalid_request = -32600;
inline constexpr int unknown_method = -32601;
inline constexpr int invalid_params = -32602;
inline constexpr int internal = -32603;
inline constexpr int refused = -32000;
inline constexpr int header_mismatch = -32020;
inline constexpr int missing_capability = -32021;
inline constexpr int unsupported_version = -32022;
}  // namespace rpc_code

/// One JSON-RPC message.
struct RpcMessage {
  enum class Kind { invalid, request, notification, result, error };

  RpcMessage() = default;
  explicit RpcMessage(json::value message);

  bool is_response() const { return kind == Kind::result || kind == Kind::error; }
  /// For `Kind::error`.
  MCPError error(int http_status = 0) const;

  Kind kind = Kind::invalid;
  json::value id;  ///< A string, an integer or null.
  std::string method;
  json::value body;  ///< The parameters, the result or the error.
};

// `params` and `result` are JSON text. No message holds a line break.
std::string request_text(std::int64_t id, std::string_view method, std::string_view params);
std::string notification_text(std::string_view method, std::string_view params);
std::string result_message(const json::value& id, std::string_view result);
std::string error_text(const json::value& id, const MCPError& error);
/// A result message up to its result, which the caller appends with the closing brace.
std::string open_result(const json::value& id);

/// The numeric id of a message that cannot be parsed, if it stands before the body or last of all; otherwise 0.
std::int64_t id_at_an_end(std::string_view line);

/// Moves a member out. Null if there is none.
json::value take_member(json::value& object, std::string_view key);

}  // namespace libagent::mcp
