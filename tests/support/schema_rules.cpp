#include "support/schema_rules.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <stdexcept>

namespace libagent::testing {
namespace {

namespace json = boost::json;

struct SchemaRuleError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// `words` is separated by spaces.
bool is_listed_word(std::string_view word, std::string_view words) {
  return (" " + std::string(words) + " ").find(" " + std::string(word) + " ") != std::string::npos &&
         word.find(' ') == std::string_view::npos;
}

bool is_unique_string_array(const json::value& value) {
  std::set<std::string_view> seen;
  return value.is_array() && std::ranges::all_of(value.get_array(), [&](const json::value& item) {
           return item.is_string() && seen.insert(item.get_string()).second;
         });
}

bool has_schema_type(const json::object& schema, const char* type) {
  const json::value* declared = schema.if_contains("type");
  if (declared == nullptr) return false;
  return declared->is_array() ? std::ranges::count(declared->get_array(), json::value(type)) > 0 : *declared == type;
}

bool is_required_name(const json::object& schema, std::string_view name) {
  return schema.contains("required") && std::ranges::count(schema.at("required").as_array(), json::value(name)) > 0;
}

class SchemaRuleChecker {
 public:
  SchemaRuleChecker(const json::value& root, WireSchemaDialect dialect, bool strict)
      : root_(&root),
        dialect_(dialect),
        is_strict_(strict && dialect != WireSchemaDialect::gemini),
        is_subset_(strict || dialect == WireSchemaDialect::gemini) {}

  void check_root() {
    require(root_->is_object() && root_->get_object().contains("type") && root_->at("type") == "object",
            "the root's type must be object");
    check_schema(*root_, "#");
    path_ = "#";
    const json::object& root = root_->get_object();
    for (const auto& member : root) {
      require(!is_listed_word(member.key(), "allOf anyOf oneOf not enum const $ref"), "the root has a combinator");
    }
    if (dialect_ == WireSchemaDialect::anthropic && root.contains("properties")) {
      static const re2::RE2 valid_key("[a-zA-Z0-9_.-]{1,64}");
      for (const auto& property : root.at("properties").get_object()) {
        require(re2::RE2::FullMatch(std::string(property.key()), valid_key), "a top-level property key is invalid");
      }
    }
    if (dialect_ == WireSchemaDialect::gemini || (is_strict_ && dialect_ == WireSchemaDialect::anthropic)) {
      for (const json::value* target : targets_) check_cycles(*target);
    }
  }

 private:
  void require(bool condition, std::string_view rule) const {
    if (!condition) throw SchemaRuleError(path_ + ": " + std::string(rule));
  }

  void check_schema(const json::value& value, const std::string& path) {
    path_ = path;
    if (value.is_bool()) {
      require((dialect_ == WireSchemaDialect::anthropic && !is_strict_) || path.ends_with("/additionalProperties") ||
                  path.ends_with("/unevaluatedProperties") || path.ends_with("/unevaluatedItems"),
              "a boolean subschema");
      return;
    }
    require(value.is_object(), "a subschema must be an object or a boolean");
    const json::object& schema = value.get_object();
    for (const auto& [keyword, held] : schema) {
      path_ = path + "/" + std::string(keyword);
      check_meta_schema(keyword, held);
      if (is_subset_) check_subset_keyword(keyword);
      check_subschemas(keyword, held, std::string(path_));
    }
    path_ = path;
    require(!has_schema_type(schema, "array") || schema.contains("items"), "an array has no items");
    if (schema.contains("$ref")) check_reference(schema);
    if (dialect_ == WireSchemaDialect::openai) check_openai_schema(schema);
    if (is_subset_) check_subset_schema(schema);
    if (is_strict_) check_strict_schema(schema);
  }

