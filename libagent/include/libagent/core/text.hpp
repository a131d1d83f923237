#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace libagent {

bool is_valid_utf8(std::string_view text);

/// Replaces each bad byte with U+FFFD. The two halves of a surrogate pair, encoded apart, become their character.
std::string to_valid_utf8(std::string text);

/// The longest start of `text` that fits `max_bytes` and does not end inside a character.
std::string_view utf8_prefix(std::string_view text, std::size_t max_bytes);

/// Keeps at most `max_bytes` of `text`, cut at a character, and appends a note saying how much is missing.
std::string clip(std::string text, std::size_t max_bytes);

/// Without leading and trailing ASCII white space.
std::string_view trim(std::string_view text);

/// With only the ASCII letters changed, whatever the locale.
std::string lower_case(std::string_view text);

/// With control characters other than newline and tab written as escapes, so that text cannot command a terminal.
std::string printable(std::string_view text);

std::string base64_encode(std::string_view bytes);
/// Nothing unless `text` is padded base64.
std::optional<std::string> base64_decode(std::string_view text);

/// Turns pieces of text that may end inside a character or a surrogate pair into pieces of valid UTF-8.
class Utf8Joiner {
 public:
  /// The text that is now whole. The view lasts until the next call, and no longer than `piece`.
  std::string_view feed(std::string_view piece);
  /// What was still held back, with replacement characters.
  std::string_view finish();

 private:
  std::string held_;
  std::string ready_;
};

}  // namespace libagent
