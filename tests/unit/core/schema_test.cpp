#include "schema_test_support.hpp"

#include <boost/json/monotonic_resource.hpp>

#include <optional>

namespace libagent::schema_test {
namespace {

TEST(Schema, NamesEveryWrongFieldAndWhatItShouldBe) {
  constexpr auto trip = R"({"type": "object", "additionalProperties": false, "required": ["name"], "properties": {
    "name": {"type": "string"}, "days": {"type": "integer"}, "unit": {"enum": ["celsius", "fahrenheit"]},
    "stops": {"items": {"properties": {"city": {"type": ["string", "null"]}}}}}})";
  EXPECT_EQ(problems(trip, R"({"days": 2.5, "unit": "kelvin", "stops": [{}, {}, {"city": [1]}], "a b": 1})"),
            "days: expected an integer, got 2.5\n"
            "unit: expected one of \"celsius\", \"fahrenheit\", got \"kelvin\"\n"
            "stops[2].city: expected a string or null, got [1]\n"
            "[\"a b\"]: is not a known field (known fields: \"name\", \"days\", \"unit\", \"stops\")\n"
            "name: is required (expected a string)");
}

TEST(Schema, SaysWhichBoundIsMissed) {
  EXPECT_EQ(problems(R"({"exclusiveMinimum": 0})", "0"), "expected more than 0, got 0");
  EXPECT_EQ(problems(R"({"maxLength": 1})", R"("é😀")"), "expected at most 1 character, got 2");
  EXPECT_EQ(problems(R"({"minItems": 2, "maxItems": 2})", "[]"), "expected exactly 2 items, got 0");
  EXPECT_EQ(problems(R"({"uniqueItems": true})", "[1, 2, 1.0]"),
            "[2]: expected an item unlike the earlier ones, got 1");
  EXPECT_EQ(problems(R"({"dependentRequired": {"a": ["b"]}})", R"({"a": 1})"), R"(b: is required when "a" is given)");
  EXPECT_EQ(problems(R"({"propertyNames": {"pattern": "^a"}})", R"({"b": 1})"),
            R"(b: is not an allowed field name: expected a string matching ^a, got "b")");
}

TEST(Schema, ExplainsAUnionByTheBranchThatWasMeant) {
  constexpr auto pet = R"({"oneOf": [{"type": "null"},
    {"type": "object", "properties": {"kind": {"const": "cat"}, "lives": {"type": "integer"}}},
    {"type": "object", "properties": {"kind": {"const": "dog"}}}]})";
  EXPECT_EQ(problems(pet, R"({"kind": "cat", "lives": true})"), "lives: expected an integer, got true");
  EXPECT_EQ(problems(pet, "3"), "expected null or an object, got 3");
  EXPECT_EQ(problems(pet, "{}"), "must fit exactly one alternative, but fits 2");
  EXPECT_EQ(
      problems(pet, R"({"kind": "eel"})"),
      R"(fits none of the alternatives: (1) kind: expected "cat", got "eel"; (2) kind: expected "dog", got "eel")");
}

TEST(Schema, CutsTheListOfViolations) {
  const auto violations = Schema(parsed(R"({"items": false})")).validate(json::array(100));
  ASSERT_EQ(violations.size(), 21U);
  EXPECT_EQ(violations[19].path, "[19]");
  EXPECT_EQ(violations[20].message, "and more");
}

TEST(Schema, ComparesNumbersExactly) {
  EXPECT_TRUE(valid(R"({"maximum": 9223372036854775807})", "9223372036854775807"));
  EXPECT_FALSE(valid(R"({"maximum": 9223372036854775807})", "9223372036854775808"));
  EXPECT_FALSE(Schema(parsed(R"({"maximum": 9223372036854775807})")).validate(0x1p63).empty());
  EXPECT_FALSE(Schema(parsed(R"({"maximum": 18446744073709551615})")).validate(0x1p64).empty());
  EXPECT_TRUE(Schema(parsed(R"({"minimum": -9223372036854775808})")).validate(-0x1p63).empty());
  EXPECT_FALSE(Schema(parsed(R"({"const": 9007199254740993})")).validate(0x1p53).empty());
  EXPECT_FALSE(valid(R"({"const": 18446744073709551615})", "-1"));
  EXPECT_FALSE(valid(R"({"minimum": 0})", "-0.5"));
  EXPECT_TRUE(valid(R"({"multipleOf": 0.01})", "19.99"));
  EXPECT_FALSE(valid(R"({"multipleOf": 2})", "18446744073709551615"));
}

