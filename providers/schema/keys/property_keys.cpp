#include "schema/keys/property_keys.hpp"

#include "codec/wire_names.hpp"
#include "schema/root_object.hpp"

#include <libagent/core/json.hpp>

#include <algorithm>
#include <unordered_map>

namespace libagent::detail::schema_conversion {
namespace {

constexpr std::size_t max_key_length = 64;

bool is_valid_key(std::string_view key) {
  return !key.empty() && key.size() <= max_key_length && std::ranges::all_of(key, is_safe_name_character);
}

/// Returns a map from each invalid key of `root` to its replacement. Keys whose safe forms collide all get a hash
/// suffix, so that a replacement does not depend on the order of the properties.
json::object choose_wire_keys(const json::object& root) {
  const json::object& properties = root.at("properties").get_object();
  std::unordered_map<std::string, int> use_counts;
  for (const auto& property : properties) ++use_counts[make_safe_name(property.key(), max_key_length)];
  for (const std::string& name : get_undeclared_required_names(root)) ++use_counts[name];
  json::object wire_keys;
  for (const auto& property : properties) {
    if (is_valid_key(property.key())) continue;
    std::string wire_key = make_safe_name(property.key(), max_key_length);
    if (use_counts[wire_key] > 1) {
      const std::string prefix = make_safe_name(property.key(), max_key_length - name_digest_length - 1) + '_';
      wire_key = prefix + make_name_digest(property.key());
      while (use_counts[wire_key]++ > 0) {
        const std::string digest = make_name_digest(wire_key.append(property.key()));
        wire_key.assign(prefix).append(digest);
      }
    }
    wire_keys[property.key()] = wire_key;
  }
  return wire_keys;
}

}  // namespace

bool has_invalid_keys(const json::object& root) {
  return !std::ranges::all_of(root.at("properties").get_object(), is_valid_key, &json::key_value_pair::key);
}

json::object rename_invalid_keys(json::object& root) {
  if (!has_invalid_keys(root)) return {};
  // Only top-level keys are mapped back, so nested values of a recursive schema must keep the original keys.
  detach_root_references(root);
  const json::object wire_keys = choose_wire_keys(root);
  json::object original_keys;
  json::object properties;
  for (auto& property : root["properties"].get_object()) {
    const std::string_view wire_key = get_keyword(wire_keys, property.key()).text();
    json::value& schema = properties[wire_key.empty() ? std::string_view(property.key()) : wire_key];
    schema = std::move(property.value());
    if (wire_key.empty()) continue;
    original_keys[wire_key] = property.key();
    if (schema == true) schema.emplace_object();
    if (schema.is_object())
      append_description(schema.get_object(), "Stands for " + json_text(json::string(property.key())) + '.');
  }
  root["properties"] = std::move(properties);
  if (auto* required = root.if_contains("required")) {
    for (json::value& name : required->get_array()) {
      if (const auto* wire_key = wire_keys.if_contains(name.get_string())) name = *wire_key;
    }
  }
  // These keywords match or list the original keys.
  if (root.contains("patternProperties")) describe_additional_properties(root);
  describe_keywords(root, {"patternProperties", "propertyNames", "dependentRequired", "dependentSchemas", "if", "then",
                           "else", "default", "examples"});
  return original_keys;
}

}  // namespace libagent::detail::schema_conversion