  void check_subschemas(std::string_view keyword, const json::value& held, const std::string& path) {
    if (is_listed_word(keyword, "properties patternProperties dependentSchemas $defs")) {
      require(held.is_object(), "expected an object");
      for (const auto& [name, subschema] : held.get_object()) check_schema(subschema, path + "/" + std::string(name));
    } else if (is_listed_word(keyword, "allOf anyOf oneOf prefixItems")) {
      require(held.is_array() && !held.get_array().empty(), "expected a non-empty array");
      for (const json::value& subschema : held.get_array()) check_schema(subschema, path + "/*");
    } else if (is_listed_word(keyword,
                              "items additionalProperties contains propertyNames not if then else unevaluatedItems "
                              "unevaluatedProperties contentSchema")) {
      check_schema(held, path);
    }
  }

  void check_meta_schema(std::string_view keyword, const json::value& held) const {
    const auto is_type_name = [](const json::value& name) {
      return name.is_string() && is_listed_word(name.get_string(), "null boolean integer number string array object");
    };
    require(!is_listed_word(keyword, "definitions dependencies additionalItems id nullable $recursiveRef"),
            "not a keyword of draft 2020-12");
    if (keyword == "type") {
      require(is_type_name(held) || (is_unique_string_array(held) && !held.get_array().empty() &&
                                     std::ranges::all_of(held.get_array(), is_type_name)),
              "expected a type name or a list of distinct ones");
    } else if (keyword == "required") {
      require(is_unique_string_array(held), "expected distinct strings");
    } else if (keyword == "dependentRequired") {
      require(held.is_object() && std::ranges::all_of(held.get_object(), is_unique_string_array,
                                                      [](const auto& member) { return member.value(); }),
              "expected lists of distinct strings");
    } else if (is_listed_word(keyword,
                              "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength "
                              "minItems maxItems minProperties maxProperties minContains maxContains")) {
      require(held.is_number(), "expected a number");
    } else if (is_listed_word(keyword, "title description format pattern $ref $comment $id $schema")) {
      require(held.is_string(), "expected a string");
    } else if (is_listed_word(keyword, "uniqueItems deprecated readOnly writeOnly")) {
      require(held.is_bool(), "expected a boolean");
    } else if (is_listed_word(keyword, "enum examples")) {
      require(held.is_array(), "expected an array");
    }
  }

  void check_subset_keyword(std::string_view keyword) const {
    std::string allowed = "type title description enum items anyOf properties required additionalProperties $defs $ref";
    if (dialect_ == WireSchemaDialect::openai) allowed += " minItems maxItems";
    if (dialect_ == WireSchemaDialect::gemini) allowed += " format prefixItems minItems maxItems minimum maximum";
    require(is_listed_word(keyword, allowed), "the keyword is not supported");
  }

  const json::value* resolve_reference(const json::object& schema) const {
    const std::string_view reference = schema.at("$ref").get_string();
    boost::system::error_code error;
    return reference.starts_with('#') ? root_->find_pointer(reference.substr(1), error) : nullptr;
  }

  void check_reference(const json::object& schema) {
    static const re2::RE2 top_level(R"(#(/\$defs/[^/]+)?)");
    const json::value* target = resolve_reference(schema);
    require(target != nullptr && (target->is_object() || target->is_bool()), "the $ref does not resolve");
    targets_.insert(target);
    if (!is_subset_) return;
    require(schema.size() == 1, "a $ref has siblings");
    require(re2::RE2::FullMatch(std::string(schema.at("$ref").get_string()), top_level), "the $ref is not to $defs");
  }

  void check_openai_schema(const json::object& schema) const {
    const auto check_pattern = [&](std::string_view pattern) {
      // After any complete escapes: a Unicode property, a backreference, a lookaround, a named group or `[^]`.
      static const re2::RE2 rejected(R"((?s)^(?:[^\\]|\\.)*?(?:\\[pPkc1-9]|\\u\{|\(\?[=!<]|\[\^\]|\\[wds]-[^\]]*\]))");
      require(!re2::RE2::PartialMatch(std::string(pattern), rejected), "a pattern is not supported");
    };
    require(!has_schema_type(schema, "object") || schema.contains("properties"), "an object has no properties");
    if (schema.contains("pattern")) check_pattern(schema.at("pattern").get_string());
    if (!schema.contains("patternProperties")) return;
    for (const auto& member : schema.at("patternProperties").get_object()) check_pattern(member.key());
  }

