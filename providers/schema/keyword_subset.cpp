#include "schema/keyword_subset.hpp"

#include "support/schema/number.hpp"

#include <libagent/core/json.hpp>

#include <algorithm>
#include <unordered_set>

namespace libagent::detail::schema_conversion {
namespace {

/// Returns the name of the type of `literal`, which is `number` for an integer if `schema` allows all numbers.
std::string_view get_literal_type(const json::value& literal, const json::object& schema) {
  if (literal.is_null()) return "null";
  if (literal.is_bool()) return "boolean";
  if (literal.is_string()) return "string";
  if (literal.is_structured()) return literal.is_array() ? "array" : "object";
  const bool is_integer = schema_detail::is_whole(literal.to_number<double>());
  return is_integer && !allows_type(schema, "number") ? "integer" : "number";
}

/// Returns one `{type, enum}` schema for each type among the distinct values of `enum` that `type` allows.
json::array group_literals_by_type(const json::object& schema) {
  json::object groups;
  std::unordered_set<std::string> seen;
  for (const json::value& literal : get_keyword(schema, "enum").items()) {
    const std::string_view type = get_literal_type(literal, schema);
    if ((schema.contains("type") && !allows_type(schema, type)) || !seen.insert(json_text(literal)).second) continue;
    groups.emplace(type, json::array()).first->value().get_array().push_back(literal);
  }
  json::array branches;
  for (auto& group : groups) {
    json::object& branch = branches.emplace_back(json::object()).get_object();
    branch["type"] = group.key();
    if (group.key() != "null") branch["enum"] = std::move(group.value());
  }
  return branches;
}

/// Gives an `enum` a single `type`. Anthropic rejects one beside a list of types, and Gemini one of mixed types.
void split_enum_by_type(json::object& schema) {
  json::array branches = group_literals_by_type(schema);
  if (branches.size() == 1) {
    if (!branches.front().get_object().contains("enum")) schema.stable_erase("enum");
    for (auto& member : branches.front().get_object()) schema[member.key()] = std::move(member.value());
  } else if (branches.empty() || schema.contains("anyOf")) {
    describe_keywords(schema, {"enum"});
  } else {
    schema.stable_erase("type");
    schema.stable_erase("enum");
    schema["anyOf"] = std::move(branches);
  }
}

/// Removes the siblings of `$ref`, unless they define members of an object; then `$ref` moves instead.
void isolate_reference(json::object& schema) {
  json::object reference;
  reference["$ref"] = schema["$ref"];
  if (schema.contains("anyOf")) {
    describe_keywords(schema, {"$ref"});
  } else if (contains_any(schema, {"properties", "required"})) {
    schema.stable_erase("$ref");
    schema["anyOf"].emplace_array().emplace_back(std::move(reference));
  } else {
    schema = std::move(reference);
  }
}

}  // namespace

void restrict_keywords(json::object& schema, Keywords extra_keywords, bool (*is_valid_literal)(const json::value&)) {
  rename_keyword(schema, "oneOf", "anyOf");
  if (get_keyword(schema, "allOf").items().size() == 1) rename_keyword(schema, "allOf", "anyOf");
  if (schema.contains("$ref")) isolate_reference(schema);
  if (schema.contains("const")) {
    json::array literals(1, schema["const"]);
    schema.erase("const");
    schema["enum"] = std::move(literals);
  }
  if (schema.contains("enum")) split_enum_by_type(schema);
  const bool has_valid_literals = std::ranges::all_of(get_keyword(schema, "enum").items(), is_valid_literal);
  const bool has_pattern_properties = schema.contains("patternProperties");
  describe_keywords(schema, [&](std::string_view keyword) {
    if (keyword == "enum") return !has_valid_literals;
    // Without `patternProperties` it would apply to the members that the patterns matched.
    if (keyword == "additionalProperties") return has_pattern_properties;
    return !is_among(keyword, extra_keywords) && !is_among(keyword, {"type", "title", "description", "items", "anyOf",
                                                                     "properties", "required", "$defs", "$ref"});
  });
}

}  // namespace libagent::detail::schema_conversion
