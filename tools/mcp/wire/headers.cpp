#include "mcp/wire/headers.hpp"

#include <libagent/core/text.hpp>
#include <libagent/net/http_client.hpp>

#include <set>

namespace libagent::mcp {
namespace {

constexpr std::string_view encoded_start = "=?base64?";
constexpr std::string_view encoded_end = "?=";

bool looks_encoded(std::string_view text) {
  return text.starts_with(encoded_start) && text.substr(encoded_start.size()).ends_with(encoded_end);
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool fits_a_header(JsonView type) {
  if (type.is_string()) return is_one_of(type.text(), {"string", "integer", "boolean"});
  return !type.items().empty() &&
         std::ranges::all_of(type.items(), [](const json::value& one) { return one == "null" || fits_a_header(one); });
}

class MarkFinder {
 public:
  /// `plain` says that only `properties` led to `schema`.
  void visit(const json::object& schema, bool plain) {
    for (const auto& [keyword, value] : schema) {
      if (keyword == "x-mcp-header") {
        add(value, schema, plain && !path_.empty());
      } else if (is_one_of(keyword, {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"})) {
        if (value.is_object()) visit_named(value.get_object(), plain && keyword == "properties");
      } else if (!is_one_of(keyword, {"const", "default", "enum", "examples"})) {
        visit_any(value, false);
      }
    }
  }

  std::vector<MirroredParam> found;

 private:
  void visit_any(const json::value& value, bool plain) {
    if (value.is_object()) visit(value.get_object(), plain);
    for (const auto& item : JsonView(value).items()) visit_any(item, false);
  }

  void visit_named(const json::object& schemas, bool plain) {
    for (const auto& [name, schema] : schemas) {
      path_.emplace_back(name);
      visit_any(schema, plain);
      path_.pop_back();
    }
  }

  void add(JsonView mark, const json::object& property, bool plain) {
    const auto refuse = [&](const std::string& why) {
      throw Error(ErrorCode::invalid_config, "x-mcp-header '" + std::string(utf8_prefix(mark.text(), 64)) + "' " + why);
    };
    std::string header = "mcp-param-" + lower_case(mark.text());
    if (mark.text().empty()) refuse("is not a name");
    check_header(header, "");
    if (!plain) refuse("is not on a property that `properties` alone leads to");
    if (!property.contains("type") || !fits_a_header(property.at("type"))) refuse("needs a string, integer or boolean");
    if (!headers_.insert(header).second) refuse("is used twice");
    found.push_back({std::move(header), path_});
  }

  std::vector<std::string> path_;
  std::set<std::string> headers_;
};

}  // namespace

std::string encode_header_value(std::string_view text) {
  const bool visible = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
  if (visible && trim(text).size() == text.size() && !looks_encoded(text)) return std::string(text);
  return std::string(encoded_start).append(base64_encode(text)).append(encoded_end);
}

std::optional<std::string> decode_header_value(std::string_view value) {
  if (!looks_encoded(value)) return std::string(value);
  value.remove_prefix(encoded_start.size());
  value.remove_suffix(encoded_end.size());
  return base64_decode(value);
}

JsonView MirroredParam::in(JsonView arguments) const {
  for (const auto& name : path) arguments = arguments[name];
  return arguments;
}

std::vector<MirroredParam> mirrored_params(const json::object& schema) {
  MarkFinder finder;
  finder.visit(schema, true);
  return std::move(finder.found);
}

}  // namespace libagent::mcp
