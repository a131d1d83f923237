#include "schema_test_support.hpp"

#include <libagent/core/json.hpp>

namespace libagent::schema_test {
namespace {

constexpr auto an_integer = R"({"type": "integer"})";

TEST(SchemaConform, ConvertsWhenNothingIsLost) {
  for (const char* spelling : {R"("17")", "17.0", R"("17.0")", R"("1.7e1")"}) {
    EXPECT_EQ(conformed(an_integer, spelling), "17");
  }
  EXPECT_EQ(conformed(an_integer, R"("18446744073709551615")"), "18446744073709551615");
  EXPECT_EQ(conformed(an_integer, R"("-9223372036854775808")"), "-9223372036854775808");
  EXPECT_EQ(conformed(R"({"type": "number"})", R"("2.5")"), "2.5E0");
  EXPECT_EQ(conformed(R"({"type": "boolean"})", R"("false")"), "false");
  EXPECT_EQ(conformed(R"({"type": "string"})", "-90210"), R"("-90210")");
  EXPECT_EQ(conformed(R"({"enum": [1, 2]})", R"("2")"), "2");
  EXPECT_EQ(conformed(R"({"type": "array", "items": {"type": "integer"}})", R"(" [1, \"2\"]")"), "[1,2]");
  EXPECT_EQ(conformed(R"({"type": "object"})", R"("{\"a\": 1}")"), R"({"a":1})");
}

TEST(SchemaConform, NeverGuesses) {
  for (const char* value : {R"("17abc")", R"("")", R"("007")", R"("0x11")", "2.5", R"("2.5")", "true", "null", "1e300",
                            R"("18446744073709551616")", R"("-9223372036854775809")", "18446744073709551616",
                            "9007199254740993.0", R"("9007199254740993.0")", R"("17.00000000000000001")"}) {
    EXPECT_THAT(conformed(an_integer, value), ::testing::StartsWith("expected an integer")) << value;
  }
  for (const char* value : {R"("nan")", R"("inf")", R"("1e999")", R"("1e-999")", R"("1.")"}) {
    EXPECT_THAT(conformed(R"({"type": "number"})", value), ::testing::StartsWith("expected a number")) << value;
  }
  EXPECT_EQ(conformed(R"({"type": "string"})", "1.5"), "expected a string, got 1.5");
  EXPECT_EQ(conformed(R"({"type": "boolean"})", "1"), "expected a boolean, got 1");
  EXPECT_EQ(conformed(R"({"type": "array"})", R"("[1")"), R"(expected an array, got "[1")");
}

TEST(SchemaConform, LeavesWhatFitsWhileConvertingItsNeighbours) {
  EXPECT_EQ(conformed(R"({"prefixItems": [{"type": ["integer", "string"]}, {"type": "number"}, {"type": "integer"},
                          {"anyOf": [{"type": "integer"}, {"type": "string"}]}]})",
                      R"(["1", 2.0, "3", "4"])"),
            R"(["1",2E0,3,"4"])");
}

TEST(SchemaConform, ALargeDoubleIsANumberButNotAnInteger) {
  EXPECT_EQ(conformed(R"({"anyOf": [{"type": "integer"}, {"type": "number"}]})", "1e20"), "1E20");
  EXPECT_THAT(conformed(R"({"oneOf": [{"type": "integer"}, {"type": "number"}]})", "1e20"), HasSubstr("exactly one"));
  EXPECT_THAT(conformed(R"({"not": {"type": "integer"}})", "1e20"), HasSubstr("not fit"));
}

TEST(SchemaConform, ReachesEveryDepth) {
  constexpr auto schema =
      R"({"$defs": {"n": {"type": "integer"}}, "additionalProperties": {"$ref": "#"}, "properties": {
    "all": {"allOf": [{"minimum": 0}, {"$ref": "#/$defs/n"}]},
    "list": {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/n"}}, {"type": "null"}]},
    "one": {"oneOf": [{"type": "null"}, {"$ref": "#/$defs/n"}]}}})";
  EXPECT_EQ(conformed(schema, R"({"x": {"all": "1", "list": ["2", 3.0], "one": 4.0}, "one": null})"),
            R"({"x":{"all":1,"list":[2,3],"one":4},"one":null})");
  EXPECT_EQ(conformed(schema, R"({"list": ["2", "x"], "all": "-1"})"),
            "list[1]: expected an integer, got \"x\"\nall: expected at least 0, got -1");
  EXPECT_EQ(
      conformed(R"({"if": {"required": ["a"]}, "then": {"properties": {"a": {"type": "integer"}}}})", R"({"a": "1"})"),
      R"({"a":1})");
}

TEST(SchemaConform, KeepsOnlyTheConversionsOfTheBranchThatFits) {
  EXPECT_EQ(conformed(R"({"anyOf": [{"properties": {"a": {"type": "integer"}}, "required": ["c"]},
                                    {"properties": {"b": {"type": "boolean"}}}]})",
                      R"({"a": "1", "b": "true"})"),
            R"({"a":"1","b":true})");
}

