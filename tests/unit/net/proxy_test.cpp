#include "net/client/proxy.hpp"

#include "support/connect_proxy.hpp"
#include "support/namespace.hpp"
#include "unit/net/http_support.hpp"

#include <libagent/core/text.hpp>

namespace libagent::testing {

TEST(Proxy, TheEnvironmentsProxyTunnelsAndTheCertificateIsStillChecked) {
  const ScriptedServer server({{.body = "a"}});
  const ConnectProxy proxy(server.port());
  const ScopedVariable variable("HTTPS_PROXY", proxy.url().c_str());
  const HttpOptions options{.ca_file = server.ca_file()};
  const Url named = Url::parse("https://api.example.test", "url");
  ASSERT_TRUE(choose_proxy(named, std::nullopt));
  EXPECT_EQ(wait(get_each(HttpClient(named, options), 2)), "aa");
  EXPECT_EQ(wait(get_each(HttpClient(Url::parse("https://other.test", "url"), options), 1)), "<tls>");
  EXPECT_THAT(proxy.targets(), ElementsAre("api.example.test:443", "other.test:443"));
  EXPECT_EQ(server.requests().at(0).header("host"), "api.example.test");
}

TEST(Proxy, CredentialsGoToTheProxyAloneAndStayOutOfErrors) {
  const ScriptedServer server({{.body = "a"}});
  const ConnectProxy proxy(server.port(), "Basic " + base64_encode("ann:p@ss"));
  const std::string address = "@127.0.0.1:" + std::to_string(proxy.port());
  EXPECT_EQ(wait(get(client_of(server, {.proxy = "http://ann:p%40ss" + address}))), "a");
  EXPECT_EQ(server.requests().at(0).header("proxy-authorization"), "");

  const auto error = failure_of<Error>(get(client_of(server, {.proxy = "http://ann:hunter2" + address})));
  EXPECT_THAT(error.what(), AllOf(HasSubstr("407"), Not(HasSubstr("hunter2"))));
  EXPECT_FALSE(error.details().retryable);
}

TEST(Proxy, LoopbackNoProxyAndAnEmptyOptionAreDirect) {
  const ScopedVariable variable("ALL_PROXY", "127.0.0.1:9");
  const ScopedVariable exempt("NO_PROXY", "inner.test");
  for (const char* url : {"http://localhost:11434", "https://127.0.0.2", "http://[::1]:80", "https://a.inner.test"}) {
    EXPECT_FALSE(choose_proxy(Url::parse(url, "url"), std::nullopt)) << url;
  }
  const Url outer = Url::parse("https://outer.test", "url");
  EXPECT_EQ(choose_proxy(outer, std::nullopt).value().port, 9);
  EXPECT_FALSE(choose_proxy(outer, ""));
  EXPECT_THAT(thrown_by([&] { choose_proxy(outer, "socks5://127.0.0.1:9"); }).what(), HasSubstr("http://"));
}

TEST(Proxy, PlainHttpUsesTheAbsoluteFormAndReusesTheConnection) {
  const ScriptedServer proxy({{.body = "a"}}, {.tls = false});
  const HttpClient client(Url::parse("http://llm.example.test:8080", "url"),
                          {.proxy = "HTTP://ann:p%40ss@127.0.0.1:" + std::to_string(proxy.port())});
  EXPECT_EQ(wait(get_each(client, 2)), "aa");
  EXPECT_EQ(proxy.connections(), 1U);
  const HttpRequest request{.method = "POST", .target = "/v1?q=1"};
  wait(client.fetch(request, 1));
  const ReceivedRequest received = proxy.requests().back();
  EXPECT_EQ(received.method + " " + received.target, "POST http://llm.example.test:8080/v1?q=1");
  EXPECT_EQ(received.header("host"), "llm.example.test:8080");
  EXPECT_EQ(received.header("proxy-authorization"), "Basic " + base64_encode("ann:p@ss"));

  const HttpRequest invalid_request{.target = "@other.test/"};
  EXPECT_EQ(failure_of<Error>(client.fetch(invalid_request, 1)).code(), ErrorCode::invalid_config);
}

TEST(Proxy, NoProxyEntries) {
  const auto exempt = [](const char* url, const char* list) {
    return is_exempt_from_proxy(Url::parse(url, "url"), list);
  };
  EXPECT_TRUE(exempt("https://a.test", "*"));
  EXPECT_TRUE(exempt("https://x.a.test", "b.test, .A.test"));
  EXPECT_TRUE(exempt("https://a.test:8443", "a.test:8443"));
  EXPECT_TRUE(exempt("https://192.0.2.7", "192.0.2.0/24"));
  EXPECT_TRUE(exempt("https://[2001:db8::1]", "2001:db8::/32"));
  EXPECT_TRUE(exempt("https://x.a.test.", "a.test"));
  EXPECT_TRUE(exempt("https://x.a.test", "a.test."));
  EXPECT_FALSE(exempt("https://nota.test", "a.test,,"));
  EXPECT_FALSE(exempt("https://a.test", "a.test:8443"));
  EXPECT_FALSE(exempt("https://192.0.3.7", "192.0.2.0/24"));
}

}  // namespace libagent::testing
