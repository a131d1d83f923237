#include "schema/schema_tree.hpp"

#include "support/schema/dialect.hpp"

#include <libagent/core/json.hpp>

#include <algorithm>

namespace libagent::detail::schema_conversion {

bool is_among(std::string_view keyword, Keywords keywords) {
  return std::ranges::find(keywords, keyword) != keywords.end();
}

bool contains_any(const json::object& schema, Keywords keywords) {
  return std::ranges::any_of(keywords, [&](std::string_view keyword) { return schema.contains(keyword); });
}

JsonView get_keyword(const json::object& schema, std::string_view keyword) {
  const json::value* value = schema.if_contains(keyword);
  return value != nullptr ? JsonView(*value) : JsonView();
}

bool allows_type(const json::object& schema, std::string_view type) {
  const JsonView declared = get_keyword(schema, "type");
  return declared.text() == type ||
         std::ranges::any_of(declared.items(), [&](JsonView name) { return name.text() == type; });
}

std::vector<std::string> get_undeclared_required_names(const json::object& schema) {
  std::vector<std::string> names;
  const JsonView properties = get_keyword(schema, "properties");
  for (const JsonView name : get_keyword(schema, "required").items()) {
    if (!properties[name.text()]) names.emplace_back(name.text());
  }
  return names;
}

bool is_safe_name_character(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
         (character >= '0' && character <= '9') || character == '_' || character == '.' || character == '-';
}

std::string make_safe_name(std::string_view name, std::size_t max_length) {
  std::string safe_name(name.empty() ? "_" : name.substr(0, max_length));
  std::ranges::replace_if(safe_name, std::not_fn(is_safe_name_character), '_');
  return safe_name;
}

void for_each_subschema(json::object& schema,
                        const std::function<void(std::string_view keyword, json::value& subschema)>& visit) {
  for (auto& member : schema) {
    const auto* keyword = schema_detail::find_keyword(member.key());
    if (keyword == nullptr || keyword->holds == schema_detail::Holds::nothing) continue;
    if (keyword->holds == schema_detail::Holds::named_schemas) {
      for (auto& named : member.value().as_object()) visit(member.key(), named.value());
    } else if (auto* subschemas = member.value().if_array()) {
      for (auto& subschema : *subschemas) visit(member.key(), subschema);
    } else {
      visit(member.key(), member.value());
    }
  }
}

void visit_schemas(json::object& schema, const SchemaVisitor& visit) {
  visit(schema);
  for_each_subschema(schema, [&](std::string_view /*keyword*/, json::value& subschema) {
    if (subschema.is_object()) visit_schemas(subschema.get_object(), visit);
  });
}

void append_description(json::object& schema, std::string_view text) {
  json::string& description = schema.emplace("description", "").first->value().as_string();
  description.append(description.empty() ? "" : " ").append(text);
}

void describe_keywords(json::object& schema, const std::function<bool(std::string_view keyword)>& is_rejected) {
  json::object kept;
  json::object described;
  for (auto& member : schema) {
    if (member.key() == "$comment") continue;
    (is_rejected(member.key()) ? described : kept)[member.key()] = std::move(member.value());
  }
  if (!described.empty()) append_description(kept, json_text(described));
  schema = std::move(kept);
}

void describe_keywords(json::object& schema, Keywords keywords) {
  describe_keywords(schema, [&](std::string_view keyword) { return is_among(keyword, keywords); });
}

void describe_additional_properties(json::object& schema) {
  describe_keywords(schema, {"additionalProperties", "unevaluatedProperties"});
}

void rename_keyword(json::object& schema, std::string_view from, std::string_view to) {
  if (!schema.contains(from) || schema.contains(to)) return;
  json::value value = std::move(schema[from]);
  schema.erase(from);
  schema[to] = std::move(value);
}

}  // namespace libagent::detail::schema_conversion