  void check_subset_schema(const json::object& schema) const {
    if (const auto* required = schema.if_contains("required")) {
      for (const json::value& name : required->get_array()) {
        require(schema.contains("properties") && schema.at("properties").get_object().contains(name.get_string()),
                "required names an undeclared property");
      }
    }
    if (!schema.contains("enum")) return;
    const json::array& literals = schema.at("enum").get_array();
    require(!literals.empty(), "an enum is empty");
    require(schema.contains("type") && schema.at("type").is_string(), "an enum needs exactly one type");
    for (const json::value& literal : literals) {
      const bool is_number_type = has_schema_type(schema, "number") || has_schema_type(schema, "integer");
      require(literal.is_string() ? has_schema_type(schema, "string")
                                  : literal.is_number() == is_number_type && literal.is_primitive(),
              "an enum value does not match the type");
      if (dialect_ == WireSchemaDialect::gemini) {
        require(literal.is_number() || (literal.is_string() && literal != ""), "an enum value is not supported");
      } else if (dialect_ == WireSchemaDialect::openai && literal.is_string()) {
        require(literal.get_string().find_first_of("\"\n") == json::string::npos,
                "an enum value has a quote or newline");
      }
    }
  }

  void check_strict_schema(const json::object& schema) const {
    require(schema.contains("type") || schema.contains("anyOf") || schema.contains("$ref"), "a schema has no type");
    if (!has_schema_type(schema, "object")) return;
    require(schema.contains("additionalProperties") && schema.at("additionalProperties") == false, "an object is open");
    if (dialect_ != WireSchemaDialect::openai) return;
    for (const auto& property : schema.at("properties").get_object()) {
      require(is_required_name(schema, property.key()), "a property is optional");
    }
  }

  /// Anthropic's strict mode rejects every cycle, and Gemini one in which no property or item is optional.
  void check_cycles(const json::value& value) {
    if (!value.is_object() || acyclic_.contains(&value)) return;
    require(ancestors_.insert(&value).second, "a cycle of references is not supported");
    const json::object& schema = value.get_object();
    const bool has_items = is_strict_ || (schema.contains("minItems") && schema.at("minItems").to_number<double>() > 0);
    for (const auto& [keyword, held] : schema) {
      if (keyword == "$ref") check_cycles(*resolve_reference(schema));
      if (keyword == "items" && has_items) check_cycles(held);
      if (keyword == "anyOf" || (keyword == "prefixItems" && has_items)) {
        for (const json::value& subschema : held.get_array()) check_cycles(subschema);
      }
      if (keyword != "properties") continue;
      for (const auto& [name, subschema] : held.get_object()) {
        if (is_strict_ || is_required_name(schema, name)) check_cycles(subschema);
      }
    }
    ancestors_.erase(&value);
    acyclic_.insert(&value);
  }

  const json::value* root_;
  WireSchemaDialect dialect_;
  bool is_strict_;
  bool is_subset_;  // Only a subset of the keywords is accepted.
  std::string path_ = "#";
  std::set<const json::value*> targets_;
  std::set<const json::value*> ancestors_;
  std::set<const json::value*> acyclic_;
};

}  // namespace

std::optional<std::string> find_schema_violation(const json::value& schema, WireSchemaDialect dialect, bool strict) {
  try {
    SchemaRuleChecker(schema, dialect, strict).check_root();
  } catch (const SchemaRuleError& error) {
    return error.what();
  }
  return std::nullopt;
}

}  // namespace libagent::testing
