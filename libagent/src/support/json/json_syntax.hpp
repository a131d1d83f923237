#pragma once

#include <boost/json/value.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace libagent {

/// Whether a byte stands for itself in a JSON string.
inline constexpr auto needs_no_escape = [](unsigned char c) { return c >= ' ' && c != '"' && c != '\\'; };

/// Returns the length of the longest prefix of `text` that needs no escape. Tests eight bytes at a time.
inline std::size_t count_unescaped_bytes(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  const auto has_byte_below = [](std::uint64_t word, std::uint64_t bound) {
    return (word - (ones * bound)) & ~word & (ones * 0x80);
  };
  std::string_view rest = text;
  for (std::uint64_t word = 0; rest.size() >= sizeof word; rest.remove_prefix(sizeof word)) {
    std::memcpy(&word, rest.data(), sizeof word);
    if ((has_byte_below(word, ' ') | has_byte_below(word ^ (ones * '"'), 1) |
         has_byte_below(word ^ (ones * '\\'), 1)) != 0)
      break;
  }
  return static_cast<std::size_t>(std::ranges::find_if_not(rest, needs_no_escape) - text.begin());
}

/// Looks no further than that depth.
bool nests_deeper_than(const boost::json::value& value, std::size_t max_depth);

}  // namespace libagent
