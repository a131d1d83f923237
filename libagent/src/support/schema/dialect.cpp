#include "support/schema/dialect.hpp"

#include "support/schema/wording.hpp"

#include <libagent/core/error.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

namespace libagent::schema_detail {
namespace {

constexpr auto known_keywords = [] {
  using enum Vocabulary;
  using enum Holds;
  using enum Draft;
  const auto keyword = [](std::string_view name, Vocabulary vocabulary, Holds holds = nothing, Draft since = v4) {
    return Keyword{.name = name, .vocabulary = vocabulary, .holds = holds, .since = since};
  };
  return std::array{
      keyword("$defs", core, named_schemas),
      keyword("$dynamicRef", core, nothing, v2020),
      keyword("$recursiveRef", core, nothing, v2019),
      keyword("$ref", core),
      keyword("additionalItems", applicator, schemas),
      keyword("additionalProperties", applicator, schemas),
      keyword("allOf", applicator, schemas),
      keyword("anyOf", applicator, schemas),
      keyword("const", validation),
      keyword("contains", applicator, schemas),
      keyword("definitions", core, named_schemas),
      keyword("dependencies", applicator, named_schemas),
      keyword("dependentRequired", validation, nothing, v2019),
      keyword("dependentSchemas", applicator, named_schemas, v2019),
      keyword("else", applicator, schemas),
      keyword("enum", validation),
      keyword("exclusiveMaximum", validation),
      keyword("exclusiveMinimum", validation),
      keyword("if", applicator, schemas),
      keyword("items", applicator, schemas),
      keyword("maxContains", validation, nothing, v2019),
      keyword("maxItems", validation),
      keyword("maxLength", validation),
      keyword("maxProperties", validation),
      keyword("maximum", validation),
      keyword("minContains", validation, nothing, v2019),
      keyword("minItems", validation),
      keyword("minLength", validation),
      keyword("minProperties", validation),
      keyword("minimum", validation),
      keyword("multipleOf", validation),
      keyword("not", applicator, schemas),
      keyword("oneOf", applicator, schemas),
      keyword("pattern", validation),
      keyword("patternProperties", applicator, named_schemas),
      keyword("prefixItems", applicator, schemas, v2020),
      keyword("properties", applicator, named_schemas),
      keyword("propertyNames", applicator, schemas),
      keyword("required", validation),
      keyword("then", applicator, schemas),
      keyword("type", validation),
      keyword("unevaluatedItems", unevaluated, schemas, v2019),
      keyword("unevaluatedProperties", unevaluated, schemas, v2019),
      keyword("uniqueItems", validation),
  };
}();
static_assert(std::ranges::is_sorted(known_keywords, {}, &Keyword::name));

constexpr auto known_drafts = std::to_array<std::pair<std::string_view, Draft>>({
    {"json-schema.org/draft/2020-12/schema", Draft::v2020},
    {"json-schema.org/draft/2019-09/schema", Draft::v2019},
    {"json-schema.org/draft-07/schema", Draft::v7},
    {"json-schema.org/draft-06/schema", Draft::v7},
    {"json-schema.org/draft-04/schema", Draft::v4},
});

constexpr auto known_vocabularies = std::to_array<std::pair<std::string_view, Vocabulary>>({
    {"core", Vocabulary::core},
    {"applicator", Vocabulary::applicator},
    {"unevaluated", Vocabulary::unevaluated},
    {"validation", Vocabulary::validation},
    // These three only annotate.
    {"meta-data", Vocabulary::core},
    {"format-annotation", Vocabulary::core},
    {"content", Vocabulary::core},
});

std::optional<Dialect> standard_dialect(std::string_view uri, const SchemaOptions& options) {
  if (uri.ends_with('#')) uri.remove_suffix(1);
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (uri.starts_with(scheme)) uri.remove_prefix(scheme.size());
  }
  if (uri == "json-schema.org/schema") return default_dialect(options);
  for (const auto& [name, draft] : known_drafts) {
    if (uri == name) return Dialect{.draft = draft};
  }
  return std::nullopt;
}

unsigned vocabulary_bit(std::string_view uri, bool required) {
  constexpr std::string_view prefix = "https://json-schema.org/draft/2020-12/vocab/";
  for (const auto& [name, vocabulary] : known_vocabularies) {
    if (uri.starts_with(prefix) && uri.substr(prefix.size()) == name) return static_cast<unsigned>(vocabulary);
  }
  if (required) refuse_schema("its meta-schema requires the unsupported vocabulary " + quote_uri(uri));
  return 0;
}

std::optional<Dialect> custom_dialect(const json::object& meta, const SchemaOptions& options) {
  const json::value* base = meta.if_contains("$schema");
  if (base == nullptr || !base->is_string()) return std::nullopt;
  auto dialect = standard_dialect(base->get_string(), options);
  const json::value* listed = meta.if_contains("$vocabulary");
  if (!dialect || listed == nullptr || !listed->is_object()) return dialect;
  dialect->vocabularies = static_cast<unsigned>(Vocabulary::core);
  for (const auto& entry : listed->get_object()) {
    dialect->vocabularies |= vocabulary_bit(entry.key(), entry.value() == json::value(true));
  }
  return dialect;
}

}  // namespace

const Keyword* find_keyword(std::string_view name) {
  const auto found = std::ranges::equal_range(known_keywords, name, {}, &Keyword::name);
  return found.empty() ? nullptr : &found.front();
}

Dialect default_dialect(const SchemaOptions& options) {
  return {.draft = options.dialect == SchemaDialect::draft_7 ? Draft::v7 : Draft::v2020};
}

Dialect find_dialect(std::string_view uri, const SchemaOptions& options) {
  auto dialect = standard_dialect(uri, options);
  const auto meta = options.documents.find(uri);
  if (!dialect && meta != options.documents.end() && meta->second.is_object()) {
    dialect = custom_dialect(meta->second.get_object(), options);
  }
  if (!dialect) refuse_schema("$schema " + quote_uri(uri) + " is not draft 2020-12, 2019-09, 7, 6 or 4");
  return *dialect;
}

void refuse_schema(std::string_view problem) {
  throw Error(ErrorCode::invalid_config, std::string("The JSON Schema cannot be used: ").append(problem));
}

}  // namespace libagent::schema_detail
