#pragma once

#include <libagent/core/text.hpp>

#include <algorithm>
#include <string_view>

namespace libagent::detail {

/// `text` from its first character that is neither space nor the opening of a code fence or span.
inline std::string_view skip_fence_opening(std::string_view text) {
  text = trim(text);
  const auto skip = [&](std::string_view characters) {
    text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  };
  if (!text.starts_with('`')) return text;
  skip("`");
  skip("abcdefghijklmnopqrstuvwxyzJSON5");
  return trim(text);
}

/// The contents of `text` if it is one code fence or span, and otherwise `text`; trimmed.
inline std::string_view strip_fence(std::string_view text) {
  if (!trim(text).starts_with('`')) return trim(text);
  text = skip_fence_opening(text);
  return trim(text.substr(0, text.find_last_not_of('`') + 1));
}

}  // namespace libagent::detail
