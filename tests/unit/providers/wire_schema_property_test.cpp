#include "schema/normalize.hpp"
#include "support/schema/schema_access.hpp"
#include "support/schema_rules.hpp"
#include "unit/providers/support.hpp"

#include <random>

namespace libagent::testing::codecs::wire_schema_properties {
namespace {

constexpr std::array all_dialects{WireSchemaDialect::openai, WireSchemaDialect::anthropic, WireSchemaDialect::gemini};

struct StrictCounts {
  int openai = 0;
  int anthropic = 0;
};

void check_accepted(const json::value& converted, WireSchemaDialect dialect, bool strict) {
  EXPECT_EQ(find_schema_violation(converted, dialect, strict), std::nullopt) << json_text(converted);
  EXPECT_NO_THROW(Schema{converted}) << json_text(converted);
}

void check_all_conversions(const ToolSpec& spec, StrictCounts& counts) {
  SCOPED_TRACE(json_text(spec.schema.json()));
  for (const WireSchemaDialect dialect : all_dialects) check_accepted(get_wire_schema(spec, dialect), dialect, false);
  if (const json::object format = make_openai_output_format(spec); format.at("strict") == true) {
    check_accepted(format.at("schema"), WireSchemaDialect::openai, true);
    ++counts.openai;
  }
  if (const json::object* strict = get_anthropic_strict_schema(spec, 24, 16)) {
    check_accepted(*strict, WireSchemaDialect::anthropic, true);
    ++counts.anthropic;
  }
}

/// Generates schemas that mix drafts, with references to arbitrary subschemas.
class SchemaGenerator {
 public:
  explicit SchemaGenerator(unsigned seed) : random_(seed) {}

  json::value generate_root() {
    json::value root = generate_schema("", 3);
    for (const std::string& pointer : reference_pointers_) {
      boost::system::error_code error;
      root.find_pointer(pointer, error)->as_object()["$ref"] = "#" + pointers_[random_() % pointers_.size()];
    }
    return root;
  }

 private:
  template <std::size_t Size>
  const char* choose_from(const std::array<const char*, Size>& choices) {
    return choices.at(random_() % Size);
  }

  json::value generate_leaf(const std::string& pointer) {
    static constexpr std::array leaves{R"({"type":"string"})",
                                       R"({"type":"integer","minimum":0,"exclusiveMinimum":true})",
                                       R"({"type":"string","pattern":"^\\p{L}(?!x)$"})",
                                       R"({"type":["string","null"],"enum":["a","\"",null]})",
                                       R"({"type":"number","nullable":true,"required":true})",
                                       R"({"enum":[1,2.5,"",true,[1]]})",
                                       R"({"enum":[]})",
                                       R"({"const":false,"title":null})",
                                       R"({"type":"array"})",
                                       R"({"type":"object"})",
                                       R"({"type":[]})",
                                       "true",
                                       "false"};
    if (random_() % 4 != 0) return json_of(choose_from(leaves));
    reference_pointers_.push_back(pointer);
    return random_() % 2 == 0 ? json::object() : json::object{{"description", "A reference."}};
  }

  json::value generate_schema(const std::string& pointer, int depth) {
    pointers_.push_back(pointer);
    if (depth == 0 || (!pointer.empty() && random_() % 2 == 0)) return generate_leaf(pointer);
    json::object schema;
    if (pointer.empty() || random_() % 2 == 0) {
      schema["type"] = "object";
      add_named_schemas(schema, "properties", pointer, depth);
      json::array& required = schema["required"].emplace_array();
      for (const auto& property : schema.at("properties").as_object()) {
        if (random_() % 2 == 0) required.emplace_back(property.key());
      }
      if (random_() % 8 == 0) required.emplace_back("undeclared");
    }
    while (schema.empty() || random_() % 3 == 0) add_applicator(schema, pointer, depth);
    return schema;
  }

  void add_named_schemas(json::object& schema, const std::string& keyword, const std::string& pointer, int depth) {
    json::object& named = schema[keyword].emplace_object();
    for (const auto& [name, token] : std::initializer_list<std::pair<const char*, const char*>>{
             {"a", "a"}, {"items", "items"}, {"$top", "$top"}, {"x/y", "x~1y"}, {R"(\p{L})", R"(\p{L})"}}) {
      if (random_() % 3 == 0)
        named[name] = generate_schema((pointer + "/").append(keyword).append("/").append(token), depth - 1);
    }
  }

  void add_applicator(json::object& schema, const std::string& pointer, int depth) {
    static constexpr std::array named_keywords{"$defs", "definitions", "patternProperties", "dependencies"};
    static constexpr std::array list_keywords{"anyOf", "oneOf", "allOf", "items"};
    static constexpr std::array single_keywords{"items", "additionalItems", "additionalProperties", "not", "if",
                                                "then",  "contains",        "propertyNames"};
    const auto kind = random_() % 3;
    std::string keyword = kind == 0 ? choose_from(named_keywords) : choose_from(list_keywords);
    if (kind == 2) keyword = choose_from(single_keywords);
    if (schema.contains(keyword)) return;
    const std::string location = pointer + "/" + keyword;
    if (kind == 0) {
      add_named_schemas(schema, keyword, pointer, depth);
    } else if (kind == 1) {
      json::array& list = schema[keyword].emplace_array();
      while (list.empty() || random_() % 2 == 0) {
        list.push_back(generate_schema(location + "/" + std::to_string(list.size()), depth - 1));
      }
    } else {
      schema[keyword] = generate_schema(location, depth - 1);
    }
  }

  std::mt19937 random_;
  std::vector<std::string> pointers_;
  std::vector<std::string> reference_pointers_;
};

