#include "support/fixtures.hpp"

namespace libagent::testing {
namespace {

class StructuredData : public ::testing::TestWithParam<std::string> {
 protected:
  StructuredData() {
    if (GetParam() == "sqlite") context.scope.memory = open_memory("sqlite:" + folder / "store.db");
    use({});
  }

  void use(const StructuredDataOptions& options) {
    context.available = ToolRegistry();
    for (const Tool& tool : structured_data_tools(options)) context.available.add(tool);
  }

  json::value call(const std::string& tool, const std::string& arguments) {
    return wait(context.call_tool("structured_data_" + tool, json_of(arguments).as_object())).json();
  }

  void save(const std::string& key, const std::string& data) {
    call("save", R"({"key": ")" + key + R"(", "data": )" + data + "}");
  }

  std::string refusal(const std::string& tool, const std::string& arguments) {
    return thrown_by<ToolError>([&] { call(tool, arguments); }).what();
  }

  // The keys of every page, with a bar between pages.
  std::string pages(const std::string& arguments, const std::string& tool = "query") {
    json::object next = json_of(arguments).as_object();
    for (std::string keys;; keys += "|") {
      const json::value reply = call(tool, json_text(next));
      for (const auto& item : reply.at(tool == "query" ? "items" : "keys").as_array()) {
        keys += (item.is_string() ? item : item.at("key")).as_string();
      }
      if (reply.at("next_cursor").is_null()) return keys;
      next["cursor"] = reply.at("next_cursor");
    }
  }

  std::string matching(const std::string& filter) { return pages(R"({"filter": )" + filter + "}"); }

  TemporaryDirectory folder;
  StandaloneContext context;
};

TEST_P(StructuredData, SavesGetsListsAndDeletes) {
  save("a", R"({"n": 1})");
  save("a", R"({"n": 2.5, "text": "nul \u0000 é"})");
  EXPECT_EQ(call("get", R"({"key": "a"})"), json_of(R"({"n": 2.5, "text": "nul \u0000 é"})"));
  EXPECT_EQ(call("get", R"({"namespace": "other", "key": "a"})"), nullptr);
  EXPECT_EQ(call("list_keys", "{}"), json_of(R"({"keys": ["a"], "next_cursor": null})"));
  EXPECT_EQ(call("delete", R"({"key": "a"})"), json_of(R"({"deleted": true})"));
  EXPECT_EQ(call("delete", R"({"key": "a"})"), json_of(R"({"deleted": false})"));
  for (const Tool& tool : context.available) EXPECT_TRUE(tool.base().idempotent()) << tool.name();
}

TEST_P(StructuredData, TakesTypedValuesInOrder) {
  using Prices = std::map<std::string, double>;
  const Prices prices = {{"tea", 0.1 + 0.2}};
  wait(context.call_tool("structured_data_save", "shop", "prices", prices));
  EXPECT_THAT(wait(context.call_tool<Prices>("structured_data_get", "shop", "prices")), SizeIs(1));
  EXPECT_FALSE(wait(context.call_tool<std::optional<Prices>>("structured_data_get", "shop", "none")));
  EXPECT_THAT(wait(context.call_tool("structured_data_query", "shop", prices)).json().at("items").as_array(),
              SizeIs(1));
}

TEST_P(StructuredData, FiltersOnFields) {
  save("a", R"({"n": 1, "who": {"name": "Ana", "age": 3}, "tags": ["x", "y"]})");
  save("b", R"({"n": 2.0, "who": {"name": "Banana"}, "tags": [], "v1.2": true})");
  save("c", R"({"n": "3"})");
  save("d", "[9007199254740993]");
  for (const auto& [filter, keys] : {std::pair("{}", "abcd"),
                                     {R"({"n": 2})", "b"},
                                     {R"({"n": null})", "d"},
                                     {R"({"n": {"ne": 1}})", "bcd"},
                                     {R"({"n": {"lt": 2}})", "a"},
                                     {R"({"n": {"lte": 2}})", "ab"},
                                     {R"({"n": {"$gt": 1}})", "b"},
                                     {R"({"n": {"gte": 1, "lt": 2}})", "a"},
                                     {R"({"n": {"in": [1, "3"]}})", "ac"},
                                     {R"({"n": 1, "who.name": "Banana"})", ""},
                                     {R"({"who.name": {"contains": "nan"}})", "b"},
                                     {R"({"who": {"eq": {"age": 3, "name": "Ana"}}})", "a"},
                                     {R"({"tags": {"contains": "y"}})", "a"},
                                     {R"({"tags.1": "y"})", "a"},
                                     {R"({"v1.2": true})", "b"},
                                     {R"({"0": {"gt": 9007199254740992}})", "d"}}) {
    EXPECT_EQ(matching(filter), keys) << filter;
  }
  EXPECT_THAT(refusal("query", R"({"filter": {"n": {"like": 1}}})"), HasSubstr("'like' is not one of eq"));
  EXPECT_THAT(refusal("query", R"({"filter": {"n": {"in": 1}}})"), HasSubstr("needs an array"));
  EXPECT_THAT(refusal("query", R"({"filter": {"n": ")" + std::string(9000, 'x') + "\"}}"), HasSubstr("at most 8192"));
}

TEST_P(StructuredData, OrdersMixedTypesAndPages) {
  char key = 'a';
  for (const std::string value : {"{}", "[1]", "\"10\"", "10", "9.5", "true", "null", "10.0"}) {
    save(std::string(1, key++), R"({"v": )" + value + "}");
  }
  EXPECT_EQ(pages(R"({"order_by": "v", "limit": 3})"), "gfe|dhc|ba");
  EXPECT_EQ(pages(R"({"order_by": "v", "descending": true})"), "abcdhefg");
  EXPECT_EQ(pages(R"({"descending": true, "limit": 4})"), "hgfe|dcba");
  EXPECT_EQ(pages(R"({"limit": 4})"), "abcd|efgh");
  EXPECT_EQ(pages(R"({"limit": 5})", "list_keys"), "abcde|fgh");
  EXPECT_THAT(refusal("query", R"({"order_by": "v", "cursor": "x"})"), HasSubstr("next_cursor"));
}

TEST_P(StructuredData, ReadsMoreThanOneBatch) {
  for (int i = 0; i < 128; ++i) save(std::to_string(i), R"({"n": )" + std::to_string(i) + "}");
  EXPECT_EQ(pages(R"({"filter": {"n": {"in": [0, 99, 127]}}, "order_by": "n"})"), "099127");
}

TEST_P(StructuredData, BoundsDocumentsScansAndReplies) {
  for (const char* key : {"a", "b", "c", "d", "e"}) save(key, R"({"k": ")" + std::string(key) + "\"}");
  use({.max_document_bytes = 10, .max_reply_bytes = 1});
  EXPECT_THAT(refusal("save", R"({"key": "k", "data": "123456789"})"), HasSubstr("11 bytes as JSON"));
  EXPECT_EQ(pages("{}"), "a|b|c|d|e");
  for (const auto& options : {StructuredDataOptions{.max_scanned_documents = 2}, {.max_scanned_bytes = 15}}) {
    use(options);
    EXPECT_EQ(matching(R"({"k": {"in": ["a", "e"]}})"), "a||e");
    EXPECT_THAT(refusal("query", R"({"order_by": "k"})"), HasSubstr("too large"));
  }
  EXPECT_THAT(thrown_by([&] { use({.max_reply_bytes = 0}); }).what(), HasSubstr("max_reply_bytes"));
}

