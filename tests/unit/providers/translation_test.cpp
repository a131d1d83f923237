#include "codec/wire_names.hpp"
#include "schema/wire_schema.hpp"
#include "unit/providers/support.hpp"

#include <set>

namespace libagent::testing::codecs {
namespace {

using ::testing::MatchesRegex;

json::object make_openai_schema(const ToolSpec& spec) { return get_wire_schema(spec, WireSchemaDialect::openai); }

json::object make_openai_strict(const ToolSpec& spec) {
  const json::object format = make_openai_output_format(spec);
  EXPECT_EQ(format.at("strict"), true);
  return format.at("schema").as_object();
}

bool fits_anthropic_strict(const ToolSpec& spec) { return get_anthropic_strict_schema(spec, 24, 16) != nullptr; }

TEST(WireNames, AreLegalEverywhereAndStayDistinct) {
  std::set<std::string> seen;
  for (const std::string& name : std::vector<std::string>{"a_b", "a.b", "a/b", "a b", "1st", "-x", "天气", "",
                                                          std::string(70, 'x'), std::string(71, 'x')}) {
    EXPECT_THAT(wire_tool_name(name), MatchesRegex("[A-Za-z_][A-Za-z0-9_-]{0,63}"));
    EXPECT_TRUE(seen.insert(wire_tool_name(name)).second) << name;
  }
  EXPECT_EQ(wire_tool_name("get-weather_2"), "get-weather_2");
}

TEST(WireSchemas, TheRootIsAlwaysAPlainObject) {
  for (const char* schema : {R"({"$ref":"#/$defs/A","$defs":{"A":{"properties":{"a":{"type":"string"}}}}})",
                             R"({"anyOf":[{"properties":{"a":{"type":"string"}}},{"properties":{"b":{}}}]})"}) {
    const json::object wire = make_openai_schema(spec_with(schema));
    EXPECT_EQ(at(wire, "/type"), R"("object")");
    EXPECT_EQ(at(wire, "/properties/a"), R"({"type":"string"})");
    EXPECT_FALSE(wire.contains("$ref") || wire.contains("anyOf"));
  }
  EXPECT_EQ(json_text(make_openai_schema(spec_with("true"))), R"({"type":"object","properties":{}})");
}

TEST(WireSchemas, EveryArrayGetsItems) {
  const json::object wire =
      make_openai_schema(spec_with(R"({"properties":{"a":{"type":"array"},"b":{"type":["array","null"]}}})"));
  EXPECT_EQ(at(wire, "/properties/a/items"), "{}");
  EXPECT_EQ(at(wire, "/properties/b/items"), "{}");
}

TEST(WireSchemas, GeminiGetsOnlyItsKeywordsAtEveryDepth) {
  const json::object wire = get_wire_schema(spec_with(R"({"$schema":"http://json-schema.org/draft-07/schema#",
    "definitions":{"D":{"oneOf":[{"const":"x"},{"type":"string","description":"A code.","pattern":"^a"}]}},
    "properties":{"pattern":{"items":{"propertyNames":{"maxLength":3}}},"r":{"$ref":"#/definitions/D","title":"T"}}})"),
                                            WireSchemaDialect::gemini);
  EXPECT_FALSE(wire.contains("$schema"));
  EXPECT_EQ(at(wire, "/properties/r"), R"({"$ref":"#/$defs/D"})");
  EXPECT_EQ(at(wire, "/$defs/D/anyOf"),
            R"([{"enum":["x"],"type":"string"},{"type":"string","description":"A code. {\"pattern\":\"^a\"}"}])");
  EXPECT_EQ(at(wire, "/properties/pattern/items"), R"({"description":"{\"propertyNames\":{\"maxLength\":3}}"})");
}

TEST(WireSchemas, TheTranslationIsWhatIsSent) {
  const ToolSpec named =
      spec_with(R"({"type":"object","properties":{"a":{"type":"object","propertyNames":{"minLength":1}}}})");
  const json::value declared =
      body_for("gemini:m", {.tools = ToolSpecs({named})}).at_pointer("/tools/0/functionDeclarations/0");
  EXPECT_EQ(at(declared, "/parametersJsonSchema/properties/a/type"), R"("object")");
  EXPECT_EQ(at(declared, "/parametersJsonSchema/properties/a/propertyNames"), "absent");
}

TEST(WireSchemas, TheBoundsOfWideIntegersAreNotSentSinceLlamaCppRefusesThem) {
  const ToolRegistry tools{make_tool("f", "", [](std::int64_t, std::uint64_t) { return 0; }, arg("a"), arg("b"))};
  EXPECT_EQ(body_for("llamacpp:m", {.tools = tools.specs()}).at_pointer("/tools/0/function/parameters/properties"),
            json_of(R"({"a": {"type": "integer"}, "b": {"type": "integer", "minimum": 0}})"));
}

TEST(WireSchemas, OpenAIStrictClosesObjectsAndMakesTheOptionalNullable) {
  const json::object wire = make_openai_strict(spec_with(R"({"required":["a"],"properties":{
    "a":{"type":["object","null"],"properties":{"b":{"type":"string"}}}}})"));
  EXPECT_EQ(at(wire, "/additionalProperties"), "false");
  EXPECT_EQ(at(wire, "/properties/a/additionalProperties"), "false");
  EXPECT_EQ(at(wire, "/properties/a/required"), R"(["b"])");
  EXPECT_EQ(at(wire, "/properties/a/properties/b"), R"({"anyOf":[{"type":"string"},{"type":"null"}]})");
}

