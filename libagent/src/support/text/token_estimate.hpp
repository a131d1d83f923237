#pragma once

#include "support/namespace.hpp"

#include <libagent/core/message.hpp>

namespace libagent::detail {

inline constexpr std::size_t bytes_per_token = 4;

/// Counts a token for four bytes of text, and a fixed number for each image or file.
std::size_t estimate_tokens(const Message& message);

}  // namespace libagent::detail
