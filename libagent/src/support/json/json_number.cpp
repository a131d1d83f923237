#include "support/json/json_number.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace libagent::detail {

namespace {

constexpr std::string_view verbatim_prefix = "\xFF\xFEnumber:";
// JavaScript and Go print a double below this magnitude without an exponent.
constexpr double plain_notation_limit = 1e21;

std::optional<double> parse_finite_double(std::string_view literal) {
  double number = 0;
  if (std::from_chars(literal.data(), literal.data() + literal.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

template <class... Format>
std::string format_double(double number, Format... format) {
  std::array<char, 320> buffer{};  // The largest double has 309 digits.
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number, format...).ptr};
}

std::string_view strip_fraction(std::string_view literal) { return literal.substr(0, literal.find('.')); }

bool is_exact_value(std::string_view integer, double number) {
  return format_double(number, std::chars_format::fixed, 0) == integer;
}

// Whether `integer` is the shortest round-trip digits of `number`, padded with zeros.
bool is_padded_shortest_form(std::string_view integer, double number) {
  std::string digits = format_double(number, std::chars_format::scientific);
  digits.erase(digits.find('e'));
  std::erase(digits, '.');
  return integer.substr(0, integer.find_last_not_of('0') + 1) == digits;
}

template <class Replace>
void replace_verbatim_numbers(json::value& value, const Replace& replace) {
  if (auto* items = value.if_array()) {
    for (auto& item : *items) replace_verbatim_numbers(item, replace);
  } else if (auto* members = value.if_object()) {
    for (auto& member : *members) replace_verbatim_numbers(member.value(), replace);
  } else if (const std::string_view literal = get_verbatim_literal(value); !literal.empty()) {
    value = replace(literal);
  }
}

}  // namespace

json::value make_verbatim_number(std::string_view literal) {
  json::string text(verbatim_prefix);
  text.append(literal);
  return text;
}

std::string_view get_verbatim_literal(const json::value& value) {
  if (!value.is_string()) return {};
  std::string_view text = value.get_string();
  if (!text.starts_with(verbatim_prefix)) return {};
  text.remove_prefix(verbatim_prefix.size());
  // A binary string that starts with the prefix must not be able to insert JSON syntax.
  return text.find_first_not_of("0123456789+-.eE") == std::string_view::npos ? text : std::string_view();
}

bool contains_verbatim_number(const json::value& value) {
  if (value.is_array()) return std::ranges::any_of(value.get_array(), contains_verbatim_number);
  if (!value.is_object()) return !get_verbatim_literal(value).empty();
  return std::ranges::any_of(value.get_object(),
                             [](const auto& member) { return contains_verbatim_number(member.value()); });
}

double approximate_literal(std::string_view literal) {
  constexpr double largest = std::numeric_limits<double>::max();
  return parse_finite_double(literal).value_or(literal.starts_with('-') ? -largest : largest);
}

std::optional<double> convert_literal_losslessly(std::string_view literal) {
  const auto number = parse_finite_double(literal);
  if (!number) return std::nullopt;
  const std::string_view integer = strip_fraction(literal);
  const std::string written = format_double(*number);
  if (written == integer) return number;
  if (written.find('e') == std::string::npos || !is_padded_shortest_form(integer, *number)) return std::nullopt;
  // 10^30 in plain digits is an integer that differs from the double 1e30.
  return std::abs(*number) < plain_notation_limit || is_exact_value(integer, *number) ? number : std::nullopt;
}

void approximate_verbatim_numbers(json::value& value) { replace_verbatim_numbers(value, approximate_literal); }

std::optional<std::string> resolve_verbatim_numbers(json::value& value) {
  std::optional<std::string> first_quoted;
  replace_verbatim_numbers(value, [&](std::string_view literal) -> json::value {
    if (const auto number = convert_literal_losslessly(literal)) return *number;
    const double nearest = approximate_literal(literal);
    if (std::abs(nearest) < plain_notation_limit && is_padded_shortest_form(strip_fraction(literal), nearest)) {
      return nearest;
    }
    if (!first_quoted) first_quoted = literal;
    return json::string(literal);
  });
  return first_quoted;
}

void quote_overflowing_numbers(json::value& value) {
  replace_verbatim_numbers(value, [](std::string_view literal) {
    return parse_finite_double(literal) ? make_verbatim_number(literal) : json::value(literal);
  });
}

std::string describe_oversized_number(std::string_view literal) {
  constexpr std::size_t max_quoted_length = 100;
  return "The number " + std::string(literal.substr(0, max_quoted_length)) +
         (literal.size() > max_quoted_length ? "..." : "") +
         " is too large to represent exactly. An integer must fit in 64 bits, and any other number in a double. Write "
         "it as a string if the schema allows one, or with an exponent if an approximation is acceptable.";
}

}  // namespace libagent::detail
