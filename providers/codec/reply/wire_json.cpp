#include "codec/reply/wire_json.hpp"

#include <libagent/core/json.hpp>

#include <boost/json/basic_parser_impl.hpp>
#include <boost/locale/utf.hpp>

#include <charconv>
#include <iterator>

namespace libagent::detail {
namespace {

// Boost.JSON refuses half a surrogate pair as an escape, but passes it as bytes.
std::string with_surrogates_as_bytes(std::string_view text) {
  constexpr std::size_t escape_length = 6;
  std::string rewritten;
  for (std::size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\')) {
    const std::string_view escape = text.substr(at, escape_length);
    boost::locale::utf::code_point unit = 0;
    if (escape.size() == escape_length && escape[1] == 'u') std::from_chars(&escape[2], &escape.back() + 1, unit, 16);
    const bool surrogate = unit >= 0xD800 && unit <= 0xDFFF;
    rewritten += text.substr(0, surrogate ? at : at + 2);
    if (surrogate) boost::locale::utf::utf_traits<char>::encode(unit, std::back_inserter(rewritten));
    text.remove_prefix(std::min(text.size(), at + (surrogate ? escape_length : 2)));
  }
  return rewritten.append(text);
}

}  // namespace

class WireJson::Handler {
 public:
  using Code = boost::system::error_code;
  using View = boost::json::string_view;
  using Kind = JsonNode::Kind;

  static constexpr auto max_object_size = static_cast<std::size_t>(-1);
  static constexpr auto max_array_size = max_object_size;
  static constexpr auto max_key_size = max_object_size;
  static constexpr auto max_string_size = max_object_size;

  Handler(WireJson& json, std::string_view source, std::size_t max_values)
      : json_(json), source_(source), max_values_(max_values) {}

  bool on_document_begin(Code& /*error*/) { return true; }
  bool on_document_end(Code& /*error*/) { return true; }
  bool on_object_begin(Code& error) { return open(Kind::object, error); }
  bool on_object_end(std::size_t /*size*/, Code& /*error*/) { return close(); }
  bool on_array_begin(Code& error) { return open(Kind::array, error); }
  bool on_array_end(std::size_t /*size*/, Code& /*error*/) { return close(); }
  bool on_key_part(View part, std::size_t /*total*/, Code& /*error*/) { return keep(part); }
  bool on_string_part(View part, std::size_t /*total*/, Code& /*error*/) { return keep(part); }
  bool on_number_part(View /*part*/, Code& /*error*/) { return true; }
  bool on_string(View last, std::size_t total, Code& error) { return add(Kind::string, lasting(last, total), error); }
  bool on_int64(std::int64_t /*value*/, View digits, Code& error) { return add(Kind::number, digits, error); }
  bool on_uint64(std::uint64_t /*value*/, View digits, Code& error) { return add(Kind::number, digits, error); }
  bool on_double(double /*value*/, View digits, Code& error) { return add(Kind::number, digits, error); }
  bool on_bool(bool value, Code& error) { return add(Kind::boolean, value ? "true" : "false", error); }
  bool on_null(Code& error) { return add(Kind::null, {}, error); }
  bool on_comment_part(View /*part*/, Code& /*error*/) { return true; }
  bool on_comment(View /*last*/, Code& /*error*/) { return true; }

  bool on_key(View last, std::size_t total, Code& /*error*/) {
    key_ = lasting(last, total);
    return true;
  }

 private:
  bool add(Kind kind, std::string_view text, Code& error) {
    json_.nodes_.push_back(JsonNode{key_, text, 1, kind});
    if (json_.nodes_.size() <= max_values_) return true;
    error = boost::json::error::array_too_large;
    return false;
  }

  // Until it closes, a container's `extent` holds the index of the one around it.
  bool open(Kind kind, Code& error) {
    if (!add(kind, {}, error)) return false;
    json_.nodes_.back().extent = std::exchange(innermost_, static_cast<std::uint32_t>(json_.nodes_.size()) - 1);
    return true;
  }

  bool close() {
    const auto extent = static_cast<std::uint32_t>(json_.nodes_.size()) - innermost_;
    innermost_ = std::exchange(json_.nodes_[innermost_].extent, extent);
    return true;
  }

  // Unescaped text is never longer than its source, so the buffer never moves.
  bool keep(std::string_view part) {
    json_.unescaped_.reserve(source_.size());
    json_.unescaped_.insert(json_.unescaped_.end(), part.begin(), part.end());
    return true;
  }

  // A string with escapes comes in parts, or from a buffer of the parser's.
  std::string_view lasting(std::string_view last, std::size_t total) {
    if (last.size() == total && lies_within(source_, last)) return last;
    keep(last);
    return {json_.unescaped_.data() + json_.unescaped_.size() - total, total};
  }

  WireJson& json_;
  std::string_view source_;
  std::size_t max_values_;
  std::string_view key_;
  std::uint32_t innermost_ = 0;
};

WireJson::WireJson(std::string_view text, const ReplyLimits& limits) {
  if (parse(text, limits) || passed_limit_ != nullptr) return;
  rewritten_ = with_surrogates_as_bytes(text);
  parse(rewritten_, limits);
}

bool WireJson::parse(std::string_view text, const ReplyLimits& limits) {
  boost::json::parse_options options;
  options.max_depth = limits.max_depth;
  options.allow_invalid_utf8 = true;
  boost::json::basic_parser<Handler> parser(options, *this, text, limits.max_values);
  boost::system::error_code error;
  if (parser.write_some(false, text.data(), text.size(), error) == text.size() && !error) return true;
  if (error == boost::json::error::too_deep) std::tie(passed_limit_, limit_) = std::pair("max_depth", limits.max_depth);
  if (nodes_.size() > limits.max_values) std::tie(passed_limit_, limit_) = std::pair("max_values", limits.max_values);
  nodes_.clear();
  unescaped_.clear();
  return false;
}

}  // namespace libagent::detail