TEST(WireSchemaProperties, EveryProviderAcceptsEveryGeneratedSchema) {
  StrictCounts counts;
  for (unsigned seed = 0; seed < 400 && !HasFailure(); ++seed) {
    check_all_conversions({"f", "", Schema(SchemaGenerator(seed).generate_root())}, counts);
  }
  EXPECT_GT(counts.openai, 10);
  EXPECT_GT(counts.anthropic, 3);
}

/// Converts each schema of the JSON Schema Test Suite, both as a root and as a property in another document.
class WireSchemaSuite : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::is_directory(corpus_)) GTEST_SKIP() << "The JSON Schema Test Suite is not at " << corpus_;
    for (const auto& file : json_files(corpus_ / "remotes")) {
      const std::string path = file.lexically_relative(corpus_ / "remotes").generic_string();
      options_.documents.emplace("http://localhost:1234/" + path, read_json_file(file));
    }
  }

  void check_directory(const std::string& directory, SchemaDialect draft) {
    options_.dialect = draft;
    for (const auto& file : json_files(corpus_ / directory)) {
      const json::value groups = read_json_file(file);
      for (const json::value& group : groups.as_array()) {
        // The validator rejects references to a draft's meta-schema.
        if (json_text(group.at("schema")).find(R"("$ref":"http://json-schema.org)") != std::string::npos ||
            json_text(group.at("schema")).find(R"("$ref":"https://json-schema.org)") != std::string::npos) {
          continue;
        }
        check_group(group);
      }
    }
    EXPECT_GT(checked_value_count_, 900);
  }

 private:
  void check_group(const json::value& group) {
    SCOPED_TRACE(json_text(group.at("description")));
    options_.documents["http://localhost:1234/case"] = group.at("schema");
    const Schema original(group.at("schema"), options_);
    const ToolSpec wrapper{"f", "",
                           Schema(json_of(R"({"properties":{"p":{"$ref":"http://localhost:1234/case"}}})"), options_)};
    StrictCounts counts;
    check_all_conversions({"f", "", original}, counts);
    check_all_conversions(wrapper, counts);
    // A dynamic reference is fixed to one target, so its result may differ.
    if (json_text(group.at("schema")).find("$dynamic") != std::string::npos) return;
    const Schema normalized(schema_conversion::normalize_schema(SchemaAccess::get_program(original)));
    for (const json::value& test : group.at("tests").as_array()) {
      SCOPED_TRACE(json_text(test));
      ++checked_value_count_;
      EXPECT_EQ(normalized.validate(test.at("data")).empty(), test.at("valid").as_bool());
      if (test.at("valid").as_bool()) check_still_valid(wrapper, test.at("data"));
    }
  }

  static void check_still_valid(const ToolSpec& wrapper, const json::value& value) {
    json::object arguments;
    arguments["p"] = value;
    for (const WireSchemaDialect dialect : all_dialects) {
      const json::object& converted = get_wire_schema(wrapper, dialect);
      EXPECT_THAT(Schema(converted).validate(arguments), IsEmpty()) << json_text(converted);
    }
  }

  std::filesystem::path corpus_ = std::filesystem::path(LIBAGENT_SHARED_DIR) / "corpus" / "json-schema";
  SchemaOptions options_;
  int checked_value_count_ = 0;
};

TEST_F(WireSchemaSuite, Draft202012IsAcceptedAndKeepsItsMeaning) {
  check_directory("draft2020-12", SchemaDialect::draft_2020_12);
}

TEST_F(WireSchemaSuite, Draft7IsAcceptedAndKeepsItsMeaning) { check_directory("draft7", SchemaDialect::draft_7); }

}  // namespace
}  // namespace libagent::testing::codecs::wire_schema_properties