TEST_P(StructuredData, RefusesWhatCouldNotBeReadBack) {
  EXPECT_THAT(refusal("save", R"({"key": "", "data": 1})"), HasSubstr("key"));
  EXPECT_THAT(refusal("save", R"({"key": "a\u0000b", "data": 1})"), HasSubstr("key must be UTF-8 text without NUL"));
  EXPECT_THAT(refusal("list_keys", R"({"namespace": ")" + std::string(513, 'x') + "\"}"), HasSubstr("namespace must"));
  EXPECT_THAT(refusal("save", R"({"key": "k", "data": null})"), HasSubstr("data"));
  EXPECT_THROW(wait(context.call_tool("structured_data_save", "default", "k", "\xff")), InvalidArguments);
  EXPECT_EQ(pages("{}"), "");
}

TEST_P(StructuredData, SharesDocumentsAsFarAsTheHostsScopeAndNoFurther) {
  // Where a document saved in tenant t, session s and run r can be seen from, changing one of them at a time.
  const auto seen_from = [&](const StructuredDataOptions& options, const std::string& key) {
    use(options);
    std::string places;
    for (const std::string place : {"tsr", "tsR", "tSr", "Tsr"}) {
      context.scope.tenant = place[0];
      context.scope.session_id = place[1];
      context.scope.run_id = place[2];
      if (places.empty()) save(key, "1");
      if (pages("{}", "list_keys") == key) places += place + " ";
    }
    return places;
  };
  EXPECT_EQ(seen_from({}, "a"), "tsr tsR ");
  EXPECT_EQ(seen_from({.scope = DataScope::run}, "b"), "tsr tSr ");
  EXPECT_EQ(seen_from({.scope = DataScope::tenant}, "c"), "tsr tsR tSr ");
  EXPECT_EQ(seen_from({.scope = [](const AgentContext& call) { return call.session_id(); }}, "d"), "tsr tsR ");
  use({.scope = [](const AgentContext&) { return ""; }});
  EXPECT_THAT(thrown_by([&] { call("list_keys", "{}"); }).what(), HasSubstr("scope is empty"));
}

TEST_P(StructuredData, CannotReachTheLibrarysOwnDocuments) {
  EXPECT_THAT(refusal("save", R"({"namespace": "libagent.runs", "key": "r", "data": 1})"), HasSubstr("libagent."));
  EXPECT_THAT(refusal("query", R"({"namespace": "libagent.window"})"), HasSubstr("libagent."));
}

TEST_P(StructuredData, NoArgumentLeavesTheScope) {
  context.scope.session_id = "s/1";
  save("secret", "1");
  context.scope.session_id = "s";
  for (const std::string space : {"default", "1/default", "../s/1/default", "%", "' OR 1=1 --", ""}) {
    const std::string start = R"({"namespace": ")" + space + "\"";
    EXPECT_EQ(pages(start + "}") + pages(start + "}", "list_keys"), "");
    EXPECT_EQ(call("get", start + R"(, "key": "secret"})"), nullptr);
    EXPECT_EQ(call("delete", start + R"(, "key": "secret"})").at("deleted"), false);
  }
  EXPECT_THAT(refusal("get", R"({"key": "secret", "session_id": "s/1"})"), HasSubstr("session_id"));
}

INSTANTIATE_TEST_SUITE_P(Memory, StructuredData, ::testing::Values("memory"));
#ifdef LIBAGENT_WITH_SQLITE
INSTANTIATE_TEST_SUITE_P(Sqlite, StructuredData, ::testing::Values("sqlite"));
#endif

}  // namespace
}  // namespace libagent::testing
