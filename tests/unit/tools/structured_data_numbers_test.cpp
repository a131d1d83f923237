#include "support/fixtures.hpp"
#include "support/random_numbers.hpp"

namespace libagent::testing {
namespace {

class StructuredDataNumbers : public ::testing::Test {
 protected:
  StructuredDataNumbers() {
    for (const Tool& tool : structured_data_tools()) context.available.add(tool);
  }

  ToolOutput call_data_tool(const std::string& name, const std::string& arguments) {
    return wait(context.call_tool("structured_data_" + name, parse_json(arguments).value().as_object()));
  }

  void put_document(const std::string& key, const std::string& text) {
    wait(context.memory().put({context.document_scope(), "default", key}, text));
  }

  std::string query_keys(const std::string& arguments) {
    const json::value page = call_data_tool("query", arguments).json();
    std::string keys;
    for (const auto& item : page.at("items").as_array()) keys += item.at("key").as_string();
    return keys;
  }

  StandaloneContext context;
};

TEST_F(StructuredDataNumbers, DoublesRoundTripAndMatchFilters) {
  for (const double number : make_random_doubles(200)) {
    const std::string document = R"({"n":)" + json_text(number) + "}";
    call_data_tool("save", R"({"key": "a", "data": )" + document + "}");
    const ToolOutput output = call_data_tool("get", R"({"key": "a"})");
    ASSERT_EQ(output.text(), document);
    ASSERT_EQ(output.json().at("n").to_number<double>(), number);
    ASSERT_EQ(query_keys(R"({"filter": )" + document + "}"), "a") << document;
  }
}

TEST_F(StructuredDataNumbers, OversizedIntegersOfTheHostKeepTheirDigitsAndTheirOrder) {
  put_document("a", R"({"n":100000000000000000001})");
  put_document("b", R"({"n":100000000000000000000})");
  put_document("c", R"({"n":99999999999999999999})");
  put_document("d", R"({"n":-9223372036854775808})");
  put_document("e", R"({"n":-9223372036854775809})");
  put_document("f", "123456789012345678901234567890");
  EXPECT_EQ(call_data_tool("get", R"({"key": "a"})").text(), R"({"n":100000000000000000001})");
  EXPECT_EQ(call_data_tool("get", R"({"key": "f"})").text(), "123456789012345678901234567890");
  EXPECT_THAT(call_data_tool("query", "{}").text(), HasSubstr(R"({"n":99999999999999999999})"));
  EXPECT_EQ(query_keys(R"({"order_by": "n"})"), "fedcba");
  EXPECT_EQ(query_keys(R"({"filter": {"n": 1e20}})"), "b");
  EXPECT_EQ(query_keys(R"({"filter": {"n": {"gt": 1e20}}})"), "a");
  EXPECT_EQ(query_keys(R"({"filter": {"n": {"contains": "9"}}})"), "");
}

}  // namespace
}  // namespace libagent::testing
