#pragma once

#include "support/namespace.hpp"

#include <libagent/core/request.hpp>

#include <optional>
#include <string_view>

namespace libagent::detail {

/// Returns the offset of the first tool call in the special tags or tokens of a known chat template. A tag counts only
/// together with the start of a call, so that a sentence can name it.
std::optional<std::size_t> find_tagged_call(std::string_view text);

/// Returns the offset of a call of one of `tools` that is written as JSON, as a Python call or as an XML element.
std::optional<std::size_t> find_untagged_call(std::string_view text, const ToolSpecs& tools);

/// Whether `text` ends with the tag that closes a call. Servers sometimes consume only the opening tag.
bool ends_with_closing_tag(std::string_view text);

}  // namespace libagent::detail
