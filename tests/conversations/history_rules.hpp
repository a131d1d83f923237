#pragma once

#include "conversations/wire_history.hpp"

/// What the APIs require of a request's history.
namespace libagent::testing::conversations {

inline constexpr std::uint16_t max_image_pixels = 8000;

/// Returns the signature that `protocol`'s model attaches to the reply whose first marker is `reply_marker`.
std::string make_signature(Protocol protocol, const Marker& reply_marker);

/// Returns the first rule on roles, pairing, empty content or signatures that `history` violates, or "". A client can
/// know these rules in advance, so a violation fails the test.
std::string find_history_violation(Protocol protocol, const WireHistory& history);

/// Returns the header of a square PNG, followed by `marker`.
std::string make_png(std::uint16_t pixel_count, const Marker& marker);
/// Returns the first image that is empty, mistyped or larger than `max_image_pixels`, or null.
const WireImage* find_invalid_image(const WireHistory& history);

/// Returns the size that counts against `context_limit_bytes`.
std::size_t measure_context_bytes(const WireHistory& history);

}  // namespace libagent::testing::conversations
