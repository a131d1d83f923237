#include "schema_test_support.hpp"

#include <cstddef>
#include <utility>

namespace libagent::schema_test {
namespace {

std::string nested(std::string_view open, std::string_view middle, std::string_view close, int depth) {
  std::string text(middle);
  for (int level = 0; level < depth; ++level) text.insert(0, open).append(close);
  return text;
}

/// `$defs` in which each of `length` links names the next one `width` times, and the last is `{"minimum": 1}`.
json::object reference_chain(int length, std::size_t width) {
  json::object links;
  for (int link = 0; link < length; ++link) {
    const json::value next = json::object{{"$ref", "#/$defs/" + std::to_string(link + 1)}};
    links[std::to_string(link)].emplace_object()["anyOf"] = json::array(width, next);
  }
  links[std::to_string(length)] = parsed(R"({"minimum": 1})");
  json::object schema;
  schema["$defs"] = std::move(links);
  return schema;
}

TEST(SchemaBounds, ASelfReferenceIsRefusedEvenUnderNot) {
  for (const char* schema : {R"({"$ref": "#"})", R"({"not": {"$ref": "#"}})", R"({"anyOf": [{"$ref": "#"}, true]})"}) {
    EXPECT_THAT(problems(schema, "1"), HasSubstr("max_nesting"));
    EXPECT_THAT(conformed(schema, "1"), HasSubstr("max_nesting"));
  }
}

TEST(SchemaBounds, ExponentialWorkIsRefusedEvenUnderNot) {
  for (const char* keyword : {"not", "if"}) {
    json::object source = reference_chain(60, 2);
    source[keyword] = parsed(R"({"$ref": "#/$defs/0"})");
    const Schema schema(source, {.limits = {.max_work = 50'000}});
    json::value value = 0;
    EXPECT_EQ(to_string(schema.validate(value)), "the value takes too much work to check (max_work is 50000)");
    EXPECT_THAT(to_string(schema.conform(value)), HasSubstr("max_work"));
  }
}

TEST(SchemaBounds, ALongChainOfReferencesDoesNotExhaustTheStack) {
  json::object source = reference_chain(5000, 1);
  source["$ref"] = "#/$defs/0";
  EXPECT_THAT(to_string(Schema(source).validate(1)), HasSubstr("max_nesting"));
}

TEST(SchemaBounds, ADeepValueIsRefused) {
  const std::string deep = nested("[", "", "]", 500);
  EXPECT_THAT(problems(R"({"items": {"$ref": "#"}})", deep), HasSubstr("max_value_depth"));
  EXPECT_THAT(problems(R"({"uniqueItems": true})", "[" + deep + "," + deep + "]"), HasSubstr("max_value_depth"));
  EXPECT_THAT(problems(R"({"type": "null"})", deep), ::testing::EndsWith("[[[..."));
  EXPECT_TRUE(valid(R"({"anyOf": [{"type": "null"}, {"items": {"$ref": "#"}}]})", nested("[", "", "]", 128)));
}

TEST(SchemaBounds, ADeepOrLargeSchemaIsRefused) {
  EXPECT_THAT(refusal(parsed(nested(R"({"not":)", "true", "}", 200))), HasSubstr("max_schema_depth"));
  EXPECT_THAT(refusal(reference_chain(100, 1), {.limits = {.max_schema_size = 100}}), HasSubstr("max_schema_size"));
}

TEST(SchemaBounds, AHugeStringIsCheckedAndQuotedShort) {
  json::value text = json::string(10'000'000, 'a');
  EXPECT_TRUE(Schema(parsed(R"({"minLength": 1, "pattern": "^a"})")).validate(text).empty());
  EXPECT_THAT(to_string(Schema(parsed(R"({"pattern": "a[ab]{900}c"})")).validate(text)), HasSubstr("max_work"));
  EXPECT_EQ(to_string(Schema(parsed(R"({"type": "integer"})")).conform(text)),
            "expected an integer, got \"" + std::string(60, 'a') + "...\"");
}

TEST(SchemaBounds, WideInputsTakeLinearWork) {
  constexpr std::size_t width = 5000;
  json::array names;
  json::object members;
  for (std::size_t index = 0; index < width; ++index) {
    names.emplace_back("name" + std::to_string(index));
    members[names.back().get_string()] = true;
  }
  json::object source;
  source["uniqueItems"] = true;
  source["items"].emplace_object()["enum"] = names;
  source["properties"] = members;
  source["required"] = names;
  const Schema schema(source, {.limits = {.max_work = 20 * width}});
  EXPECT_EQ(to_string(schema.validate(names)), "");
  EXPECT_EQ(to_string(schema.validate(members)), "");
  names.emplace_back("name7");
  EXPECT_THAT(to_string(schema.validate(names)), ::testing::StartsWith("[5000]: "));
}

}  // namespace
}  // namespace libagent::schema_test
