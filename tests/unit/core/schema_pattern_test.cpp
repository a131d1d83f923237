#include "schema_test_support.hpp"

namespace libagent::schema_test {
namespace {

bool pattern_matches(std::string_view pattern, std::string_view text) {
  const Schema schema(json::object{{"pattern", pattern}});
  EXPECT_THAT(schema.warnings(), ::testing::IsEmpty());
  return schema.validate(json::value(text)).empty();
}

TEST(SchemaPattern, ReadsEcmaSpellings) {
  EXPECT_TRUE(pattern_matches(R"(^[\u00e0-\u00ff]\uD83D\uDE00\u{1F600}\cJ$)", "é😀😀\n"));
  EXPECT_TRUE(pattern_matches(R"(^\\u0041$)", R"(\u0041)"));
  EXPECT_TRUE(pattern_matches(R"(^(?<year>\d{4})\/[^][\b]$)", "2024/\n\b"));
  EXPECT_TRUE(pattern_matches(R"(^\p{Letter}\p{Script=Greek}$)", "éπ"));
  EXPECT_TRUE(pattern_matches(R"(^\s[\s-x][\s\S]\S$)", "\u00a0-\né"));
  EXPECT_FALSE(pattern_matches(R"(\S)", " \u00a0\u2003\v"));
  EXPECT_FALSE(pattern_matches("^.$", "\r"));
  EXPECT_FALSE(pattern_matches("^[.]$", "a"));
  EXPECT_FALSE(pattern_matches("a[]", "a]"));
  EXPECT_FALSE(pattern_matches("^a$", "a\n"));
}

TEST(SchemaPattern, WarnsQuietlyOfWhatItCannotCompile) {
  const std::string too_long(10'000, 'a');
  for (const char* pattern : {"(?=a)", "(?<!a)b", R"((a)\1)", "[", "\\", R"(\u12)", R"(\uD83D)", too_long.c_str()}) {
    ::testing::internal::CaptureStderr();
    const Schema schema(json::object{{"pattern", pattern}});
    EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
    EXPECT_THAT(schema.warnings(), ::testing::ElementsAre(HasSubstr("#/pattern: the pattern"))) << pattern;
    EXPECT_TRUE(schema.validate("anything").empty());
  }
}

TEST(SchemaPattern, OneThatIsNotEnforcedNeverFailsAValue) {
  EXPECT_TRUE(valid(R"({"not": {"pattern": "(?=a)b"}})", R"("x")"));
  EXPECT_TRUE(valid(R"({"not": {"not": {"pattern": "(?=x)x"}}})", R"("x")"));
  EXPECT_TRUE(valid(R"({"oneOf": [{"pattern": "(?=a)a"}, {"pattern": "x"}]})", R"("x")"));
  EXPECT_TRUE(valid(R"({"if": {"pattern": "(?=a)a"}, "then": false})", R"("x")"));
  EXPECT_TRUE(valid(R"({"contains": {"pattern": "(?=a)a"}, "maxContains": 1})", R"(["a", "x"])"));
  EXPECT_TRUE(valid(R"({"patternProperties": {"(?=a)a": false}})", R"({"x": 1})"));
  EXPECT_TRUE(valid(R"({"patternProperties": {"(?=a)a": true}, "additionalProperties": false})", R"({"a": 1})"));
  EXPECT_TRUE(valid(R"({"patternProperties": {"(?=a)a": true}, "unevaluatedProperties": false})", R"({"a": 1})"));
}

TEST(SchemaPattern, TheRulesAroundOneThatIsNotEnforcedStillHold) {
  EXPECT_FALSE(valid(R"({"pattern": "(?=a)a", "minLength": 2})", R"("a")"));
  EXPECT_FALSE(valid(R"({"if": {"pattern": "(?=a)a"}, "then": false, "else": false})", R"("x")"));
}

}  // namespace
}  // namespace libagent::schema_test
