#pragma once

#include "support/namespace.hpp"

#include <libagent/core/tool_output.hpp>

#include <cstdint>

namespace libagent::detail {

/// Longer than for errors: placeholder keys such as "not-needed" are words that a real result may hold.
inline constexpr std::size_t shortest_key_in_results = 16;

/// Returns `output` as valid UTF-8, redacted, and truncated after `max_bytes` of text. Never empty.
Content limit_tool_output(ToolOutput output, std::size_t max_bytes, std::size_t max_media_bytes = SIZE_MAX);

/// Whether a block is the marker that `limit_tool_output` appends after omitting blocks.
bool is_truncation_marker(const Text& block);

}  // namespace libagent::detail
