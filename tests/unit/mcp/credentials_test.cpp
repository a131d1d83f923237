// Which parts of an MCP server's environment, arguments, headers and URL are redacted.

#include "unit/mcp/mcp_support.hpp"

namespace libagent::testing {
namespace {

std::string redact_variable(const std::string& name, const std::string& value, std::size_t min_length = 8) {
  MCPEndpoint server = peer_child();
  server.env[name] = value;
  const MCPClient client(server);
  return redact(value, min_length);
}

TEST(MCPCredentials, APasswordInAConnectionStringIsRedactedUnderAnyName) {
  for (const std::string pattern :
       {"postgresql://app:%@db.example.test/orders", "https://app:%@example.test/?region=eu-central",
        "host=db.example.test password=% dbname=orders", "host=db.example.test password = '%' dbname=orders",
        "Server=db.example.test;User Id=app;Password=%;Encrypt=true", "Driver={ODBC};UID=app;PWD={%};Database=orders",
        "jdbc:sqlserver://db.example.test;user=app;password=%", "jdbc:oracle:thin:app/%@db.example.test:1521:orders",
        "AccountName=orders;AccountKey=%;EndpointSuffix=example.test", "app:%@tcp(db.example.test:3306)/orders",
        "file:orders.db?mode=ro&_auth_pass=%&cache=shared", "-Xmx1g -Ddb.password=% -Dregion=eu-central",
        R"({"Authorization": "Bearer %", "Version": "2022-06-28"})"}) {
    for (const char* password : {"canary-0123456789", "canary/01234+56789=="}) {
      const auto substitute = [&](const char* text) {
        return std::string(pattern).replace(pattern.find('%'), 1, text);
      };
      EXPECT_EQ(redact_variable("UPSTREAM", substitute(password)), substitute("[redacted]"));
    }
  }
}

TEST(MCPCredentials, SettingsAreNotRedacted) {
  for (const auto& [name, value] : std::map<std::string, std::string>{
           {"CASSANDRA_KEYSPACE", "production_orders"},
           {"AUTH_URL", "https://login.example.test:8443/users/ada@example.test"},
           {"GOOGLE_APPLICATION_CREDENTIALS", "/etc/example/service-account.json"},
           {"UPSTREAM", "host=db.example.test sslkey=/etc/example/client keyspace=production_orders"},
           {"SCRIPT", "PWD=/srv/example/orders TOKEN=$UPSTREAM_TOKEN run"}}) {
    EXPECT_EQ(redact_variable(name, value), value);
  }
}

TEST(MCPCredentials, AnAuthUrlWithAShortPasswordIsRedactedFromToolResults) {
  EXPECT_EQ(redact_variable("AUTH_DB_URL", "postgresql://app:short@db.example.test/auth", 16), "[redacted]");
}

TEST(MCPCredentials, FlagsAreClassifiedByTheirWords) {
  MCPEndpoint server = peer_child();
  server.args = {"--db-pass",       "canary-first", "--pat=canary-second", "--partition-key",
                 "customer_number", "--monkey",     "capuchin-1"};
  const MCPClient client(server);
  EXPECT_EQ(redact("canary-first canary-second customer_number capuchin-1"),
            "[redacted] [redacted] customer_number capuchin-1");
}

TEST(MCPCredentials, HeadersAndQueryParametersAreClassifiedByTheirWords) {
  const FakeMCP fake("[]", "{}");
  MCPEndpoint server(fake.server.url() + "/?keyspace=production_orders&db%5Fpass=canary-first" +
                     "&upstream=redis%3A%2F%2F%3Acanary-second%40cache");
  server.headers = {{"X-Database", "postgresql://app:canary-third@db/orders"}, {"X-Partition-Key", "customer_number"}};
  const MCPClient client(server);
  EXPECT_EQ(redact("canary-first canary-second canary-third production_orders customer_number"),
            "[redacted] [redacted] [redacted] production_orders customer_number");
}

}  // namespace
}  // namespace libagent::testing
