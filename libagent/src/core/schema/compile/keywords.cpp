#include "core/schema/compile/compiler.hpp"
#include "core/schema/compile/uri.hpp"
#include "support/json/json_view.hpp"
#include "support/schema/wording.hpp"

#include <array>
#include <cmath>
#include <string>

namespace libagent::schema_detail {
namespace {

constexpr auto type_names = std::to_array<std::pair<std::string_view, Types>>({
    {"null", types::null},
    {"boolean", types::boolean},
    {"integer", types::integer},
    {"number", types::number},
    {"string", types::string},
    {"array", types::array},
    {"object", types::object},
});

/// Reads the keywords of one subschema that is an object.
class KeywordReader {
 public:
  KeywordReader(Compiler& compiler, const json::value& schema)
      : compiler_(compiler), schema_(schema), dialect_(compiler.resolver().resource_of(schema).dialect) {
    for (const auto& member : schema.get_object()) {
      if (applies(member.key(), member.value())) keywords_.emplace(member.key(), &member.value());
    }
  }

  void read(Node& node) {
    node.default_value = schema_.get_object().if_contains("default");
    if (const auto* type = find("type")) node.allowed = types_in(*type);
    if (const auto* only = find("const")) node.choices.emplace_back(std::span(only, 1), compiler_.budget());
    if (find("enum") != nullptr) node.choices.emplace_back(items_in(find("enum")), compiler_.budget());
    node.number = if_used(&KeywordReader::number_rules);
    node.string = if_used(&KeywordReader::string_rules);
    node.array = if_used(&KeywordReader::array_rules);
    node.object = if_used(&KeywordReader::object_rules);
    node.logic = if_used(&KeywordReader::logic_rules);
  }

 private:
  bool applies(std::string_view name, const json::value& value) {
    const Keyword* keyword = find_keyword(name);
    // Servers written in Go send null for an empty list or map.
    if (keyword == nullptr || !dialect_.uses(keyword->vocabulary) || (value.is_null() && name != "const")) return false;
    if (keyword->since > dialect_.draft) {
      compiler_.warn(value, "not enforced, because the schema's draft does not have this keyword");
      return false;
    }
    if (keyword->vocabulary != Vocabulary::core && dialect_.ref_hides_siblings() &&
        schema_.get_object().contains("$ref")) {
      compiler_.warn(value, "not enforced, because up to draft 7 a $ref hides the keywords beside it");
      return false;
    }
    return true;
  }

  const json::value* find(std::string_view name) {
    const auto found = keywords_.find(name);
    if (found == keywords_.end()) return nullptr;
    used_ = true;
    return found->second;
  }

  template <class Rules>
  std::unique_ptr<Rules> if_used(Rules (KeywordReader::*read_rules)()) {
    used_ = false;
    Rules rules = (this->*read_rules)();
    return used_ ? std::make_unique<Rules>(std::move(rules)) : nullptr;
  }

  void expect(bool met, std::string_view expected, const json::value& value) const {
    if (!met) compiler_.resolver().refuse(value, mismatch(expected, value));
  }

  std::string_view text_in(const json::value& value) const {
    expect(value.is_string(), "a string", value);
    return value.get_string();
  }

  std::span<const json::value> items_in(const json::value* value) const {
    if (value == nullptr) return {};
    expect(value->is_array(), "an array", *value);
    return {value->get_array().data(), value->get_array().size()};
  }

  std::span<const json::key_value_pair> members_in(const json::value* value) const {
    if (value == nullptr) return {};
    expect(value->is_object(), "an object", *value);
    return {value->get_object().begin(), value->get_object().size()};
  }

  Types types_in(const json::value& value) const {
    Types set = 0;
    for (const json::value& name : value.is_array() ? items_in(&value) : std::span(&value, 1)) {
      Types named = 0;
      for (const auto& [known, type] : type_names) named |= known == text_in(name) ? type : 0;
      expect(named != 0, "the name of a JSON type", name);
      set |= named;
    }
    return set;
  }

  std::size_t count(std::string_view keyword, std::size_t absent) {
    const json::value* value = find(keyword);
    if (value == nullptr) return absent;
    expect(type_of(*value) == types::integer && value->to_number<double>() >= 0, "an integer of at least 0", *value);
    const bool huge = std::is_gteq(compare_numbers(*value, json::value(CountRange::unbounded)));
    return huge ? CountRange::unbounded : value->to_number<std::size_t>();
  }

  CountRange range(std::string_view min, std::string_view max, std::size_t least = 0) {
    return {.min = count(min, least), .max = count(max, CountRange::unbounded)};
  }

  const Node* subschema(std::string_view keyword) {
    const json::value* value = find(keyword);
    return value == nullptr ? nullptr : compiler_.node_for(*value);
  }

  Nodes subschemas(std::string_view keyword) {
    Nodes nodes;
    for (const json::value& item : items_in(find(keyword))) nodes.push_back(compiler_.node_for(item));
    return nodes;
  }

  Nodes branches(std::string_view keyword) {
    Nodes nodes = subschemas(keyword);
    if (const auto* value = find(keyword)) expect(!nodes.empty(), "at least one subschema", *value);
    return nodes;
  }

  void read_bounds(NumberRules& rules, std::string_view inclusive, std::string_view exclusive, bool lower) {
    const auto add = [&](const json::value& limit, bool is_exclusive) {
      expect(limit.is_number(), "a number", limit);
      rules.bounds.push_back({.limit = &limit, .lower = lower, .exclusive = is_exclusive});
    };
    const json::value* strict = find(exclusive);
    const bool is_flag = strict != nullptr && strict->is_bool();  // As in draft 4 and OpenAPI 3.0.
    if (const auto* limit = find(inclusive)) add(*limit, is_flag && strict->get_bool());
    if (strict != nullptr && !is_flag) add(*strict, true);
  }

