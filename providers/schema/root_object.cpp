#include "schema/root_object.hpp"

#include <libagent/core/json.hpp>

#include <set>
#include <unordered_set>

namespace libagent::detail::schema_conversion {
namespace {

/// Returns the properties of the root's parts. A property with several definitions, such as a union's tag, accepts any.
json::object collect_part_properties(const json::object& root) {
  json::object properties;
  std::set<std::pair<std::string_view, std::string>> seen;
  for (const json::object* part : get_root_parts(root)) {
    if (!part->contains("properties")) continue;
    for (const auto& [name, schema] : part->at("properties").get_object()) {
      if (!seen.emplace(name, json_text(schema)).second) continue;
      properties.emplace(name, json::array()).first->value().get_array().push_back(schema);
    }
  }
  for (auto& property : properties) {
    json::array schemas = std::move(property.value().get_array());
    if (schemas.size() == 1) {
      property.value() = std::move(schemas.front());
    } else {
      property.value().emplace_object()["anyOf"] = std::move(schemas);
    }
  }
  return properties;
}

/// Returns the names that the root requires, or a part that every value must match.
json::array collect_required_names(const json::object& root) {
  json::array names;
  std::unordered_set<std::string_view> seen;
  std::vector<const json::object*> parts = get_root_parts(root, {"allOf"});
  parts.insert(parts.begin(), &root);
  for (const json::object* part : parts) {
    for (const json::value& name : get_keyword(*part, "required").items()) {
      if (seen.insert(name.get_string()).second) names.push_back(name);
    }
  }
  return names;
}

}  // namespace

std::vector<const json::object*> get_root_parts(const json::object& root, Keywords keywords) {
  std::vector<const json::object*> parts{&root};
  std::unordered_set<const json::object*> seen{&root};
  const auto add_part = [&](JsonView part) {
    if (part.is_object() && seen.insert(&(*part).get_object()).second) parts.push_back(&(*part).get_object());
  };
  for (std::size_t next = 0; next < parts.size();) {
    const json::object& part = *parts[next++];
    if (const auto reference = get_keyword(part, "$ref").text(); reference.starts_with(definition_prefix)) {
      add_part(get_keyword(root, "$defs")[reference.substr(definition_prefix.size())]);
    }
    for (const std::string_view keyword : keywords) {
      for (const json::value& subschema : get_keyword(part, keyword).items()) add_part(subschema);
    }
  }
  parts.erase(parts.begin());
  return parts;
}

void detach_root_references(json::object& root) {
  std::string name = "root";
  for (std::size_t suffix = 1; get_keyword(root, "$defs")[name]; ++suffix) name = "root_" + std::to_string(suffix);
  bool is_referenced = false;
  visit_schemas(root, [&](json::object& schema) {
    if (get_keyword(schema, "$ref").text() != "#") return;
    schema["$ref"] = std::string(definition_prefix) + name;
    is_referenced = true;
  });
  if (!is_referenced) return;
  json::object copy = root;
  copy.stable_erase("$defs");
  root.emplace("$defs", json::object()).first->value().get_object()[name] = std::move(copy);
}

void flatten_root(json::object& root) {
  const Keywords rejected_keywords{"allOf", "anyOf", "oneOf", "not", "enum", "const", "$ref"};
  if (get_keyword(root, "type").text() != "object" || contains_any(root, rejected_keywords)) {
    detach_root_references(root);
  }
  json::object part_properties = collect_part_properties(root);
  json::array required_names = collect_required_names(root);
  root["type"] = "object";
  json::object& properties = root.emplace("properties", json::object()).first->value().get_object();
  for (auto& property : part_properties) properties.emplace(property.key(), std::move(property.value()));
  if (!required_names.empty()) root["required"] = std::move(required_names);
  describe_keywords(root, rejected_keywords);
}

}  // namespace libagent::detail::schema_conversion
