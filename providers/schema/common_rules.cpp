#include "schema/common_rules.hpp"

#include <cmath>

namespace libagent::detail::schema_conversion {
namespace {

void replace_boolean_subschemas(json::object& schema, bool boolean, const json::object& replacement) {
  for_each_subschema(schema, [&](std::string_view keyword, json::value& subschema) {
    if (subschema.is_bool() && subschema.get_bool() == boolean &&
        !is_among(keyword, {"additionalProperties", "unevaluatedProperties", "unevaluatedItems"})) {
      subschema = replacement;
    }
  });
}

// Such bounds come from a C++ type and tell a model nothing, and llama.cpp rejects a tool that has them.
void remove_64_bit_bounds(json::object& schema) {
  for (const char* keyword : {"minimum", "maximum"}) {
    const auto* bound = schema.if_contains(keyword);
    if (bound != nullptr && std::abs(bound->to_number<double>()) >= 0x1p63) schema.stable_erase(keyword);
  }
}

}  // namespace

void adapt_subschemas(json::object& root, const SchemaVisitor& adapt) {
  visit_schemas(root, [&](json::object& schema) {
    remove_64_bit_bounds(schema);
    adapt(schema);
    replace_boolean_subschemas(schema, true, json::object());
    if (allows_type(schema, "array")) schema.emplace("items", json::object());
  });
}

void replace_false_subschemas(json::object& schema) {
  if (const auto* items = schema.if_contains("items"); items != nullptr && *items == false) {
    const std::int64_t tuple_size = std::ssize(get_keyword(schema, "prefixItems").items());
    const std::int64_t max_items = std::min(tuple_size, get_keyword(schema, "maxItems").number().value_or(tuple_size));
    schema["items"].emplace_object();
    schema["maxItems"] = max_items;
  }
  static const json::object never_valid{{"not", json::object()}};
  replace_boolean_subschemas(schema, false, never_valid);
}

}  // namespace libagent::detail::schema_conversion
