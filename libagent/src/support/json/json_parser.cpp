#include "support/json/json_parser.hpp"

#include "support/json/json_number.hpp"
#include "support/json/json_syntax.hpp"

#include <libagent/core/text.hpp>

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/value_stack.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace libagent::detail {

namespace {

// Returns the sign and digits of a literal such as 17 or 17.00, or an empty view for any other form.
std::string_view get_integer_digits(std::string_view literal) {
  const std::string_view digits = literal.substr(0, literal.find_first_of(".eE"));
  const std::string_view rest = literal.substr(digits.size());
  return rest.find_first_not_of(".0") == std::string_view::npos ? digits : std::string_view();
}

// A `basic_parser` handler that builds a tree. The input is one buffer, so each number's literal arrives complete.
class JsonTreeBuilder {
 public:
  using Code = boost::system::error_code;
  using View = json::string_view;

  static constexpr std::size_t max_object_size = json::object::max_size();
  static constexpr std::size_t max_array_size = json::array::max_size();
  static constexpr std::size_t max_key_size = json::string::max_size();
  static constexpr std::size_t max_string_size = json::string::max_size();

  JsonTreeBuilder(std::span<unsigned char> buffer, OversizedNumbers policy, std::string& oversized_literal)
      : stack_({}, buffer.data(), buffer.size()), policy_(policy), oversized_literal_(oversized_literal) {
    stack_.reset();
  }

  json::value release() { return stack_.release(); }

  bool on_document_begin(Code& /*error*/) { return true; }
  bool on_document_end(Code& /*error*/) { return true; }
  bool on_object_begin(Code& /*error*/) { return true; }
  bool on_array_begin(Code& /*error*/) { return true; }
  bool on_number_part(View /*part*/, Code& /*error*/) { return true; }
  bool on_comment_part(View /*part*/, Code& /*error*/) { return true; }
  bool on_comment(View /*last*/, Code& /*error*/) { return true; }
  bool on_object_end(std::size_t size, Code& /*error*/) { return stack_.push_object(size), true; }
  bool on_array_end(std::size_t size, Code& /*error*/) { return stack_.push_array(size), true; }
  bool on_key_part(View part, std::size_t /*total*/, Code& /*error*/) { return stack_.push_chars(part), true; }
  bool on_key(View last, std::size_t /*total*/, Code& /*error*/) { return stack_.push_key(last), true; }
  bool on_string_part(View part, std::size_t /*total*/, Code& /*error*/) { return stack_.push_chars(part), true; }
  bool on_string(View last, std::size_t /*total*/, Code& /*error*/) { return stack_.push_string(last), true; }
  bool on_uint64(std::uint64_t number, View /*literal*/, Code& /*error*/) { return stack_.push_uint64(number), true; }
  bool on_bool(bool value, Code& /*error*/) { return stack_.push_bool(value), true; }
  bool on_null(Code& /*error*/) { return stack_.push_null(), true; }

  bool on_int64(std::int64_t number, View literal, Code& /*error*/) {
    number == 0 && literal.front() == '-' ? stack_.push_double(-0.0) : stack_.push_int64(number);
    return true;
  }

  bool on_double(double estimate, View literal, Code& error) {
    double number = 0;
    if (std::from_chars(literal.data(), literal.data() + literal.size(), number).ec != std::errc()) {
      // Boost's estimate is accurate enough to distinguish overflow from underflow.
      if (std::abs(estimate) > 1) return push_oversized(literal, error);
      number = literal.front() == '-' ? -0.0 : 0.0;
    }
    const std::string_view digits = std::abs(number) < 0x1p53 ? std::string_view() : get_integer_digits(literal);
    if (digits.empty()) return stack_.push_double(number), true;
    return push_integer<std::int64_t>(digits, number) || push_integer<std::uint64_t>(digits, number) ||
           push_oversized(literal, error);
  }

 private:
  // For a literal such as 9007199254740993.0, which becomes an integer if the `nearest` double differs from it.
  template <class Integer>
  bool push_integer(std::string_view digits, double nearest) {
    Integer integer = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), integer).ec != std::errc()) return false;
    const bool in_range = nearest < static_cast<double>(std::numeric_limits<Integer>::max());
    if (in_range && static_cast<Integer>(nearest) == integer) {
      stack_.push_double(nearest);
    } else if constexpr (std::is_signed_v<Integer>) {
      stack_.push_int64(integer);
    } else {
      stack_.push_uint64(integer);
    }
    return true;
  }

  bool push_oversized(std::string_view literal, Code& error) {
    if (const auto number =
            policy_ == OversizedNumbers::preserve ? std::nullopt : convert_literal_losslessly(literal)) {
      return stack_.push_double(*number), true;
    }
    if (oversized_literal_.empty()) oversized_literal_ = literal;
    if (policy_ == OversizedNumbers::reject) {
      error = json::error::not_exact;
      return false;
    }
    return stack_.push_string(make_verbatim_number(literal).get_string()), true;
  }

  json::value_stack stack_;
  OversizedNumbers policy_;
  std::string& oversized_literal_;
};

JsonParseResult build_json_tree(std::string_view text, const JsonParseOptions& options) {
  json::parse_options syntax;
  syntax.max_depth = options.max_depth;
  syntax.allow_comments = syntax.allow_trailing_commas = options.allow_comments_and_trailing_commas;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `value_stack` writes each byte before reading it
  alignas(json::value) std::array<unsigned char, 4096> buffer;
  JsonParseResult result;
  json::basic_parser<JsonTreeBuilder> parser(syntax, buffer, options.oversized_numbers, result.oversized_literal);
  result.consumed_bytes = parser.write_some(false, text.data(), text.size(), result.error);
  if (!result.error && result.consumed_bytes < text.size()) result.error = json::error::extra_data;
  if (!result.error) result.value = parser.handler().release();
  return result;
}

}  // namespace

JsonParseResult parse_json_text(std::string_view text, const JsonParseOptions& options) {
  JsonParseResult result = build_json_tree(text, options);
  if (result.error && options.repair_utf8 && !is_valid_utf8(text)) {
    result = build_json_tree(to_valid_utf8(std::string(text)), options);
  }
  return result;
}

std::optional<json::value> parse_json_verbatim(std::string_view text) {
  return build_json_tree(text, {.oversized_numbers = OversizedNumbers::preserve}).value;
}

std::optional<json::value> parse_repaired_json(std::string_view text) {
  return parse_json_text(text, {.oversized_numbers = OversizedNumbers::preserve_inexact, .repair_utf8 = true}).value;
}

bool is_valid_json(std::string_view text) { return parse_json_verbatim(text).has_value(); }

}  // namespace libagent::detail

std::optional<boost::json::value> libagent::parse_json(std::string_view text, std::size_t max_depth) {
  return parse_json_text(text, {.max_depth = max_depth}).value;
}
