#include "schema/normalize.hpp"

#include "schema/definition_table.hpp"

#include <libagent/core/json.hpp>

#include <algorithm>

namespace libagent::detail::schema_conversion {
namespace {

/// Returns true if `value` has the type that the meta-schema requires of the annotation `keyword`.
bool is_valid_annotation(std::string_view keyword, const json::value& value) {
  if (is_among(keyword, {"title", "description", "format", "$comment", "contentEncoding", "contentMediaType"})) {
    return value.is_string();
  }
  if (is_among(keyword, {"deprecated", "readOnly", "writeOnly"})) return value.is_bool();
  if (keyword == "examples") return value.is_array();
  return keyword != "contentSchema";  // The validator does not check it, so it may be malformed.
}

json::array get_unique_names(const json::array& names) {
  json::array unique_names;
  std::unordered_set<std::string_view> seen;
  for (const json::value& name : names) {
    if (seen.insert(name.get_string()).second) unique_names.push_back(name);
  }
  return unique_names;
}

void add_null_type(json::object& schema) {
  json::value* type = schema.if_contains("type");
  if (type == nullptr || allows_type(schema, "null")) return;
  if (type->is_string()) *type = json::array(1, *type);
  type->get_array().emplace_back("null");
}

json::object& get_or_add_object(json::object& schema, std::string_view keyword) {
  return schema.emplace(keyword, json::object()).first->value().get_object();
}

json::array& get_or_add_array(json::object& schema, std::string_view keyword) {
  return schema.emplace(keyword, json::array()).first->value().get_array();
}

/// Appends `subschema` to `allOf`, for a constraint whose own keyword is already in use.
void add_conjunct(json::object& schema, std::string_view keyword, json::value subschema) {
  get_or_add_array(schema, "allOf").emplace_back(json::object()).get_object()[keyword] = std::move(subschema);
}

class Normalizer {
 public:
  explicit Normalizer(const schema_detail::Program& program) : root_(&program.nodes.front()), table_(program) {}

  json::object normalize() && {
    json::value converted = convert_node(*root_);
    json::object root = converted.is_object() ? std::move(converted.get_object()) : json::object();
    if (converted == false) root["not"].emplace_object();
    is_in_definition_ = true;
    json::object definitions = table_.build_definitions([this](const Node& target) { return convert_node(target); });
    if (definitions.empty()) {
      root.stable_erase("$defs");
    } else {
      root["$defs"] = std::move(definitions);
    }
    return root;
  }

 private:
  json::value convert_node(const Node& node) {
    if (!node.source->is_object()) return *node.source;
    json::object schema;
    json::object described;
    for (const auto& [keyword, value] : node.source->get_object()) {
      if (value.is_null() && !is_among(keyword, {"const", "default"})) continue;
      if (is_among(keyword, {"$defs", "definitions"})) {
        if (&node == root_) schema["$defs"] = nullptr;  // Reserves its position among the keywords.
      } else if (schema_detail::find_keyword(keyword) == nullptr) {
        convert_annotation(keyword, value, schema, described);
      } else if (is_enforced(node, keyword)) {
        convert_keyword(node, keyword, value, schema);
      } else if (keyword != "type") {
        described[keyword] = value;
      }
    }
    if (node.object) convert_property_flags(node, schema);
    if (!described.empty()) append_description(schema, json_text(described));
    return schema;
  }

  void convert_annotation(std::string_view keyword, const json::value& value, json::object& schema,
                          json::object& described) const {
    if (is_among(keyword, {"$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary",
                           "nullable"})) {
      return;
    }
    if (!is_valid_annotation(keyword, value)) {
      described[keyword] = value;
    } else if (is_among(keyword, {"default", "examples"}) || !has_reference_or_target(value)) {
      schema[keyword] = value;
    }
  }

  /// Detects containers of definitions such as OpenAPI's `components`, whose references are not rewritten in place.
  bool has_reference_or_target(const json::value& value) const {
    if (table_.find_node(value) != nullptr || JsonView(value)["$ref"]) return true;
    if (const auto* members = value.if_object()) {
      return std::ranges::any_of(*members, [&](const auto& member) { return has_reference_or_target(member.value()); });
    }
    return std::ranges::any_of(JsonView(value).items(),
                               [&](const auto& item) { return has_reference_or_target(item); });
  }

