#pragma once

#include "support/namespace.hpp"

#include <libagent/core/message.hpp>

#include <optional>

/// Attachments in the forms that the protocols share.
namespace libagent::detail {

/// Returns the media type in lower case, without parameters, and with the common aliases of WAV and MP3 resolved.
std::string normalise_media_type(const Media& media);

/// Returns the media's URL, or else its bytes as a `data:` URL.
std::string make_media_url(const Media& media);

/// Returns the media's file name, or else one with the extension of its media type.
std::string make_media_filename(const Media& media);

/// Returns the content of an inline file that holds UTF-8 text, such as CSV or JSON; otherwise `std::nullopt`.
std::optional<std::string_view> get_media_text(const Media& media);

/// Returns a user message with the media of a tool message's results, for protocols whose results hold only text.
std::optional<Message> make_result_media_message(const Message& message);

}  // namespace libagent::detail
