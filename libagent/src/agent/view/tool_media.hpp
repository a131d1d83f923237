#pragma once

#include "support/namespace.hpp"

#include <libagent/core/message.hpp>

#include <optional>

namespace libagent::detail {

/// Returns the text that stands for `media`. `reason` completes the sentence "... was omitted, because".
Text make_media_marker(const Media& media, std::string_view reason);

/// Returns a replacement for a tool's media that is empty, mistyped or of an image format that the providers reject.
/// Returns `std::nullopt` if the media can be sent as it is.
std::optional<ContentBlock> repair_tool_media(const Media& media);

}  // namespace libagent::detail