TEST(Schema, RefusesAMalformedSchemaAndSaysWhere) {
  EXPECT_THAT(refusal(parsed(R"({"properties": {"a": {"type": "int"}}})")),
              HasSubstr(R"(#/properties/a/type: expected the name of a JSON type, got "int")"));
  for (const char* schema : {"3", R"({"required": true})", R"({"minLength": -1})", R"({"multipleOf": 0})",
                             R"({"anyOf": []})", R"({"enum": 1})", R"({"items": 1})", R"({"maximum": "1"})"}) {
    EXPECT_THAT(refusal(parsed(schema)), HasSubstr("expected")) << schema;
  }
}

TEST(Schema, ResolvesReferencesOnlyInMemory) {
  const json::value remote = parsed(R"({"$ref": "https://schemas.invalid/id.json"})");
  EXPECT_THAT(refusal(remote), HasSubstr("https://schemas.invalid/id.json"));
  EXPECT_THAT(refusal(parsed(R"({"$ref": "#/$defs/none"})")), HasSubstr("leads nowhere"));
  SchemaOptions options;
  options.documents["https://schemas.invalid/id.json"] = parsed(R"({"type": "integer"})");
  EXPECT_EQ(to_string(Schema(remote, options).validate(true)), "expected an integer, got true");
  EXPECT_FALSE(valid(R"({"$ref": "#/components/Page[Item]", "components": {"Page[Item]": {"type": "null"}}})", "1"));
}

TEST(Schema, AllowsARepeatedIdUnlessAReferenceIsInDoubt) {
  json::value schema = parsed(R"({"allOf": [{"$id": "a", "type": "null"}, {"$id": "a"}]})");
  EXPECT_EQ(refusal(schema), "");
  schema.as_object()["$ref"] = "a";
  EXPECT_THAT(refusal(schema), HasSubstr("no single known document"));
}

TEST(Schema, ReadsOlderDraftsOrRefusesThem) {
  EXPECT_FALSE(
      valid(R"({"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 1, "exclusiveMinimum": true})", "1"));
  EXPECT_FALSE(valid(R"({"$schema": "http://json-schema.org/draft-04/schema#", "items": {"$ref": "#a"},
                         "definitions": {"a": {"id": "#a", "type": "null"}}})",
                     "[1]"));
  EXPECT_FALSE(valid(R"({"$schema": "https://json-schema.org/draft/2019-09/schema", "items": [true],
                         "contains": true, "unevaluatedItems": false})",
                     "[1, 2]"));
  EXPECT_FALSE(valid(R"({"items": [true], "additionalItems": false})", "[1, 2]"));
  EXPECT_TRUE(valid(R"({"type": "object", "properties": null, "required": null})", "{}"));
  EXPECT_THAT(refusal(parsed(R"({"$recursiveRef": "#"})")), HasSubstr("not supported"));
  EXPECT_THAT(refusal(parsed(R"({"$schema": "http://json-schema.org/draft-03/schema#"})")), HasSubstr("draft-03"));
}

TEST(Schema, WarnsOfKeywordsThatItsDraftIgnores) {
  const Schema schema(parsed(R"({"prefixItems": [false], "items": {"$ref": "#", "minimum": 5}})"),
                      {.dialect = SchemaDialect::draft_7});
  EXPECT_TRUE(schema.validate(parsed("[1]")).empty());
  EXPECT_THAT(schema.warnings(), ::testing::ElementsAre(HasSubstr("#/prefixItems"), HasSubstr("#/items/minimum")));
}

TEST(Schema, OutlivesTheMemoryOfItsSource) {
  std::optional<Schema> schema;
  {
    json::monotonic_resource arena;
    schema.emplace(json::parse(R"({"enum": ["a string too long for the small buffer"]})", &arena));
  }
  EXPECT_TRUE(schema->validate(schema->json().at("enum").at(0)).empty());
}

}  // namespace
}  // namespace libagent::schema_test