  NumberRules number_rules() {
    NumberRules rules;
    read_bounds(rules, "minimum", "exclusiveMinimum", true);
    read_bounds(rules, "maximum", "exclusiveMaximum", false);
    if (const auto* divisor = find("multipleOf")) {
      const double size = divisor->is_number() ? divisor->to_number<double>() : 0;
      expect(size > 0 && std::isfinite(size), "a number greater than 0", *divisor);
      rules.multiple_of = divisor;
    }
    return rules;
  }

  StringRules string_rules() {
    StringRules rules{.length = range("minLength", "maxLength")};
    if (const auto* pattern = find("pattern")) rules.pattern = compiler_.pattern_for(text_in(*pattern), *pattern);
    return rules;
  }

  ArrayRules array_rules() {
    ArrayRules rules;
    rules.size = range("minItems", "maxItems");
    // A list under `items` has no meaning in 2020-12, so the older meaning is safe in every draft.
    const json::value* items = find("items");
    const bool old_tuple = items != nullptr && items->is_array() && find("prefixItems") == nullptr;
    rules.prefix = subschemas(old_tuple ? "items" : "prefixItems");
    rules.rest = subschema(old_tuple ? "additionalItems" : "items");
    rules.contains = subschema("contains");
    rules.matches = range("minContains", "maxContains", 1);
    rules.contains_evaluates = dialect_.draft == Draft::v2020;
    if (const auto* unique = find("uniqueItems")) {
      expect(unique->is_bool(), "a boolean", *unique);
      rules.unique = unique->get_bool();
    }
    return rules;
  }

  Dependency dependency(const json::key_value_pair& member, bool lists_names) {
    if (!lists_names) return {.trigger = member.key(), .schema = compiler_.node_for(member.value())};
    Dependency result{.trigger = member.key()};
    for (const json::value& name : items_in(&member.value())) result.required.push_back(text_in(name));
    return result;
  }

  bool has_required_flag() const {
    const json::value* required = schema_.get_object().if_contains("required");
    return required != nullptr && required->is_bool();
  }

  ObjectRules object_rules() {
    ObjectRules rules;
    const auto property = [&](std::string_view name) -> Property& {
      const auto [position, added] = rules.positions.try_emplace(name, rules.properties.size());
      if (added) rules.properties.push_back({.name = name});
      return rules.properties[position->second];
    };
    rules.size = range("minProperties", "maxProperties");
    const auto require_property = [&](std::string_view name) {
      if (!std::exchange(property(name).required, true)) ++rules.required_count;
    };
    for (const auto& member : members_in(find("properties"))) {
      property(member.key()).schema = compiler_.node_for(member.value());
      if (JsonView(member.value())["required"].is_true()) require_property(member.key());
    }
    // A boolean `required`, as in draft 3, applies to the parent object. The root has no parent.
    if (!has_required_flag() || compiler_.is_root(schema_)) {
      for (const json::value& name : items_in(find("required"))) require_property(text_in(name));
    }
    for (const auto& member : members_in(find("patternProperties"))) {
      rules.patterns.emplace_back(compiler_.pattern_for(member.key(), member.value()),
                                  compiler_.node_for(member.value()));
    }
    rules.additional = subschema("additionalProperties");
    rules.names = subschema("propertyNames");
    for (const std::string_view keyword : {"dependencies", "dependentRequired", "dependentSchemas"}) {
      for (const auto& member : members_in(find(keyword))) {
        const bool lists_names = keyword == "dependencies" ? member.value().is_array() : keyword == "dependentRequired";
        rules.dependencies.push_back(dependency(member, lists_names));
      }
    }
    return rules;
  }

  void read_references(LogicRules& rules) {
    Resolver& resolver = compiler_.resolver();
    if (const auto* reference = find("$recursiveRef")) {
      resolver.refuse(*reference, "not supported; use $dynamicRef of draft 2020-12");
    }
    if (const auto* reference = find("$ref")) {
      rules.all_of.push_back(compiler_.node_for(resolver.resolve(text_in(*reference), schema_)));
    }
    if (const auto* reference = find("$dynamicRef")) {
      const json::value& target = resolver.resolve(text_in(*reference), schema_);
      const std::string_view name = fragment_of(text_in(*reference));
      if (resolver.resource_of(target).dynamic_anchors.contains(name)) {
        rules.dynamic_target = compiler_.node_for(target);
        rules.dynamic_name = name;
      } else {
        rules.all_of.push_back(compiler_.node_for(target));
      }
    }
  }

  LogicRules logic_rules() {
    LogicRules rules;
    read_references(rules);
    for (const Node* part : subschemas("allOf")) rules.all_of.push_back(part);
    rules.any_of = branches("anyOf");
    rules.one_of = branches("oneOf");
    rules.negated = subschema("not");
    rules.condition = subschema("if");
    rules.then = subschema("then");
    rules.otherwise = subschema("else");
    rules.unevaluated_items = subschema("unevaluatedItems");
    rules.unevaluated_properties = subschema("unevaluatedProperties");
    return rules;
  }

  Compiler& compiler_;
  const json::value& schema_;
  Dialect dialect_;
  std::map<std::string_view, const json::value*> keywords_;
  bool used_ = false;
};

}  // namespace

void read_keywords(Compiler& compiler, const json::value& schema, Node& node) {
  if (schema.is_object()) {
    KeywordReader(compiler, schema).read(node);
  } else if (schema.is_bool()) {
    node.allowed = schema.get_bool() ? types::any : 0;
  } else {
    compiler.resolver().refuse(schema, mismatch("a schema (an object or a boolean)", schema));
  }
}

}  // namespace libagent::schema_detail
