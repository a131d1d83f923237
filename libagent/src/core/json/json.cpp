#include "support/json/json_number.hpp"
#include "support/json/json_syntax.hpp"

#include <libagent/core/json.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace libagent {
namespace {

template <class Number>
void append_number(std::string& out, Number number) {
  std::array<char, 32> digits{};
  out.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
}

void append_escape(std::string& out, unsigned char byte) {
  constexpr std::string_view control_letters = "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu";
  constexpr std::string_view hex_digits = "0123456789abcdef";
  out += '\\';
  out += byte < ' ' ? control_letters[byte] : static_cast<char>(byte);
  if (out.back() == 'u') out.append({'0', '0', hex_digits[byte / 16], hex_digits[byte % 16]});
}

void append_element(std::string& out, const json::value& element) { append_json(out, element); }

void append_element(std::string& out, const json::key_value_pair& member) {
  append_json_string(out, member.key());
  out += ':';
  append_json(out, member.value());
}

template <class Container>
void append_container(std::string& out, char open, const Container& container, char close) {
  out += open;
  for (const auto& element : container) {
    if (&element != container.begin()) out += ',';
    append_element(out, element);
  }
  out += close;
}

}  // namespace

// Gives the same bytes as `json::serializer`, which takes twelve instructions for each byte of a text with escapes.
void append_json_string(std::string& out, std::string_view text) {
  // The usual escapes, and what closes the string's containers, must not make a large buffer grow again.
  const std::size_t capacity = out.size() + text.size() + text.size() / 4 + 64;
  if (text.size() > 64 && capacity > out.capacity()) out.reserve(capacity);
  out += '"';
  for (;;) {
    const std::size_t count = count_unescaped_bytes(text);
    out += text.substr(0, count);
    if (count == text.size()) break;
    append_escape(out, static_cast<unsigned char>(text[count]));
    text.remove_prefix(count + 1);
  }
  out += '"';
}

void append_json(std::string& out, const json::value& value) {
  if (value.is_string()) {
    const std::string_view literal = get_verbatim_literal(value);
    literal.empty() ? append_json_string(out, value.get_string()) : void(out += literal);
  } else if (value.is_object()) {
    append_container(out, '{', value.get_object(), '}');
  } else if (value.is_array()) {
    append_container(out, '[', value.get_array(), ']');
  } else if (value.is_int64()) {
    append_number(out, value.get_int64());
  } else if (value.is_uint64()) {
    append_number(out, value.get_uint64());
  } else if (value.is_double() && std::isfinite(value.get_double())) {
    append_number(out, value.get_double());
    // Many parsers read -0 as the integer 0.
    if (value.get_double() == 0 && std::signbit(value.get_double())) out += ".0";
  } else if (value.is_bool()) {
    out += value.get_bool() ? "true" : "false";
  } else {
    out += "null";
  }
}

std::string json_text(const json::value& value) {
  std::string text;
  append_json(text, value);
  return text;
}

bool nests_deeper_than(const json::value& value, std::size_t max_depth) {
  if (!value.is_structured()) return false;
  if (max_depth == 0) return true;
  const auto deeper = [&](const json::value& inner) { return nests_deeper_than(inner, max_depth - 1); };
  if (value.is_array()) return std::ranges::any_of(value.get_array(), deeper);
  return std::ranges::any_of(value.get_object(), [&](const auto& member) { return deeper(member.value()); });
}

}  // namespace libagent
