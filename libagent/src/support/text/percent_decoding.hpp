#pragma once

#include "support/namespace.hpp"

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace libagent::detail {

/// The byte that `text` starts with, if that is percent-encoded.
inline std::optional<char> escaped_byte(std::string_view text) {
  unsigned byte = 0;
  if (text.size() < 3 || text[0] != '%') return std::nullopt;
  if (std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr != text.data() + 3) return std::nullopt;
  return static_cast<char>(byte);
}

/// As a lenient server decodes. Boost.URL would refuse a stray '%', and so hide the escapes beside it.
inline std::string percent_decode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const auto byte = escaped_byte(text);
    decoded += byte.value_or(text[0]);
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

}  // namespace libagent::detail
