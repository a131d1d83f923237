#include <libagent/core/text.hpp>

#include <boost/locale/utf.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <utility>

namespace libagent {
namespace {

namespace utf = boost::locale::utf;
using Utf8 = utf::utf_traits<char>;

constexpr std::size_t surrogate_bytes = 3;

const char* skip_ascii(const char* at, const char* end) {
  for (std::uint64_t word = 0; end - at >= 8; at += 8) {
    std::memcpy(&word, at, sizeof word);
    if ((word & 0x8080808080808080U) != 0) break;
  }
  while (at != end && static_cast<unsigned char>(*at) < 0x80) ++at;
  return at;
}

std::size_t valid_length(std::string_view text) {
  const char* const end = text.data() + text.size();
  for (const char* at = skip_ascii(end - text.size(), end); at != end; at = skip_ascii(at, end)) {
    const char* const start = at;
    if (!utf::is_valid_codepoint(Utf8::decode(at, end))) return static_cast<std::size_t>(start - text.data());
  }
  return text.size();
}

// The ten bits of the surrogate that `text` starts with, if its second byte is in the row `half`; else -1.
int surrogate_bits(std::string_view text, int half) {
  if (text.size() < surrogate_bytes || text[0] != '\xED' || (text[1] & 0xF0) != half || !Utf8::is_trail(text[2])) {
    return -1;
  }
  return (text[1] & 0x0F) << 6 | (text[2] & 0x3F);
}

int high_surrogate(std::string_view text) { return surrogate_bits(text, 0xA0); }
int low_surrogate(std::string_view text) { return surrogate_bits(text, 0xB0); }

// Appends what the invalid start of `text` stands for, and returns how many bytes that was.
std::size_t repair(std::string_view text, std::string& out) {
  const int high = high_surrogate(text);
  const int low = low_surrogate(text.substr(high < 0 ? 0 : surrogate_bytes));
  if (high >= 0 && low >= 0) {
    Utf8::encode(static_cast<utf::code_point>(0x10000 + (high << 10 | low)), std::back_inserter(out));
    return 2 * surrogate_bytes;
  }
  out += "\uFFFD";
  return high >= 0 || low >= 0 ? surrogate_bytes : 1;
}

// Where the bytes start that a later piece may complete: part of a character, and a high surrogate before it.
std::size_t unfinished_start(std::string_view text) {
  std::size_t start = text.size();
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, text.size()); ++back) {
    const char byte = text[text.size() - back];
    if (Utf8::is_trail(byte)) continue;
    if (std::cmp_greater_equal(Utf8::trail_length(byte), back)) start -= back;
    break;
  }
  const bool after_high = start >= surrogate_bytes && high_surrogate(text.substr(start - surrogate_bytes)) >= 0;
  return after_high ? start - surrogate_bytes : start;
}

}  // namespace

bool is_valid_utf8(std::string_view text) { return valid_length(text) == text.size(); }

std::string to_valid_utf8(std::string text) {
  if (is_valid_utf8(text)) return text;
  std::string repaired;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t valid = valid_length(rest);
    repaired += rest.substr(0, valid);
    rest.remove_prefix(valid);
    if (!rest.empty()) rest.remove_prefix(repair(rest, repaired));
  }
  return repaired;
}

std::string_view utf8_prefix(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while (max_bytes > 0 && Utf8::is_trail(text[max_bytes])) --max_bytes;
  return text.substr(0, max_bytes);
}

std::string clip(std::string text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  const std::string kept(utf8_prefix(text, max_bytes));
  return kept + "\n[cut: " + std::to_string(kept.size()) + " of " + std::to_string(text.size()) + " bytes shown]";
}

std::string_view trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string printable(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool c1_control = text[i] == '\xC2' && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
    const auto byte = static_cast<unsigned char>(text[c1_control ? ++i : i]);
    if (c1_control || byte == 0x7F || (byte < ' ' && byte != '\n' && byte != '\t')) {
      shown.append("\\x").append(1, hex[byte >> 4]).append(1, hex[byte & 0xF]);
    } else {
      shown += text[i];
    }
  }
  return shown;
}

constexpr std::string_view base64_alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string base64_encode(std::string_view bytes) {
  std::string encoded((bytes.size() + 2) / 3 * 4, '\0');
  const auto get_byte = [bytes](std::size_t i) { return i < bytes.size() ? bytes[i] & 0xFF : 0; };
  char* output = encoded.data();
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    const int group = get_byte(i) << 16 | get_byte(i + 1) << 8 | get_byte(i + 2);
#pragma GCC unroll 4
    for (int shift = 18; shift >= 0; shift -= 6) *output++ = base64_alphabet[group >> shift & 63];
  }
  std::fill_n(encoded.rbegin(), (3 - bytes.size() % 3) % 3, '=');
  return encoded;
}

std::optional<std::string> base64_decode(std::string_view text) {
  static constexpr auto digit_values = [] {
    std::array<std::uint8_t, 256> values{};
    values.fill(64);
    for (std::uint8_t i = 0; i < 64; ++i) values[base64_alphabet[i]] = i;
    return values;
  }();
  if (text.size() % 4 != 0) return std::nullopt;
  for (int i = 0; i < 2 && text.ends_with('='); ++i) text.remove_suffix(1);
  std::string bytes(text.size() * 3 / 4, '\0');
  char* output = bytes.data();
  unsigned bits = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const unsigned value = digit_values[text[i] & 0xFF];
    if (value == 64) return std::nullopt;
    bits = bits << 6 | value;
    if (i % 4 != 0) *output++ = static_cast<char>(bits >> (6 - i % 4 * 2));
  }
  return bytes;
}

std::string_view Utf8Joiner::feed(std::string_view piece) {
  if (held_.empty() && is_valid_utf8(piece)) return piece;
  held_ += piece;
  const std::size_t complete_size = unfinished_start(held_);
  ready_ = to_valid_utf8(held_.substr(0, complete_size));
  held_.erase(0, complete_size);
  return ready_;
}

std::string_view Utf8Joiner::finish() {
  ready_ = to_valid_utf8(std::exchange(held_, {}));
  return ready_;
}

}  // namespace libagent
