#include "support/schema_rules.hpp"
#include "unit/providers/support.hpp"

namespace libagent::testing::codecs::wire_schema_examples {
namespace {

using enum WireSchemaDialect;

/// Returns the non-strict form of `schema`, after checking it against the provider's rules.
json::value convert_checked(std::string_view schema, WireSchemaDialect dialect) {
  json::value converted = get_wire_schema(spec_with(schema), dialect);
  EXPECT_EQ(find_schema_violation(converted, dialect, false), std::nullopt) << json_text(converted);
  return converted;
}

std::string make_object_schema(std::string_view property) {
  return R"({"type":"object","required":["p"],"properties":{"p":)" + std::string(property) + "}}";
}

bool is_openai_strict(std::string_view schema) {
  return make_openai_output_format(spec_with(schema)).at("strict") == true;
}

bool is_anthropic_strict(std::string_view schema, int max_optional_properties = 24, int max_unions = 16) {
  return get_anthropic_strict_schema(spec_with(schema), max_optional_properties, max_unions) != nullptr;
}

struct PropertyExample {
  WireSchemaDialect dialect;
  const char* original;
  const char* expected;
};

void check_examples(std::initializer_list<PropertyExample> examples) {
  for (const auto& [dialect, original, expected] : examples) {
    EXPECT_EQ(convert_checked(make_object_schema(original), dialect).at_pointer("/properties/p"), json_of(expected))
        << original;
  }
}

TEST(SchemaRules, RejectWhatEachProviderRejects) {
  for (const auto& [dialect, property, reason] : std::initializer_list<PropertyExample>{
           {anthropic, R"({"items":[{}]})", "must be an object"},
           {anthropic, R"({"minimum":1,"exclusiveMinimum":true})", "expected a number"},
           {anthropic, R"({"$ref":"#/anyOf/0"})", "does not resolve"},
           {openai, R"({"pattern":"\\p{L}"})", "pattern"},
           {openai, R"({"type":"array"})", "no items"},
           {gemini, R"({"required":["x"]})", "undeclared"},
           {gemini, R"({"$ref":"#"})", "cycle"}}) {
    const auto violation = find_schema_violation(json_of(make_object_schema(property)), dialect, false);
    EXPECT_THAT(violation.value_or(""), HasSubstr(reason)) << property;
  }
}

TEST(WireSchemaDrafts, AnAcceptableSchemaIsSentUnchangedAndConvertedOnce) {
  const std::string schema =
      R"({"type":"object","$defs":{"B":{"type":"string"},"A":{"type":"integer","default":2}},)"
      R"("properties":{"a":{"$ref":"#/$defs/A"},"b":{"$ref":"#/$defs/B","title":"B"},)"
      R"("c":{"pattern":"^[a-z0-9-_]+(?:\\.\\d{2})?$","x-order":1}},"additionalProperties":false})";
  const ToolSpec spec = spec_with(schema);
  for (const WireSchemaDialect dialect : {openai, anthropic}) {
    EXPECT_EQ(json_text(get_wire_schema(spec, dialect)), schema);
    EXPECT_EQ(&get_wire_schema(spec, dialect), &get_wire_schema(ToolSpec(spec), dialect));
  }
}

TEST(WireSchemaDrafts, OldKeywordsBecomeDraft202012) {
  check_examples({
      {anthropic, R"({"items":[{"type":"number"}],"additionalItems":false})",
       R"({"prefixItems":[{"type":"number"}],"items":false})"},
      {openai, R"({"items":[{"type":"number"}],"additionalItems":false})",
       R"({"prefixItems":[{"type":"number"}],"items":{},"maxItems":1})"},
      {anthropic, R"({"items":{},"additionalItems":7})", R"({"items":{}})"},
      {anthropic, R"({"contains":{"minimum":1,"exclusiveMinimum":true,"maximum":5,"exclusiveMaximum":false}})",
       R"({"contains":{"exclusiveMinimum":1,"maximum":5}})"},
      {anthropic, R"({"dependencies":{"a":["b","b"],"c":{"minProperties":2}}})",
       R"({"dependentRequired":{"a":["b"]},"dependentSchemas":{"c":{"minProperties":2}}})"},
      {anthropic, R"({"dependencies":{"a":["b"]},"dependentRequired":{"a":["c"]}})",
       R"({"dependentRequired":{"a":["b"]},"allOf":[{"dependentRequired":{"a":["c"]}}]})"},
      {anthropic, R"({"id":"p","$id":"#/properties/p","enum":null,"allOf":[],"type":["string","string"]})",
       R"({"type":["string"]})"},
      {anthropic, R"({"properties":{"a":{"required":true},"b":{"required":false}}})",
       R"({"properties":{"a":{},"b":{}},"required":["a"]})"},
      {anthropic, R"({"type":"object","nullable":true,"properties":{"a":{"type":"string","nullable":true}}})",
       R"({"type":"object","properties":{"a":{"type":["string","null"]}}})"},
      {anthropic, R"({"description":3,"examples":"a"})", R"({"description":"{\"description\":3,\"examples\":\"a\"}"})"},
  });
}

TEST(WireSchemaDrafts, TheValidatorEnforcesABooleanRequiredInAProperty) {
  const Schema schema(json_of(R"({"properties":{"a":{"required":true},"b":{"required":false}}})"));
  EXPECT_THAT(schema.validate(json_of(R"({"a":1})")), IsEmpty());
  EXPECT_THAT(schema.validate(json_of(R"({"b":1})")), SizeIs(1));
}

TEST(WireSchemaReferences, ResolveToTheSameSubschemaInEveryDialect) {
  // In each, `p` refers to the subschema titled T.
  for (const char* schema : {
           R"({"anyOf":[{"properties":{"q":{"title":"T"}}},{"properties":{"p":{"$ref":"#/anyOf/0/properties/q"}}}]})",
           R"({"properties":{"q":{"oneOf":[{"title":"T"}]},"p":{"$ref":"#/properties/q/oneOf/0"}}})",
           R"({"properties":{"q":{"items":[{"title":"T"}]},"p":{"$ref":"#/properties/q/items/0"}}})",
           R"({"properties":{"$a/b~ c":{"title":"T"},"p":{"$ref":"#/properties/$a~1b~0%20c"}}})",
           R"({"$defs":{"A":{"title":"U"}},"definitions":{"A":{"title":"T"}},
               "properties":{"q":{"$ref":"#/$defs/A"},"p":{"$ref":"#/definitions/A"}}})",
           R"({"properties":{"q":{"not":{"$anchor":"t","title":"T"}},"p":{"$ref":"#t"}}})",
           R"({"$id":"https://example.com/a","$defs":{"B":{"$id":"b","$defs":{"C":{"title":"T"}}}},
               "properties":{"p":{"$ref":"b#/$defs/C"}}})",
           R"({"components":{"schemas":{"A":{"title":"T"},"B":{"$ref":"#/missing"}}},
               "properties":{"p":{"$ref":"#/components/schemas/A"}}})",
       }) {
    for (const WireSchemaDialect dialect : {openai, anthropic, gemini}) {
      const json::value converted = convert_checked(schema, dialect);
      const std::string reference(converted.at_pointer("/properties/p/$ref").as_string());
      EXPECT_EQ(at(converted, reference.substr(1)), R"({"title":"T"})") << schema;
      EXPECT_THAT(json_text(converted), Not(HasSubstr("#/missing")));
    }
  }
}

