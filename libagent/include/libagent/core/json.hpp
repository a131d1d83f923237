#pragma once

#include <boost/json/value.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace libagent {

/// Appends compact JSON. Unlike `boost::json::serialize` it writes 22.5 as a person or a model would, not as 2.25E1,
/// and writes null for a number that is not finite.
void append_json(std::string& out, const boost::json::value& value);
void append_json_string(std::string& out, std::string_view text);
std::string json_text(const boost::json::value& value);

/// The most that any limit on nesting may be. Values are copied, written and freed by recursion.
inline constexpr std::size_t max_json_depth = 200;

/// Parses strict JSON with correctly rounded doubles. Returns `std::nullopt` if `text` is invalid, nests deeper than
/// `max_depth`, or has a number that cannot be held: an integer beyond 64 bits that a double would change, or 1e400.
std::optional<boost::json::value> parse_json(std::string_view text, std::size_t max_depth = max_json_depth);

}  // namespace libagent
