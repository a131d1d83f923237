#pragma once

#include "agent/state/records.hpp"

namespace libagent::detail {

/// Adds `added` unless one of `reductions` implies it, and removes those that it implies.
void add_reduction(std::vector<record::Reduction>& reductions, const record::Reduction& added);

/// Returns `message` with the media of tools repaired, and with those of `reductions` that cover its position applied.
/// Idempotent. The result is memoised, so that a reduced message is encoded only once too.
Message reduce_message(const Message& message, MessagePosition position, std::span<const record::Reduction> reductions);

/// Returns `result` with markers for its media, and with an excerpt of its text if that exceeds `max_bytes`.
ToolResult shorten_result(const ToolResult& result, std::size_t max_bytes);

}  // namespace libagent::detail