TEST(WireSchemaReferences, AReferenceToAnOptionalPropertyIsStrictAndNotNullable) {
  const json::object format = make_openai_output_format(
      spec_with(R"({"required":["to"],"properties":{"from":{"type":"string"},"to":{"$ref":"#/properties/from"}}})"));
  EXPECT_EQ(format.at("strict"), true);
  EXPECT_EQ(at(format, "/schema/properties/to"), R"({"$ref":"#/$defs/from"})");
  EXPECT_EQ(at(format, "/schema/$defs/from"), R"({"type":"string"})");
}

TEST(WireSchemaReferences, ARecursiveReferenceKeepsTheUnflattenedRoot) {
  const Schema converted(convert_checked(R"({"anyOf":[{"type":"string"},{"properties":{"p":{"$ref":"#"}}}]})", openai));
  EXPECT_THAT(converted.validate(json_of(R"({"p":{"p":"leaf"}})")), IsEmpty());
}

TEST(WireSchemaReferences, TheRootInheritsRequiredNamesFromItsReference) {
  const char* schema = R"({"$ref":"#/$defs/A","$defs":{"A":{"required":["a"],"properties":{"a":{}}}}})";
  EXPECT_EQ(at(convert_checked(schema, openai), "/required"), R"(["a"])");
}

TEST(WireSchemaReferences, TheSizeIsLinearWhenEveryLevelIsATarget) {
  json::value nested = json::object{{"description", std::string(50'000, 'x')}};
  json::object properties;
  std::string pointer = "#/properties/p";
  for (int level = 0; level < 50; ++level, pointer += "/not") {
    nested = json::object{{"not", nested}, {"pattern", "\\p{L}"}};
    properties[std::to_string(level)] = json::object{{"$ref", pointer}};
  }
  properties["p"] = nested;
  const std::string schema = json_text(json::object{{"properties", properties}});
  for (const WireSchemaDialect dialect : {openai, anthropic, gemini}) {
    EXPECT_LT(json_text(convert_checked(schema, dialect)).size(), 3 * schema.size());
  }
}

TEST(WireSchemaReferences, GeminiGetsNoCycleOfRequiredProperties) {
  const json::value converted = convert_checked(R"({"required":["e"],"properties":{"e":{"$ref":"#/$defs/E"}},"$defs":{
    "E":{"anyOf":[{"type":"string"},{"$ref":"#/$defs/Not"}]},
    "Not":{"required":["op","e"],"properties":{"op":{},"e":{"$ref":"#/$defs/E"}}}}})",
                                                gemini);
  EXPECT_EQ(at(converted, "/required"), R"(["e"])");
  EXPECT_EQ(at(converted, "/$defs/Not/required"), R"(["op"])");
  EXPECT_EQ(at(converted, "/$defs/E/anyOf/1"), R"({"$ref":"#/$defs/Not"})");
}

TEST(WireSchemaPatterns, OpenAIGetsOnlyPortablePatterns) {
  const auto is_sent = [](const char* pattern, WireSchemaDialect dialect) {
    const json::value converted =
        convert_checked(make_object_schema(json_text(json::object{{"pattern", pattern}})), dialect);
    const json::object& property = converted.at_pointer("/properties/p").as_object();
    EXPECT_NE(property.contains("pattern"), property.contains("description"));
    return property.contains("pattern");
  };
  for (const char* pattern :
       {R"(^[\p{L} ]+$)", R"(\P{Cc})", "(?=a)a", "(?<!a)b", "(?<year>a)", R"((a)\1)", R"(\u{1F600})", R"([\w-.])",
        R"([+-\d])", "[^]", R"(\cJ)", R"(a\z)", "a(?i)b", "^*", "(a", "[z-a]"}) {
    EXPECT_FALSE(is_sent(pattern, openai)) << pattern;
    EXPECT_TRUE(is_sent(pattern, anthropic)) << pattern;
  }
  for (const char* pattern : {"", R"(\\p\{L\})", R"(^[\w.-]+@[^\s@]+$)", R"(\(\?=)", R"(^\u00e9|\x41\b)", "é+?",
                              R"(^[-+]?\d{1,3}(?:,\d{3})*$)", R"([a-z-\d])", R"([\]\[])"}) {
    EXPECT_TRUE(is_sent(pattern, openai)) << pattern;
  }
}

TEST(WireSchemaPatterns, RemovingAPatternNeverExcludesAValidValue) {
  for (const auto& [property, value] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"({"patternProperties":{"^\\p{L}$":{"type":"integer"}},"additionalProperties":false})", R"({"a":1})"},
           {R"({"propertyNames":{"pattern":"^\\p{L}$"}})", R"({"a":1})"},
           {R"({"not":{"pattern":"\\p{N}"}})", R"("a")"},
           {R"({"if":{"pattern":"\\p{N}"},"then":{"maxLength":0}})", R"("a")"},
           {R"({"oneOf":[{"pattern":"\\p{N}"},{"pattern":"\\p{L}"}]})", R"("a")"}}) {
    const json::value arguments = json::object{{"p", json_of(value)}};
    for (const WireSchemaDialect dialect : {openai, gemini}) {
      EXPECT_THAT(Schema(convert_checked(make_object_schema(property), dialect)).validate(arguments), IsEmpty())
          << property;
    }
  }
}

TEST(WireSchemaSubsets, OtherRejectedFormsAreRewritten) {
  check_examples({
      {openai, R"({"type":"object"})", R"({"type":"object","properties":{},"additionalProperties":true})"},
      {openai, "false", R"({"not":{}})"},
      {gemini, R"({"required":["x"]})", R"({"required":["x"],"properties":{"x":{}}})"},
      {gemini, R"({"type":"string","enum":[]})", R"({"type":"string","description":"{\"enum\":[]}"})"},
      {gemini, R"({"enum":["","a"]})", R"({"type":"string","description":"{\"enum\":[\"\",\"a\"]}"})"},
      {gemini, R"({"const":true})", R"({"type":"boolean","description":"{\"enum\":[true]}"})"},
      {gemini, R"({"type":"string","enum":["a","a",1]})", R"({"type":"string","enum":["a"]})"},
      {gemini, R"({"enum":["a",1,null]})",
       R"({"anyOf":[{"type":"string","enum":["a"]},{"type":"integer","enum":[1]},{"type":"null"}]})"},
      {gemini, R"({"allOf":[{"type":"string"}]})", R"({"anyOf":[{"type":"string"}]})"},
  });
}

TEST(WireSchemaStrictModes, AreNotUsedWhereClosingWouldExcludeValidData) {
  for (const std::string& schema : {
           std::string(R"({"type":"object"})"),
           std::string(
               R"({"allOf":[{"properties":{"a":{"type":"string"}},"additionalProperties":{"type":"string"}}]})"),
           make_object_schema(R"({"type":"object","properties":{},"required":["x"]})"),
           make_object_schema(R"({"type":"object","properties":{},"patternProperties":{"^x":{"type":"string"}}})"),
           make_object_schema(R"({"type":"object","properties":{},"allOf":[{"required":["x"]},{"required":["y"]}]})"),
           make_object_schema(R"({"type":"array","prefixItems":[{"type":"number"}],"items":{"type":"string"}})"),
       }) {
    EXPECT_FALSE(is_openai_strict(schema)) << schema;
    EXPECT_FALSE(is_anthropic_strict(schema)) << schema;
  }
}

TEST(WireSchemaStrictModes, OpenAIsLimitsAreRespected) {
  std::string nested = R"({"type":"string"})";
  for (int depth = 1; depth <= 11; ++depth) {
    nested = make_object_schema(nested);
    EXPECT_EQ(is_openai_strict(nested), depth <= 10);
  }
  json::array literals;
  while (literals.size() < 1000) literals.emplace_back(literals.size());
  EXPECT_TRUE(is_openai_strict(make_object_schema(json_text(json::object{{"enum", literals}}))));
  literals.emplace_back(-1);
  EXPECT_FALSE(is_openai_strict(make_object_schema(json_text(json::object{{"enum", literals}}))));
  EXPECT_FALSE(is_openai_strict(R"({"properties":{"a\"b":{"type":"string"}}})"));
}

TEST(WireSchemaStrictModes, AnthropicCountsOptionalPropertiesAndUnionsAtEveryDepth) {
  // `a`, `b` and `c` are optional. `a` and `b` are unions, but the items of `c` are not a property.
  const std::string schema = make_object_schema(R"({"type":"object","properties":{
    "a":{"type":["string","null"],"enum":["x",null]},"b":{"type":["integer","null"]},
    "c":{"type":"array","items":{"type":["integer","null"]}}}})");
  EXPECT_TRUE(is_anthropic_strict(schema, 3, 2));
  EXPECT_FALSE(is_anthropic_strict(schema, 2, 2));
  EXPECT_FALSE(is_anthropic_strict(schema, 3, 1));
}

}  // namespace
}  // namespace libagent::testing::codecs::wire_schema_examples
