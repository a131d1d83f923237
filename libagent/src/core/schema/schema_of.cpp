#include <libagent/core/error.hpp>
#include <libagent/core/schema.hpp>
#include <libagent/core/schema_of.hpp>

#include <algorithm>

namespace libagent::detail {

namespace json = boost::json;

namespace {

[[noreturn]] void refuse_argument(std::string_view name, const std::string& problem) {
  throw Error(ErrorCode::invalid_config, "the argument '" + std::string(name) + "' " + problem);
}

// Compile-time checks catch a constraint on the wrong type, except where reflection matches args by name.
std::string keyword_for(const json::object& schema, const ArgInfo& info, std::string_view keyword) {
  const auto is = [&](std::string_view type) {
    return schema.contains("type") && schema.at("type") == json::string(type);
  };
  if (keyword.ends_with("Length") && is("array")) return std::string(keyword.substr(0, 3)) + "Items";
  if (keyword.ends_with("Length") && is("object")) return std::string(keyword.substr(0, 3)) + "Properties";
  const bool suits = keyword.ends_with("imum") ? is("integer") || is("number") : keyword == "enum" || is("string");
  if (!suits) refuse_argument(info.name, "cannot have the constraint " + std::string(keyword));
  return std::string(keyword);
}

bool accepts(const json::object& schema, const json::value& value) { return Schema(schema).validate(value).empty(); }

// Whether a bound of the author's lies outside the range that the C++ type has already put in `schema`.
bool widens(const json::object& schema, std::string_view keyword, const json::value& bound) {
  const auto* own = schema.if_contains(keyword);
  return own != nullptr && bound.is_number() && !accepts(type_schema("number", keyword, *own), bound);
}

void check_bounds(const json::object& schema, const ArgInfo& info) {
  for (const std::string measure : {"imum", "Length", "Items", "Properties"}) {
    const auto* least = schema.if_contains("min" + measure);
    const auto* most = schema.if_contains("max" + measure);
    if (least != nullptr && most != nullptr && !accepts(type_schema("number", "minimum", *least), *most)) {
      refuse_argument(info.name, "has bounds that no value can meet");
    }
  }
}

void constrain(json::object& schema, const ArgInfo& info) {
  if (info.constraints.empty()) return;
  if (const auto* allowed = info.constraints.if_contains("enum")) {
    if (allowed->as_array().empty()) refuse_argument(info.name, "allows no value");
    for (const auto& value : allowed->as_array()) {
      if (!accepts(schema, value)) refuse_argument(info.name, "allows a value that its type cannot hold");
    }
  }
  for (const auto& constraint : info.constraints) {
    const std::string keyword = keyword_for(schema, info, constraint.key());
    if (!widens(schema, keyword, constraint.value())) schema[keyword] = constraint.value();
  }
  check_bounds(schema, info);
  if (info.constraints.contains("pattern")) {
    const Schema compiled(schema);
    if (!compiled.warnings().empty()) refuse_argument(info.name, "has a bad pattern: " + compiled.warnings().front());
  }
}

// A default is applied only if it fits as written, so it is rewritten: a struct's empty optionals are left out.
void conform_defaults(json::object& schema, const json::object& definitions) {
  for (const auto* keyword : {"items", "additionalProperties"}) {
    auto* inner = schema.if_contains(keyword);
    if (inner != nullptr && inner->is_object()) conform_defaults(inner->get_object(), definitions);
  }
  if (auto* choices = schema.if_contains("anyOf")) conform_defaults(choices->as_array()[0].as_object(), definitions);
  if (!schema.contains("properties")) return;
  for (auto& property : schema["properties"].as_object()) {
    json::object& own = property.value().as_object();
    conform_defaults(own, definitions);
    if (!own.contains("default")) continue;
    json::object alone = own;
    alone["$defs"] = definitions;
    const auto violations = Schema(std::move(alone)).conform(own["default"]);
    if (!violations.empty()) refuse_argument(property.key(), "has a bad default: " + to_string(violations));
  }
}

std::string definition_name(const std::vector<std::type_index>& recursive, std::type_index type) {
  return "type" + std::to_string(std::ranges::find(recursive, type) - recursive.begin() + 1);
}

}  // namespace

void ObjectSchema::add(const ArgInfo& info, json::object schema, bool optional) {
  if (info.name.empty()) refuse_argument(info.name, "needs a name");
  if (properties_.contains(info.name)) refuse_argument(info.name, "is named twice");
  constrain(schema, info);
  if (!info.doc.empty()) schema["description"] = info.doc;
  const bool has_default = info.value && !(optional && info.value->is_null());
  if (has_default) schema["default"] = *info.value;
  if (!has_default && !optional && !info.hidden_default) required_.emplace_back(info.name);
  properties_[info.name] = std::move(schema);
}

json::object ObjectSchema::finish() && {
  auto schema = type_schema("object", "properties", std::move(properties_));
  if (!required_.empty()) schema["required"] = std::move(required_);
  // Otherwise a misspelt optional argument would silently get its default.
  schema["additionalProperties"] = false;
  return schema;
}

std::optional<json::object> Definitions::enter(std::type_index type) {
  if (std::ranges::count(open_, type) == 0) {
    open_.push_back(type);
    return std::nullopt;
  }
  if (std::ranges::count(recursive_, type) == 0) recursive_.push_back(type);
  json::object reference;
  reference["$ref"] = "#/$defs/" + definition_name(recursive_, type);
  return reference;
}

json::object Definitions::leave(json::object schema) {
  if (std::ranges::count(recursive_, open_.back()) > 0)
    definitions_[definition_name(recursive_, open_.back())] = schema;
  open_.pop_back();
  return schema;
}

json::object Definitions::finish(json::object root) && {
  const json::object as_written = definitions_;
  for (auto& definition : definitions_) conform_defaults(definition.value().as_object(), as_written);
  conform_defaults(root, definitions_);
  if (!definitions_.empty()) root["$defs"] = std::move(definitions_);
  return root;
}

json::object type_schema(std::string_view type) {
  json::object schema;
  schema["type"] = type;
  return schema;
}

json::object type_schema(std::string_view type, std::string_view keyword, json::value value) {
  auto schema = type_schema(type);
  schema[keyword] = std::move(value);
  return schema;
}

json::object range_schema(std::string_view type, json::value least, json::value most) {
  auto schema = type_schema(type, "minimum", std::move(least));
  schema["maximum"] = std::move(most);
  return schema;
}

json::object nullable_schema(json::object schema) {
  json::array choices;
  choices.emplace_back(std::move(schema));
  choices.emplace_back(type_schema("null"));
  json::object nullable;
  nullable["anyOf"] = std::move(choices);
  return nullable;
}

ArgInfo field_info(const std::vector<ArgInfo>& documented, std::string_view name) {
  if (std::ranges::count(documented, "", &ArgInfo::name) > 0) {
    throw Error(ErrorCode::invalid_config, "describe_fields names a member that BOOST_DESCRIBE_STRUCT does not list");
  }
  const auto found = std::ranges::find(documented, name, &ArgInfo::name);
  return found != documented.end() ? *found : ArgInfo{std::string(name)};
}

}  // namespace libagent::detail
