// JSON numbers that `boost::json::value` cannot hold.
//
// A number is "oversized" if it is an integer outside [-2^63, 2^64), or if its magnitude exceeds the largest double.
// A "verbatim number" stores such a literal inside a `value`, as a string whose prefix is invalid UTF-8.
// `append_json` writes it as the original literal. Replace verbatim numbers before validating a value or returning it
// to the host.
#pragma once

#include "support/namespace.hpp"

#include <boost/json/value.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace libagent::detail {

boost::json::value make_verbatim_number(std::string_view literal);
/// Returns the literal, or an empty view if `value` is not a verbatim number.
std::string_view get_verbatim_literal(const boost::json::value& value);
bool contains_verbatim_number(const boost::json::value& value);

/// Returns the double nearest to an oversized `literal`, clamped to the finite range.
double approximate_literal(std::string_view literal);
/// Returns the double for an oversized `literal` if `append_json` writes that double with the same decimal value.
std::optional<double> convert_literal_losslessly(std::string_view literal);

/// Replaces each verbatim number with the nearest finite double.
void approximate_verbatim_numbers(boost::json::value& value);
/// Replaces each verbatim number with a double if the literal is how a double is printed (JavaScript prints 1e20 as
/// 100000000000000000000), and otherwise with a string of the literal. Returns the first literal that became a string.
std::optional<std::string> resolve_verbatim_numbers(boost::json::value& value);
/// Replaces each verbatim number whose magnitude exceeds the largest double with a string of the literal.
void quote_overflowing_numbers(boost::json::value& value);

/// Returns the sentences that tell the sender of an oversized `literal` why it is rejected and how to correct it.
std::string describe_oversized_number(std::string_view literal);

}  // namespace libagent::detail
