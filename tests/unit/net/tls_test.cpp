#include "support/connect_proxy.hpp"
#include "unit/net/http_support.hpp"

namespace libagent::testing {
namespace {

Url by_name(const ScriptedServer& server) {
  return Url::parse("https://localhost:" + std::to_string(server.port()), "url");
}

}  // namespace

TEST(Tls, AFaultyCertificateIsRefusedBeforeAnyRequestByAddressOrByName) {
  const std::map<Certificate, std::string> reasons{
      {Certificate::expired, "expired"}, {Certificate::self_signed, "self"}, {Certificate::wrong_host, "mismatch"}};
  for (const auto& [certificate, reason] : reasons) {
    const ScriptedServer server({{.body = "a"}}, {.certificate = certificate});
    for (const auto& client : {client_of(server), HttpClient(by_name(server), {.ca_file = server.ca_file()})}) {
      const auto error = failure_of<Error>(get(client));
      EXPECT_EQ(error.code(), ErrorCode::tls);
      EXPECT_THAT(error.what(), HasSubstr(reason));
      EXPECT_FALSE(error.details().retryable);
    }
    EXPECT_EQ(server.request_count(), 0U);
  }
}

TEST(Tls, AClientThatLacksTheAuthorityGetsNeitherAnothersConnectionNorItsSession) {
  const ScriptedServer server({{.body = "a"}});
  const auto trusting = client_of(server);
  const HttpClient stranger(Url::parse(server.url(), "url"), {});
  const auto scenario = [&]() -> asio::awaitable<std::string> {
    co_await get(trusting);
    co_return co_await get_each(stranger, 1);
  };
  EXPECT_EQ(wait(scenario()), "<tls>");
}

TEST(Tls, NeitherAConnectionNorASessionOutlivesItsCertificate) {
  const ScriptedServer server({{.body = "a"}}, {.certificate = Certificate::expiring});
  const auto client = client_of(server);
  const auto scenario = [&]() -> asio::awaitable<std::string> {
    const std::string before = co_await get_each(client, 2);
    co_await sleep_for(3100ms);
    const std::string after = co_await get_each(client, 1);
    co_return before + after;
  };
  EXPECT_EQ(wait(scenario()), "aa<tls>");
}

TEST(Tls, AnotherNameForTheServerGetsNeitherItsConnectionNorItsSession) {
  const ScriptedServer server({{.body = "a"}});
  const ConnectProxy proxy(server.port());
  const HttpOptions options{.ca_file = server.ca_file(), .proxy = proxy.url()};
  const HttpClient named(Url::parse("https://llm.example.test", "url"), options);
  const HttpClient misnamed(Url::parse("https://llm.other.test", "url"), options);
  const auto scenario = [&]() -> asio::awaitable<std::string> {
    co_await get(named);
    co_return co_await get_each(misnamed, 1);
  };
  EXPECT_EQ(wait(scenario()), "<tls>");
}

TEST(Tls, SslCertFileNamesTheSystemsRootsAndAnExtraAuthorityAddsToThem) {
  const ScriptedServer known({{.body = "a"}});
  const ScriptedServer extra({{.body = "b"}});
  const ScopedVariable roots("SSL_CERT_FILE", known.ca_file().c_str());
  EXPECT_EQ(wait(get(HttpClient(by_name(known), {}))), "a");
  EXPECT_EQ(wait(get(HttpClient(by_name(known), {.ca_file = extra.ca_file()}))), "a");
  EXPECT_EQ(wait(get(HttpClient(by_name(extra), {.ca_file = extra.ca_file()}))), "b");
}

TEST(Tls, SniCarriesANameButNeverAnAddress) {
  const ScriptedServer server({{.body = "a"}});
  wait(get(HttpClient(by_name(server), {.ca_file = server.ca_file()})));
  wait(get(client_of(server)));
  EXPECT_EQ(server.requests().at(0).server_name, "localhost");
  EXPECT_EQ(server.requests().at(1).server_name, "");
}

TEST(Tls, ATrailingDotIsNeitherVerifiedNorSentBySni) {
  const ScriptedServer server({{.body = "a"}});
  const Url url = Url::parse("https://localhost.:" + std::to_string(server.port()), "url");
  EXPECT_EQ(wait(get(HttpClient(url, {.ca_file = server.ca_file()}))), "a");
  EXPECT_EQ(server.requests().at(0).server_name, "localhost");
}

TEST(Tls, NewConnectionsResumeTheSession) {
  const ScriptedServer server({{.headers = {{"Connection", "close"}}, .body = "a"}});
  EXPECT_EQ(wait(get_each(client_of(server), 3)), "aaa");
  EXPECT_FALSE(server.requests().at(0).resumed);
  EXPECT_TRUE(server.requests().at(1).resumed);
  EXPECT_TRUE(server.requests().at(2).resumed);
}

TEST(Tls, AnUnreadableAuthorityFileIsNamed) {
  const auto error = thrown_by([] { HttpClient(Url::parse("https://localhost", "url"), {.ca_file = "/no/such.pem"}); });
  EXPECT_THAT(error.what(), HasSubstr("/no/such.pem"));
}

}  // namespace libagent::testing
