#pragma once

#include "support/namespace.hpp"

#include <boost/json/value.hpp>

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace libagent::schema_detail {

/// Exact, whichever of int64, uint64 and double each side is stored as.
std::partial_ordering compare_numbers(const json::value& left, const json::value& right);

bool is_whole(double number);

/// Whole and below 2^53, so that no other integer is rounded to it.
bool is_safe_integer(double number);

/// The same number as an int64 or uint64, if there is one.
std::optional<json::value> to_integer(double number);

/// Decided on decimal digits, so that 0.3 is a multiple of 0.1. `divisor` is positive and finite.
bool is_multiple(const json::value& number, const json::value& divisor);

/// The number that `text` spells in JSON, unless storing it would lose a digit.
std::optional<json::value> parse_number(std::string_view text);

/// The shortest text that reads back as `number`.
std::string format_number(const json::value& number);

}  // namespace libagent::schema_detail
