#pragma once

#include "mcp/wire/headers.hpp"

#include <libagent/core/registry.hpp>

namespace libagent::mcp {

/// The tools that a server offers at one time, with what requests need of them worked out once.
struct Offer {
  /// Throws `Error` with `invalid_config` for a bad `x-mcp-header`.
  explicit Offer(ToolRegistry registry);

  ToolRegistry tools;
  std::string listing;                                                      ///< The `tools` member of a list result.
  std::map<std::string, std::vector<MirroredParam>, std::less<>> mirrored;  ///< Only of the tools that have any.
};

}  // namespace libagent::mcp
