#include <libagent/core/error.hpp>
#include <libagent/core/schema.hpp>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace libagent::json_schema_suite {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

json::value read_json(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return json::parse(text.str());
}

/// Runs the required tests of json-schema-org/JSON-Schema-Test-Suite. docs/schemas.md lists those that fail.
class JsonSchemaSuite : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!fs::is_directory(corpus_)) GTEST_SKIP() << "The JSON Schema Test Suite is not at " << corpus_;
    const fs::path remotes = corpus_ / "remotes";
    for (const auto& entry : fs::recursive_directory_iterator(remotes)) {
      if (!entry.is_regular_file()) continue;
      const std::string uri = "http://localhost:1234/" + entry.path().lexically_relative(remotes).generic_string();
      options_.documents.emplace(uri, read_json(entry.path()));
    }
  }

  void run(const std::string& folder, SchemaDialect dialect) {
    options_.dialect = dialect;
    for (const auto& entry : fs::directory_iterator(corpus_ / folder)) {
      const json::value groups = read_json(entry.path());
      for (const json::value& group : groups.as_array()) {
        for (const json::value& test : group.at("tests").as_array()) {
          const std::string name = entry.path().stem().string() + " / " + group.at("description").as_string().c_str() +
                                   " / " + test.at("description").as_string().c_str();
          SCOPED_TRACE(name);
          ++total;
          if (!passes(group.at("schema"), test.at("data"), test.at("valid").as_bool())) failed.push_back(name);
        }
      }
    }
  }

  int total = 0;
  std::vector<std::string> failed;

 private:
  bool passes(const json::value& source, const json::value& data, bool valid) const {
    try {
      const Schema schema(source, options_);
      json::value conformed = data;
      const bool accepted = schema.conform(conformed).empty();
      EXPECT_TRUE(accepted || !valid) << "conform refuses a valid value";
      EXPECT_TRUE(!accepted || schema.validate(conformed).empty()) << "conform leaves an invalid value";
      return schema.validate(data).empty() == valid;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("://json-schema.org/"));
      return false;
    }
  }

  fs::path corpus_ = fs::path(LIBAGENT_SHARED_DIR) / "corpus" / "json-schema";
  SchemaOptions options_;
};

TEST_F(JsonSchemaSuite, Draft202012FailsOnlyWhereTheMetaSchemaIsNeeded) {
  run("draft2020-12", SchemaDialect::draft_2020_12);
  EXPECT_EQ(total, 1299);
  EXPECT_THAT(failed, ::testing::UnorderedElementsAre(
                          "defs / validate definition against metaschema / valid definition schema",
                          "defs / validate definition against metaschema / invalid definition schema",
                          "ref / remote ref, containing refs itself / remote ref valid",
                          "ref / remote ref, containing refs itself / remote ref invalid"));
}

TEST_F(JsonSchemaSuite, Draft7FailsOnlyWhereTheMetaSchemaIsNeeded) {
  run("draft7", SchemaDialect::draft_7);
  EXPECT_EQ(total, 927);
  EXPECT_THAT(failed, ::testing::UnorderedElementsAre(
                          "definitions / validate definition against metaschema / valid definition schema",
                          "definitions / validate definition against metaschema / invalid definition schema",
                          "ref / remote ref, containing refs itself / remote ref valid",
                          "ref / remote ref, containing refs itself / remote ref invalid"));
}

}  // namespace
}  // namespace libagent::json_schema_suite
