#include "schema/patterns.hpp"

#include "support/schema/node.hpp"

#include <libagent/core/json.hpp>

#include <re2/re2.h>

#include <algorithm>
#include <unordered_set>

namespace libagent::detail::schema_conversion {
namespace {

using PatternSet = std::unordered_set<std::string_view>;

/// OpenAI compiles patterns with Python's `re` and also rejects lookarounds, and compatible servers use other engines.
/// This is the syntax that they have in common with ECMA-262.
bool has_portable_syntax(std::string_view pattern) {
  static const re2::RE2 grammar([] {
    const std::string escaped = R"(\\(?:[^0-9A-Za-z]|[fnrtv]|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}))";
    const std::string shorthand = R"(\\[dDsSwW])";
    const std::string member = R"((?:[^\\\]-]|)" + escaped + ")";
    // A shorthand cannot be an end of a range, as in `[\w-.]`.
    const std::string members =
        "(?:" + member + "(?:-" + member + ")?|" + shorthand + "|" + member + "-" + member + "-)";
    const std::string character_class = R"(\[\^?(?:-|-?)" + members + R"(+-?)\])";
    const std::string atom = R"((?:[^\\\[()^$|*+?]|\)|)" + escaped + "|" + shorthand + "|" + character_class + ")";
    // No quantifier may follow an anchor or the start of a group, which also excludes every `(?` but `(?:`.
    return "(?:" + atom + R"([*+?]?\??|[$^|(]|\\[bB]|\(\?:)*)";
  }());
  // `[^]` is any character in ECMA-262, but the grammar reads it as a class with the member `^`.
  return pattern.find("[^]") == std::string_view::npos &&
         re2::RE2::FullMatch({pattern.data(), pattern.size()}, grammar);
}

/// Returns true if `subschema` has a pattern of `unsupported`, or a `$ref` that may lead to one.
bool may_use_pattern(json::value& subschema, const PatternSet& unsupported) {
  bool found = false;
  if (!subschema.is_object()) return found;
  visit_schemas(subschema.get_object(), [&](const json::object& schema) {
    const JsonView pattern = get_keyword(schema, "pattern");
    found = found || contains_any(schema, {"$ref", "patternProperties"}) ||
            (pattern && unsupported.contains(pattern.text()));
  });
  return found;
}

/// Removing a pattern makes a subschema match more values, which makes `not`, `if` and `oneOf` reject valid ones.
void describe_negations(json::object& schema, const PatternSet& unsupported) {
  bool affects_not = false;
  bool affects_if = false;
  bool affects_one_of = false;
  for_each_subschema(schema, [&](std::string_view keyword, json::value& subschema) {
    if (!is_among(keyword, {"not", "if", "oneOf"}) || !may_use_pattern(subschema, unsupported)) return;
    affects_not = affects_not || keyword == "not";
    affects_if = affects_if || keyword == "if";
    affects_one_of = affects_one_of || keyword == "oneOf";
  });
  if (affects_not) describe_keywords(schema, {"not"});
  if (affects_if) describe_keywords(schema, {"if", "then", "else", "unevaluatedProperties", "unevaluatedItems"});
  if (affects_one_of) {
    rename_keyword(schema, "oneOf", "anyOf");
    describe_keywords(schema, {"oneOf"});
  }
}

void describe_pattern_properties(json::object& schema, const PatternSet& unsupported) {
  auto* subschemas = schema.if_contains("patternProperties");
  if (subschemas == nullptr) return;
  json::object kept;
  json::object described;
  for (auto& member : subschemas->get_object()) {
    (unsupported.contains(member.key()) ? described : kept)[member.key()] = std::move(member.value());
  }
  *subschemas = std::move(kept);
  if (described.empty()) return;
  if (subschemas->get_object().empty()) schema.stable_erase("patternProperties");
  append_description(schema, json_text(json::object{{"patternProperties", std::move(described)}}));
  describe_additional_properties(schema);
}

}  // namespace

void describe_unsupported_patterns(json::object& root, const schema_detail::Program& program) {
  PatternSet unsupported;
  for (const auto& [source, pattern] : program.patterns) {
    if (!pattern.enforced() || !has_portable_syntax(source)) unsupported.insert(source);
  }
  if (unsupported.empty()) return;
  visit_schemas(root, [&](json::object& schema) {
    describe_negations(schema, unsupported);
    describe_pattern_properties(schema, unsupported);
    const JsonView pattern = get_keyword(schema, "pattern");
    if (pattern && unsupported.contains(pattern.text())) describe_keywords(schema, {"pattern"});
  });
}

}  // namespace libagent::detail::schema_conversion