  void convert_keyword(const Node& node, std::string_view keyword, const json::value& value, json::object& schema) {
    if (keyword == "$ref") {
      schema[keyword] = table_.add_reference(*table_.find_target(node, keyword));
    } else if (keyword == "$dynamicRef") {
      add_conjunct(schema, "$ref", json::string(table_.add_reference(*table_.find_target(node, keyword))));
    } else if (is_among(keyword, {"dependencies", "dependentRequired", "dependentSchemas"})) {
      for (const auto& [trigger, dependency] : value.get_object()) convert_dependency(trigger, dependency, schema);
    } else if (schema_detail::find_keyword(keyword)->holds != schema_detail::Holds::nothing) {
      convert_applicator(node, keyword, value, schema);
    } else {
      convert_assertion(node, keyword, value, schema);
    }
  }

  static void convert_assertion(const Node& node, std::string_view keyword, const json::value& value,
                                json::object& schema) {
    const JsonView source(*node.source);
    if (is_among(keyword, {"required", "exclusiveMinimum", "exclusiveMaximum"}) && value.is_bool()) return;
    if (keyword == "minimum" && source["exclusiveMinimum"].is_true()) {
      schema["exclusiveMinimum"] = value;
    } else if (keyword == "maximum" && source["exclusiveMaximum"].is_true()) {
      schema["exclusiveMaximum"] = value;
    } else if (keyword == "type" && value.is_array() && value.get_array().empty()) {
      add_conjunct(schema, "not", json::object());
    } else if (is_among(keyword, {"type", "required"}) && value.is_array()) {
      schema[keyword] = get_unique_names(value.get_array());
    } else {
      schema[keyword] = value;
    }
  }

  void convert_applicator(const Node& node, std::string_view keyword, const json::value& value, json::object& schema) {
    if (schema_detail::find_keyword(keyword)->holds == schema_detail::Holds::named_schemas) {
      json::object& subschemas = get_or_add_object(schema, keyword);
      for (const auto& [name, subschema] : value.get_object()) subschemas[name] = convert_subschema(subschema);
    } else if (keyword == "additionalItems") {
      const JsonView items = JsonView(*node.source)["items"];
      if (items && (*items).is_array()) schema["items"] = convert_subschema(value);
    } else if (value.is_array()) {
      // An empty list leaves the keyword out, as the meta-schema requires.
      for (const json::value& subschema : value.get_array()) {
        get_or_add_array(schema, keyword == "items" ? "prefixItems" : keyword).push_back(convert_subschema(subschema));
      }
    } else {
      schema[keyword] = convert_subschema(value);
    }
  }

  void convert_dependency(std::string_view trigger, const json::value& dependency, json::object& schema) {
    const std::string_view keyword = dependency.is_array() ? "dependentRequired" : "dependentSchemas";
    json::object entry;
    entry[trigger] =
        dependency.is_array() ? json::value(get_unique_names(dependency.get_array())) : convert_subschema(dependency);
    if (json::object& dependencies = get_or_add_object(schema, keyword); dependencies.contains(trigger)) {
      add_conjunct(schema, keyword, std::move(entry));
    } else {
      dependencies[trigger] = std::move(entry[trigger]);
    }
  }

  /// Converts `required: true` and `nullable: true` in the properties of `node`.
  static void convert_property_flags(const Node& node, json::object& schema) {
    std::unordered_set<std::string_view> listed_names;
    for (const JsonView name : JsonView(*node.source)["required"].items()) listed_names.insert(name.text());
    for (const schema_detail::Property& property : node.object->properties) {
      if (property.schema == nullptr) continue;
      if (property.required) {
        if (!listed_names.contains(property.name)) get_or_add_array(schema, "required").emplace_back(property.name);
      } else if (JsonView(*property.schema->source)["nullable"].is_true()) {
        // The validator ignores `nullable`, and so tolerates the null only where `Schema::conform` can remove it.
        add_null_type(schema.at("properties").at(property.name).get_object());
      }
    }
  }

  json::value convert_subschema(const json::value& source) {
    const Node& node = *table_.find_node(source);
    // Copying a target that is nested in another definition would make the size quadratic in the depth.
    if (is_in_definition_ && table_.is_target(node)) return json::object{{"$ref", table_.add_reference(node)}};
    return convert_node(node);
  }

  const Node* root_;
  DefinitionTable table_;
  bool is_in_definition_ = false;
};

}  // namespace

json::object normalize_schema(const schema_detail::Program& program) { return Normalizer(program).normalize(); }

}  // namespace libagent::detail::schema_conversion
