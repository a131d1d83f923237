#pragma once

#include "mcp/wire/rpc.hpp"

#include <vector>

/// The HTTP headers that mirror a stateless request's body.
namespace libagent::mcp {

/// `text`, in base64 if a header could not carry it unchanged.
std::string encode_header_value(std::string_view text);
/// Nothing if its base64 is broken.
std::optional<std::string> decode_header_value(std::string_view value);

/// A property that its schema marks with `x-mcp-header`.
struct MirroredParam {
  std::string header;  ///< In lower case, with its prefix.
  std::vector<std::string> path;

  /// The argument; not there if it is absent or null.
  JsonView in(JsonView arguments) const;
};

/// Throws `Error` with `invalid_config` for a mark that the protocol forbids.
std::vector<MirroredParam> mirrored_params(const json::object& schema);

}  // namespace libagent::mcp