TEST(WireSchemas, AMapOrAValueOfAnyTypeCannotBeStrict) {
  for (const char* schema : {R"({"properties":{"m":{"type":"object","additionalProperties":{"type":"string"}}}})",
                             R"({"properties":{"any":{}}})"}) {
    EXPECT_EQ(at(make_openai_output_format(spec_with(schema)), "/strict"), "false");
    EXPECT_FALSE(fits_anthropic_strict(spec_with(schema)));
  }
}

TEST(WireSchemas, AnthropicStrictHasLimitsOfItsOwn) {
  const auto with_properties = [](int count, const char* property) {
    json::object properties;
    for (int i = 0; i < count; ++i) properties["p" + std::to_string(i)] = json_of(property);
    return fits_anthropic_strict(spec_with(R"({"properties":)" + json_text(properties) + "}"));
  };
  EXPECT_TRUE(with_properties(24, R"({"type":"string"})"));
  EXPECT_FALSE(with_properties(25, R"({"type":"string"})"));
  EXPECT_TRUE(with_properties(16, R"({"type":["string","null"]})"));
  EXPECT_FALSE(with_properties(17, R"({"type":["string","null"]})"));
  EXPECT_FALSE(with_properties(1, R"({"$ref":"#"})"));
}

TEST(WireSchemas, AUnionAtTheRootKeepsEachAlternativesTag) {
  const ToolSpec spec = spec_with(R"({"oneOf":[{"properties":{"kind":{"const":"a"},"n":{"type":"integer"}}},
                                               {"properties":{"kind":{"const":"b"},"n":{"type":"integer"}}}]})");
  EXPECT_EQ(at(make_openai_schema(spec), "/properties"),
            R"({"kind":{"anyOf":[{"const":"a"},{"const":"b"}]},"n":{"type":"integer"}})");
  const Schema strict(make_openai_strict(spec));
  for (const char* answer : {R"({"kind":"a","n":1})", R"({"kind":"b","n":1})"})
    EXPECT_THAT(strict.validate(json_of(answer)), IsEmpty());
}

TEST(WireSchemas, APartThatManyOthersReferToIsLiftedOnce) {
  json::object definitions{{"0", json_of(R"({"properties":{"a":{}}})")}};
  for (int level = 1; level <= 6; ++level) {
    const json::value reference = json::object{{"$ref", "#/$defs/" + std::to_string(level - 1)}};
    definitions[std::to_string(level)].emplace_object()["anyOf"] = json::array(100, reference);
  }
  const json::object schema{{"$ref", "#/$defs/6"}, {"$defs", definitions}};
  EXPECT_EQ(at(make_openai_schema(spec_with(json_text(schema))), "/properties"), R"({"a":{}})");
}

TEST(WireSchemas, NullPropertiesAreNone) {
  const ToolSpec spec =
      spec_with(R"({"properties":null,"allOf":[{"properties":{"a":{"type":"object","properties":null}}}]})");
  EXPECT_EQ(at(make_openai_schema(spec), "/properties/a/type"), R"("object")");
  EXPECT_EQ(make_openai_output_format(spec).at("strict"), false);
}

}  // namespace
}  // namespace libagent::testing::codecs
