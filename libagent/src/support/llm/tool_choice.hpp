#pragma once

#include <libagent/core/request.hpp>

namespace libagent::detail {

/// Returns the choice for `request` of an agent or a model that is configured with `configured`. A required call ends
/// with the turn's first tool result, or the model could never answer.
inline ToolChoice resolve_tool_choice(const ToolChoice& configured, const Request& request) {
  if (configured.mode != ToolChoice::Mode::required) return configured;
  std::size_t end = request.messages.size();
  while (end > 0 && request.messages[end - 1].role() == Role::system) --end;
  const bool ends_with_results = end > 0 && request.messages[end - 1].role() == Role::tool;
  return request.has_tool_results || ends_with_results ? ToolChoice() : configured;
}

}  // namespace libagent::detail
