// The parser for every JSON tree. Boost.JSON 1.81 does not round doubles correctly, so do not call `json::parse`.
#pragma once

#include "support/namespace.hpp"

#include <libagent/core/json.hpp>

#include <boost/system/error_code.hpp>

#include <cstdint>

namespace libagent::detail {

/// How the parser treats an oversized number, which json_number.hpp defines.
enum class OversizedNumbers : std::uint8_t {
  reject,            ///< Becomes a double if that is lossless; otherwise parsing fails.
  preserve_inexact,  ///< Becomes a double if that is lossless, and otherwise a verbatim number.
  preserve,          ///< Becomes a verbatim number.
};

struct JsonParseOptions {
  OversizedNumbers oversized_numbers = OversizedNumbers::reject;
  std::size_t max_depth = max_json_depth;
  bool allow_comments_and_trailing_commas = false;
  bool repair_utf8 = false;  ///< Replaces invalid UTF-8 instead of failing.
};

struct JsonParseResult {
  std::optional<boost::json::value> value{};  ///< `std::nullopt` if parsing failed.
  boost::system::error_code error{};
  std::size_t consumed_bytes = 0;
  std::string oversized_literal{};  ///< The first number that was rejected or became verbatim; otherwise empty.
};

JsonParseResult parse_json_text(std::string_view text, const JsonParseOptions& options = {});

/// Parses with `OversizedNumbers::preserve`, for values that are written as JSON again.
std::optional<boost::json::value> parse_json_verbatim(std::string_view text);
/// As `parse_json`, but invalid UTF-8 is replaced, and a number that `parse_json` rejects becomes a verbatim number.
std::optional<boost::json::value> parse_repaired_json(std::string_view text);
/// Checks the syntax only, so numbers of any size are valid.
bool is_valid_json(std::string_view text);

}  // namespace libagent::detail
