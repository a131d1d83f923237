#include "schema/wire_schema.hpp"

#include "codec/wire_names.hpp"
#include "schema/common_rules.hpp"
#include "schema/keys/argument_keys.hpp"
#include "schema/keys/property_keys.hpp"
#include "schema/keyword_subset.hpp"
#include "schema/normalize.hpp"
#include "schema/patterns.hpp"
#include "schema/required_cycles.hpp"
#include "schema/root_object.hpp"
#include "schema/strict.hpp"
#include "support/schema/node.hpp"
#include "support/schema/schema_access.hpp"

#include <algorithm>

namespace libagent::detail {
namespace schema_conversion {
namespace {

// The memo key of a non-strict schema is its dialect.
constexpr std::size_t openai_strict_memo_key = 100;
constexpr std::size_t anthropic_strict_memo_key = 101;

struct ConvertedSchema {
  json::object schema;
  json::object original_keys{};  // Maps each renamed top-level key to its original.
};

bool is_gemini_literal(const json::value& literal) { return literal.is_number() || !JsonView(literal).text().empty(); }

void adapt_for_openai(json::object& schema) {
  replace_false_subschemas(schema);
  // Azure rejects an object without `properties`. With them, llama.cpp allows no other member unless told to.
  if (allows_type(schema, "object") && schema.emplace("properties", json::object()).second) {
    schema.emplace("additionalProperties", true);
  }
}

void adapt_for_gemini(json::object& schema) {
  replace_false_subschemas(schema);
  restrict_keywords(schema, {"format", "prefixItems", "minItems", "maxItems", "minimum", "maximum"}, is_gemini_literal);
  // Gemini rejects a name in `required` that is not in `properties`.
  for (const std::string& name : get_undeclared_required_names(schema)) {
    schema.emplace("properties", json::object()).first->value().get_object()[name].emplace_object();
  }
}

ConvertedSchema convert_schema(const schema_detail::Program& program, WireSchemaDialect dialect) {
  ConvertedSchema converted{normalize_schema(program)};
  json::object& root = converted.schema;
  flatten_root(root);
  switch (dialect) {
    case WireSchemaDialect::openai:
      describe_unsupported_patterns(root, program);
      adapt_subschemas(root, adapt_for_openai);
      break;
    case WireSchemaDialect::anthropic:
      converted.original_keys = rename_invalid_keys(root);
      adapt_subschemas(root, [](json::object& /*schema*/) {});
      break;
    case WireSchemaDialect::gemini:
      adapt_subschemas(root, adapt_for_gemini);
      break_required_cycles(root);
      break;
  }
  return converted;
}

const ConvertedSchema& get_converted_schema(const Schema& schema, WireSchemaDialect dialect) {
  return SchemaAccess::get_memo(schema).get(static_cast<std::size_t>(dialect),
                                            [&] { return convert_schema(SchemaAccess::get_program(schema), dialect); });
}

template <class Convert>
const auto& get_strict_schema(const Schema& schema, std::size_t memo_key, Convert convert) {
  return SchemaAccess::get_memo(schema).get(
      memo_key, [&] { return convert(normalize_schema(SchemaAccess::get_program(schema))); });
}

}  // namespace
}  // namespace schema_conversion

const boost::json::object& get_wire_schema(const ToolSpec& spec, WireSchemaDialect dialect) {
  return schema_conversion::get_converted_schema(spec.schema, dialect).schema;
}

void restore_argument_keys(Reply& reply, const ToolSpecs& tools, WireSchemaDialect dialect) {
  if (dialect != WireSchemaDialect::anthropic) return;
  for (auto& part : reply.parts) {
    auto* call = std::get_if<ToolCall>(&part);
    if (call == nullptr) continue;
    const auto tool = std::ranges::find(tools.all(), call->name, &ToolSpec::name);
    if (tool == tools.all().end()) continue;
    const auto& original_keys = schema_conversion::get_converted_schema(tool->schema, dialect).original_keys;
    call->wire_keys = rename_argument_keys(call->arguments, original_keys);
  }
}

const boost::json::object* get_anthropic_strict_schema(const ToolSpec& spec, int max_optional_properties,
                                                       int max_unions) {
  namespace conversion = schema_conversion;
  const auto& strict = conversion::get_strict_schema(spec.schema, conversion::anthropic_strict_memo_key,
                                                     conversion::make_anthropic_strict_schema);
  const bool fits =
      strict && strict->optional_property_count <= max_optional_properties && strict->union_count <= max_unions;
  return fits ? &strict->schema : nullptr;
}

boost::json::object make_openai_output_format(const ToolSpec& spec) {
  namespace conversion = schema_conversion;
  const auto& strict = conversion::get_strict_schema(spec.schema, conversion::openai_strict_memo_key,
                                                     conversion::make_openai_strict_schema);
  boost::json::object format{{"name", wire_tool_name(spec.name)}, {"strict", strict.has_value()}};
  if (!spec.description.empty()) format["description"] = spec.description;
  format["schema"] = strict ? *strict : get_wire_schema(spec, WireSchemaDialect::openai);
  return format;
}

}  // namespace libagent::detail
