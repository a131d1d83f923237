#pragma once

#include "support/namespace.hpp"

#include <libagent/core/request.hpp>

#include <string_view>

namespace libagent::detail {

/// Whether `text` holds a tool call in a model's own markup, which the server failed to parse into a structured call.
/// Markup that `text` quotes or explains does not count. Syntax that ordinary answers also use, such as JSON, counts
/// only if it names one of `tools`. Takes time linear in the size of `text`.
bool contains_leaked_call(std::string_view text, const ToolSpecs& tools);

}  // namespace libagent::detail
