#include "builtin_test_support.hpp"
#include "http/scope.hpp"

namespace libagent::testing {
namespace {

using namespace std::string_literals;

struct FixedQueryCase {
  std::string base_query;
  std::vector<std::string> rejected_names;
  std::vector<std::string> allowed_names;
};

std::vector<FixedQueryCase> make_fixed_query_cases() {
  return {
      {"tenant=ours",
       {"tenant",     "Tenant",    "TENANT",     "tenant[]", "tenant[x]",  "tenant[0][x]", "[tenant]",
        "[]tenant",   "]tenant",   "tenant]",    "tenant[",  "tenant.id",  ".tenant",      " tenant",
        "tenant ",    "+tenant",   "\ttenant",   "%74enant", "%2574enant", "%u0074enant",  "tenant%5B%5D",
        "tenant\0x"s, "\0tenant"s, "tenant%00x", "x;tenant", "x&tenant",   "tenant=x",     "['tenant']"},
       {"tenant_name", "tenants", "tenant-id", "subtenant", "tenant name", "filter[tenant]", "x=tenant", "", "[]"}},
      {"tenant_id=1",
       {"tenant.id", "tenant id", "tenant+id", "tenant[id", " Tenant.Id", "tenant.id[]", "tenant_id[x]"},
       {"tenant", "tenant[id]", "tenant_ids", "tenant.name"}},
      {"tenant.id=1", {"tenant_id", "tenant id", "tenant[id]", "tenant", "tenant.id.x"}, {"tenant.name", "id"}},
      {"filter%5Btenant%5D=1",
       {"filter", "filter[]", "filter[0]", "filter[tenant][ne]", "filter.tenant", "Filter['Tenant']",
        "[filter][tenant]"},
       {"filter[status]", "filter.status", "tenant", "filters"}},
      {"ids%5B0%5D=1", {"ids", "ids[]", "ids[1]"}, {"id"}},
      {"a=1;b=2&flag&c=x%26d%3D1", {"a", "b", "flag", "c"}, {"d", "x"}},
      {"kind=1&caf%C3%A9=2", {"\u212Aind", "k\u0131nd", "CAF\u00C9"}, {"cafe", "\u00E9", "\xFF"}},
      {"x=1", {"_method", "_METHOD", ".method", " _method", "_method[]"}, {"method", "payment_method"}},
  };
}

UrlScope make_scope(const std::string& base_query) {
  return UrlScope(Url::parse("http://127.0.0.1/api?" + base_query, "base_url"));
}

TEST(HttpFixedQuery, NoSpellingOfAProtectedNameIsSent) {
  for (const auto& test_case : make_fixed_query_cases()) {
    const UrlScope scope = make_scope(test_case.base_query);
    for (const auto& name : test_case.rejected_names) {
      SCOPED_TRACE(test_case.base_query + " and " + name);
      const json::object query{{name, "other"}};
      EXPECT_THAT(thrown_by<ToolError>([&] { scope.target("a", query); }).what(), HasSubstr("is not allowed"));
      EXPECT_EQ(scope.redirect("/api/a", "b?" + percent_encode(name) + "=other&page=2"),
                "/api/b?" + test_case.base_query + "&page=2");
    }
  }
}

TEST(HttpFixedQuery, UnrelatedNamesAreSent) {
  for (const auto& test_case : make_fixed_query_cases()) {
    const UrlScope scope = make_scope(test_case.base_query);
    for (const auto& name : test_case.allowed_names) {
      const std::string parameter = percent_encode(name) + "=1";
      const std::string expected = "/api/a?" + test_case.base_query + "&" + parameter;
      EXPECT_EQ(scope.target("a", {{name, 1}}), expected);
      EXPECT_EQ(scope.redirect("/api/b", "a?" + parameter), expected);
    }
  }
}

TEST(HttpFixedQuery, SeparatorsInValuesAndPathsDoNotSetAProtectedName) {
  const UrlScope scope = make_scope("tenant=ours");
  EXPECT_EQ(scope.target("a", {{"q", "1;tenant=x&tenant=y"}}), "/api/a?tenant=ours&q=1%3Btenant%3Dx%26tenant%3Dy");
  EXPECT_EQ(scope.redirect("/api/a", "b?q=1;Tenant=x;r=2&+tenant=y&s=a;b"), "/api/b?tenant=ours&q=1;r=2&s=a;b");
  for (const std::string path : {"a;tenant=x", "a%3Ftenant=x", "a%3Fq=1&Tenant=x", "a%253Ftenant%253Dx"}) {
    EXPECT_THAT(thrown_by<ToolError>([&] { scope.target(path, {}); }).what(), HasSubstr("not allowed")) << path;
    EXPECT_EQ(scope.redirect("/api/a", path), std::nullopt) << path;
  }
  EXPECT_EQ(scope.target("tenant/a;v=2", {}), "/api/tenant/a;v=2?tenant=ours");
}

TEST(HttpFixedQuery, TheServerReceivesOnlyTheFixedValue) {
  const ScriptedServer server({{.status = 302, .headers = {{"Location", "b?tenant%5B%5D=other&x=1"}}}, ServerReply()},
                              without_tls);
  const Tool tool = make_http_tool(server.url() + "/api?tenant=ours");
  EXPECT_THAT(refusal_of(tool, json_of(R"({"path":"a","query":{"Tenant":"other"}})")), HasSubstr("'Tenant'"));
  reply_of(tool, json_of(R"({"path":"a","query":{"tenants":"all"}})"));
  EXPECT_EQ(server.requests().at(0).target, "/api/a?tenant=ours&tenants=all");
  EXPECT_EQ(server.requests().at(1).target, "/api/b?tenant=ours&x=1");
}

}  // namespace
}  // namespace libagent::testing