TEST(SchemaConform, TakesARefusedNullAsOmitted) {
  constexpr auto schema = R"({"required": ["r"], "properties": {"r": {"type": "integer"}, "s": {"type": "string"},
                              "n": {"type": ["string", "null"]}, "d": {"type": "integer", "default": 5}}})";
  EXPECT_EQ(conformed(schema, R"({"s": null, "n": null, "d": null, "r": 1})"), R"({"n":null,"r":1,"d":5})");
  EXPECT_EQ(conformed(schema, R"({"r": null})"), "r: expected an integer, got null");
}

TEST(SchemaConform, FillsInDefaultsThatFit) {
  constexpr auto schema = R"({"$defs": {"n": {"type": "integer", "default": 3.0}}, "properties": {
    "a": {"$ref": "#/$defs/n"}, "bad": {"type": "integer", "default": "x"}, "none": {"type": "string", "default": null},
    "inner": {"items": {"$ref": "#"}}}})";
  EXPECT_EQ(conformed(schema, R"({"inner": [{}, {"a": 1}]})"), R"({"inner":[{"a":3},{"a":1}],"a":3})");
  EXPECT_THAT(Schema(parsed(schema)).warnings(), ::testing::ElementsAre(HasSubstr("#/properties/bad/default")));
  EXPECT_EQ(conformed(R"({"required": ["a"], "properties": {"a": {"default": 1}}})", "{}"), "a: is required");
}

TEST(SchemaConform, DefaultsComeOnlyFromBranchesThatPassed) {
  EXPECT_EQ(conformed(R"({"anyOf": [{"properties": {"a": {"default": 1}}, "allOf": [{"required": ["x"]}]},
                                    {"properties": {"b": {"default": 2}}}]})",
                      "{}"),
            R"({"b":2})");
}

TEST(SchemaConform, DefaultsNeverMakeAValueInvalid) {
  EXPECT_EQ(conformed(R"({"maxProperties": 1, "properties": {"a": {"default": 1}}})", R"({"b": 2})"), R"({"b":2})");
  EXPECT_EQ(conformed(R"({"allOf": [{"properties": {"a": {"default": 1}}},
                                    {"properties": {"o": {"properties": {"b": {"default": 2}}}}}]})",
                      R"({"o": {}})"),
            R"({"o":{"b":2},"a":1})");
}

TEST(SchemaConform, ReadsDeepJsonOutOfAString) {
  const std::string deep = std::string(100, '[') + std::string(100, ']');
  json::value value = json::string(deep);
  EXPECT_TRUE(Schema(json::object{{"type", "array"}}).conform(value).empty());
  EXPECT_EQ(json_text(value), deep);
  json::value too_deep_in_all = json::array(1, json::string(std::string(200, '[') + std::string(200, ']')));
  EXPECT_FALSE(Schema(json::object{{"items", {{"type", "array"}}}}).conform(too_deep_in_all).empty());
}

}  // namespace
}  // namespace libagent::schema_test
