#include "number.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

namespace libagent::schema_detail {
namespace {

constexpr double two_to_53 = 0x1p53;
constexpr double two_to_63 = 0x1p63;
constexpr double two_to_64 = 0x1p64;

/// A magnitude as digits * 10^exponent, with no zero at the end of the digits.
struct Decimal {
  std::uint64_t digits = 0;
  std::int64_t exponent = 0;

  bool operator==(const Decimal&) const = default;
};

template <class Number>
std::optional<Number> read_all(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

bool take_one_of(std::string_view& text, std::string_view characters) {
  if (text.empty() || characters.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

/// Nothing unless `text` is a JSON number whose digits fit 64 bits.
std::optional<Decimal> read_decimal(std::string_view text) {
  take_one_of(text, "-");
  std::string digits(take_digits(text));
  if (digits.empty() || (digits.size() > 1 && digits.front() == '0')) return std::nullopt;
  std::int64_t exponent = 0;
  if (take_one_of(text, ".")) {
    const std::string_view fraction = take_digits(text);
    if (fraction.empty()) return std::nullopt;
    digits += fraction;
    exponent -= std::ssize(fraction);
  }
  if (take_one_of(text, "eE")) {
    const std::int64_t sign = text.starts_with('-') ? -1 : 1;
    take_one_of(text, "+-");
    const auto power = read_all<int>(take_digits(text));
    if (!power) return std::nullopt;
    exponent += sign * *power;
  }
  if (!text.empty()) return std::nullopt;
  for (; digits.ends_with('0'); digits.pop_back()) ++exponent;
  if (digits.empty()) return Decimal();
  const auto significant = read_all<std::uint64_t>(digits);
  if (!significant) return std::nullopt;
  return Decimal{.digits = *significant, .exponent = exponent};
}

/// Returns the shortest decimal that parses to `number`. `format_number` may print more digits for a large integer.
std::optional<Decimal> to_shortest_decimal(double number) {
  std::array<char, 32> buffer{};
  char* const begin = buffer.data();
  return read_decimal({begin, std::to_chars(begin, begin + buffer.size(), number, std::chars_format::scientific).ptr});
}

std::optional<Decimal> to_decimal(const json::value& number) {
  if (!number.is_double()) return read_decimal(format_number(number));
  const auto integer = to_integer(number.get_double());
  return integer ? read_decimal(format_number(*integer)) : to_shortest_decimal(number.get_double());
}

std::partial_ordering compare_integers(const json::value& left, const json::value& right) {
  const bool left_negative = left.is_int64() && left.get_int64() < 0;
  const bool right_negative = right.is_int64() && right.get_int64() < 0;
  if (left_negative != right_negative) return right_negative <=> left_negative;
  const auto bits = [](const json::value& integer) {
    return integer.is_int64() ? static_cast<std::uint64_t>(integer.get_int64()) : integer.get_uint64();
  };
  return bits(left) <=> bits(right);
}

std::partial_ordering compare_with_double(const json::value& integer, double number) {
  const double whole = std::trunc(number);
  const auto exact = to_integer(whole);
  if (!exact) return 0.0 <=> number;  // Beyond every integer, or NaN.
  const auto order = compare_integers(integer, *exact);
  return std::is_eq(order) ? whole <=> number : order;
}

}  // namespace

std::partial_ordering compare_numbers(const json::value& left, const json::value& right) {
  if (left.is_double() && right.is_double()) return left.get_double() <=> right.get_double();
  if (right.is_double()) return compare_with_double(left, right.get_double());
  if (left.is_double()) return 0 <=> compare_with_double(right, left.get_double());
  return compare_integers(left, right);
}

bool is_whole(double number) { return std::isfinite(number) && std::trunc(number) == number; }

bool is_safe_integer(double number) { return is_whole(number) && std::abs(number) < two_to_53; }

std::optional<json::value> to_integer(double number) {
  if (!is_whole(number) || number < -two_to_63 || number >= two_to_64) return std::nullopt;
  if (number < two_to_63) return json::value(static_cast<std::int64_t>(number));
  return json::value(static_cast<std::uint64_t>(number));
}

bool is_multiple(const json::value& number, const json::value& divisor) {
  if (number.is_int64() && divisor.is_int64()) return number.get_int64() % divisor.get_int64() == 0;
  const auto top = to_decimal(number);
  const auto bottom = to_decimal(divisor);
  if (!top || !bottom) return false;
  if (top->digits == 0) return true;
  // What the digits do not cancel must divide the power of ten that is left over.
  const std::int64_t tens = top->exponent - bottom->exponent;
  std::uint64_t rest = bottom->digits / std::gcd(top->digits, bottom->digits);
  for (const std::uint64_t prime : {2U, 5U}) {
    for (std::int64_t used = 0; used < tens && rest % prime == 0; ++used) rest /= prime;
  }
  return tens >= 0 && rest == 1;
}

std::optional<json::value> parse_number(std::string_view text) {
  const auto written = read_decimal(text);
  if (!written) return std::nullopt;
  if (const auto integer = read_all<std::int64_t>(text)) return json::value(*integer);
  if (const auto integer = read_all<std::uint64_t>(text)) return json::value(*integer);
  const auto real = read_all<double>(text);
  if (!real || to_shortest_decimal(*real) != written) return std::nullopt;
  return json::value(*real);
}

std::string format_number(const json::value& number) {
  if (number.is_int64()) return std::to_string(number.get_int64());
  if (number.is_uint64()) return std::to_string(number.get_uint64());
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number.get_double()).ptr};
}

}  // namespace libagent::schema_detail
