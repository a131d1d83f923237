#include "schema/strict.hpp"

#include "schema/common_rules.hpp"
#include "schema/keys/property_keys.hpp"
#include "schema/keyword_subset.hpp"
#include "schema/root_object.hpp"

#include <libagent/core/schema_of.hpp>

#include <algorithm>
#include <unordered_set>

namespace libagent::detail::schema_conversion {
namespace {

/// Returns true if `schema` may define members or items that `properties` and `items` do not show.
bool has_undeclared_members(const json::object& schema) {
  const auto allows_members = [&](std::string_view keyword) {
    return schema.contains(keyword) && schema.at(keyword) != false;
  };
  return allows_members("additionalProperties") || allows_members("unevaluatedProperties") ||
         contains_any(schema, {"patternProperties", "prefixItems"}) ||
         (schema.contains("properties") && contains_any(schema, {"if", "dependentSchemas"}));
}

/// Returns true if several subschemas may each define members of one object. Closing one would exclude the others'.
bool is_intersection(const json::object& schema) {
  const Keywords keywords{"properties", "$ref", "allOf", "anyOf", "oneOf"};
  return std::ranges::count_if(keywords, [&](std::string_view keyword) { return schema.contains(keyword); }) > 1;
}

/// Closes `schema` if it is an object schema. Returns false if strict mode cannot express it.
bool close_object(json::object& schema) {
  if (allows_type(schema, "object")) {
    schema["additionalProperties"] = false;
    return schema.contains("properties") && !schema.contains("anyOf") && get_undeclared_required_names(schema).empty();
  }
  return contains_any(schema, {"type", "anyOf", "$ref"}) &&
         !contains_any(schema, {"properties", "required", "additionalProperties"});
}

/// Flattens `root` and closes every object, after `restrict_subschema` has restricted it. Returns false if that is not
/// possible.
bool close_objects(json::object& root, const SchemaVisitor& restrict_subschema) {
  const auto parts = get_root_parts(root);
  if (std::ranges::any_of(parts, [](const json::object* part) { return has_undeclared_members(*part); })) return false;
  flatten_root(root);
  // The root always gets `properties`. If it has none, closing it would allow only `{}`.
  bool is_possible = !root["properties"].get_object().empty() || root.contains("additionalProperties");
  adapt_subschemas(root, [&](json::object& schema) {
    is_possible = is_possible && !has_undeclared_members(schema) && !is_intersection(schema);
    replace_false_subschemas(schema);
    restrict_subschema(schema);
    is_possible = is_possible && close_object(schema);
  });
  return is_possible;
}

bool is_openai_string(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char character) { return character < ' ' || character == '"'; });
}

bool is_openai_literal(const json::value& literal) {
  return literal.is_primitive() && is_openai_string(JsonView(literal).text());
}

bool is_anthropic_literal(const json::value& literal) { return literal.is_primitive(); }

void require_all_properties(json::object& schema) {
  if (!schema.contains("properties")) return;
  std::unordered_set<std::string_view> required_names;
  for (const JsonView name : get_keyword(schema, "required").items()) required_names.insert(name.text());
  json::array all_names;
  for (auto& property : schema["properties"].get_object()) {
    all_names.emplace_back(property.key());
    if (!required_names.contains(property.key())) {
      property.value() = detail::nullable_schema(std::move(property.value().as_object()));
    }
  }
  schema["required"] = std::move(all_names);
}

/// Checks OpenAI's limits on a strict schema. Lengths are in bytes, which is never less than OpenAI's characters.
class OpenAILimitChecker {
 public:
  bool check_schema(json::object& schema, int object_depth = 0) {
    if (schema.contains("properties")) ++object_depth;
    bool fits = object_depth <= max_object_depth && check_names(schema) && check_enum(schema);
    for_each_subschema(schema, [&](std::string_view keyword, json::value& subschema) {
      if (fits && subschema.is_object())
        fits = check_schema(subschema.get_object(), keyword == "$defs" ? 0 : object_depth);
    });
    return fits && string_length_ <= max_string_length;
  }

 private:
  static constexpr int max_object_depth = 10;
  static constexpr std::size_t max_property_count = 5000;
  static constexpr std::size_t max_literal_count = 1000;
  static constexpr std::size_t max_string_length = 120'000;
  static constexpr std::size_t max_small_enum_size = 250;
  static constexpr std::size_t max_large_enum_length = 15'000;

  bool check_names(const json::object& schema) {
    for (const std::string_view keyword : {"properties", "$defs"}) {
      if (!schema.contains(keyword)) continue;
      for (const auto& member : schema.at(keyword).get_object()) {
        if (!is_openai_string(member.key())) return false;
        if (keyword == "properties") ++property_count_;
        string_length_ += member.key().size();
      }
    }
    return property_count_ <= max_property_count;
  }

  bool check_enum(const json::object& schema) {
    const auto literals = get_keyword(schema, "enum").items();
    std::size_t length = 0;
    for (const JsonView literal : literals) length += literal.text().size();
    string_length_ += length;
    literal_count_ += literals.size();
    return literal_count_ <= max_literal_count &&
           (literals.size() <= max_small_enum_size || length <= max_large_enum_length);
  }

  std::size_t property_count_ = 0;
  std::size_t literal_count_ = 0;
  std::size_t string_length_ = 0;
};

void count_parameters(json::object& schema, AnthropicStrictSchema& counts) {
  counts.optional_property_count -= std::ssize(get_keyword(schema, "required").items());
  for_each_subschema(schema, [&](std::string_view keyword, json::value& subschema) {
    if (keyword == "$defs" || !subschema.is_object()) return;
    if (keyword == "properties") {
      ++counts.optional_property_count;
      if (JsonView(subschema)["anyOf"] || !JsonView(subschema)["type"].items().empty()) ++counts.union_count;
    }
    count_parameters(subschema.get_object(), counts);
  });
}

}  // namespace

std::optional<json::object> make_openai_strict_schema(json::object root) {
  const auto restrict_subschema = [](json::object& schema) {
    restrict_keywords(schema, {"minItems", "maxItems"}, is_openai_literal);
  };
  if (!close_objects(root, restrict_subschema)) return std::nullopt;
  visit_schemas(root, require_all_properties);
  if (!OpenAILimitChecker().check_schema(root)) return std::nullopt;
  return root;
}

std::optional<AnthropicStrictSchema> make_anthropic_strict_schema(json::object root) {
  // Anthropic rejects recursion, and expands other references into a grammar whose size limit is not published.
  bool has_reference = false;
  const auto restrict_subschema = [&](json::object& schema) {
    restrict_keywords(schema, {}, is_anthropic_literal);
    has_reference = has_reference || schema.contains("$ref");
  };
  // An answer with invalid keys goes through the output tool, whose keys are renamed and mapped back.
  if (!close_objects(root, restrict_subschema) || has_reference || has_invalid_keys(root)) return std::nullopt;
  AnthropicStrictSchema strict{std::move(root)};
  count_parameters(strict.schema, strict);
  return strict;
}

}  // namespace libagent::detail::schema_conversion
