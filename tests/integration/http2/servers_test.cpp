// HTTP/2 against nginx and Go's server, each as a gateway in front of a scripted server.

#include "support/cli.hpp"
#include "support/reserved_port.hpp"
#include "support/running_server.hpp"
#include "support/server_directory.hpp"
#include "testing/server/certificates.hpp"

#include <libagent/net/http_client.hpp>

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/use_future.hpp>
#include <openssl/pem.h>

#include <filesystem>
#include <fstream>

#ifdef LIBAGENT_WITH_HTTP2
namespace libagent::testing {
namespace {

constexpr const char* nginx_program = "/usr/sbin/nginx";
constexpr std::size_t download_bytes = 2'000'000;

ServerReply echo_or_download(const ReceivedRequest& request) {
  if (request.target == "/download") return {.body = std::string(download_bytes / 100, 'x'), .repeat = 100};
  return {.body = request.body};
}

struct PausedDownload final : ResponseSink {
  void on_head(ResponseHead response_head) override { head = std::move(response_head); }
  void on_body(std::string_view bytes) override { byte_count += bytes.size(); }
  bool congested() override { return is_paused && head.status != 0; }
  asio::awaitable<void> drained() override {
    while (is_paused) co_await sleep_for(1ms);
  }

  ResponseHead head;
  std::size_t byte_count = 0;
  bool is_paused = true;
};

class Http2Gateway : public ::testing::Test {
 protected:
  /// The certificate and then its key.
  std::string format_identity() {
    const std::unique_ptr<BIO, decltype(&BIO_free)> pem(BIO_new(BIO_s_mem()), BIO_free);
    PEM_write_bio_X509(pem.get(), SSL_CTX_get0_certificate(tls.native_handle()));
    PEM_write_bio_PrivateKey(pem.get(), SSL_CTX_get0_privatekey(tls.native_handle()), nullptr, nullptr, 0, nullptr,
                             nullptr);
    char* bytes = nullptr;
    const auto size = static_cast<std::size_t>(BIO_get_mem_data(pem.get(), &bytes));
    return {bytes, size};
  }

  std::unique_ptr<ServerDirectory> start_nginx(const std::string& upstream_url, int requests_per_connection) {
    auto directory = std::make_unique<ServerDirectory>(R"x(kill "$(cat nginx.pid)")x");
    directory->write_file("identity.pem", format_identity());
    std::ostringstream config;
    config << "pid nginx.pid; error_log log; events {} http { access_log off; client_max_body_size 0;";
    for (const char* name : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"}) config << name << "_temp_path temp;";
    config << "server { listen 127.0.0.1:" << port.number() << " ssl http2;"
           << "ssl_certificate identity.pem; ssl_certificate_key identity.pem; http2_max_concurrent_streams 16;"
           << "keepalive_requests " << requests_per_connection << ";"
           << "add_header x-connection $connection; add_header x-protocol $server_protocol;"
           << "location / { proxy_pass " << upstream_url << "; proxy_http_version 1.1; proxy_buffering off; } } }";
    directory->write_file("nginx.conf", config.str());
    directory->run_command({nginx_program, "-p", "./", "-c", "nginx.conf", "-e", "log"});
    return directory;
  }

  std::string get_url() const { return "https://127.0.0.1:" + port.number(); }

  template <class T>
  T run_to_completion(asio::awaitable<T> work) {
    auto result = asio::co_spawn(context, std::move(work), asio::use_future);
    context.restart();
    while (result.wait_for(0s) != std::future_status::ready) context.run_one();
    return result.get();
  }

  asio::awaitable<void> post_once(std::string body) const {
    const HttpRequest request{.method = "POST", .body = {body}, .repeatable = false};
    const HttpResponse response = co_await client.fetch(request, body.size());
    EXPECT_TRUE(response.body == body) << response.status;
    EXPECT_EQ(response.header("x-protocol"), "HTTP/2.0");
  }

  /// Starts requests that are not repeatable, and returns a function that checks that each arrived exactly once.
  std::function<void()> start_posts(int count) {
    auto results = std::make_shared<std::vector<std::future<void>>>();
    for (int i = 0; i < count; ++i) {
      const std::string padding(i == 0 ? 1'000'000 : 100, '.');
      results->push_back(asio::co_spawn(context, post_once(std::to_string(i) + padding), asio::use_future));
    }
    return [this, results, count] {
      context.restart();
      context.run();
      for (auto& result : *results) result.get();
      EXPECT_EQ(std::ranges::count(upstream.requests(), "POST", &ReceivedRequest::method), count);
    };
  }

  /// Calls `cause_goaway` while flow control holds a download in mid-stream.
  void expect_streams_to_survive(const std::function<void()>& cause_goaway) {
    const HttpRequest download_request{.target = "/download"};
    PausedDownload download;
    auto downloaded = asio::co_spawn(context, client.send(download_request, download), asio::use_future);
    while (download.head.status == 0 && context.run_one() > 0) continue;
    // Fewer than the stream limit, so that only GOAWAY can move the probe to another connection.
    const auto check_posts = start_posts(12);
    cause_goaway();
    const HttpRequest probe;
    EXPECT_TRUE(comes_true([&] {
      return run_to_completion(client.fetch(probe, 10)).header("x-connection") != download.head.header("x-connection");
    }));
    download.is_paused = false;
    check_posts();
    downloaded.get();
    EXPECT_EQ(download.byte_count, download_bytes);
  }

  asio::ssl::context tls{asio::ssl::context::tls_server};
  TestAuthority authority{tls.native_handle(), Certificate::valid};
  ReservedPort port;
  ScriptedServer upstream{echo_or_download, {.tls = false}};
  HttpOptions http{.ca_file = authority.file(), .timeouts = {.total = 60s}, .http2 = true};
  HttpClient client{Url::parse(get_url(), "url"), http};
  asio::io_context context;
};

class Http2Nginx : public Http2Gateway {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(nginx_program)) GTEST_SKIP() << "nginx is not installed";
  }
};

TEST_F(Http2Nginx, StreamsSurviveAReload) {
  const auto nginx = start_nginx(upstream.url(), 1'000'000);
  expect_streams_to_survive(
      [&] { nginx->run_command({nginx_program, "-p", "./", "-c", "nginx.conf", "-e", "log", "-s", "reload"}); });
}

TEST_F(Http2Nginx, EachRequestArrivesOnceThoughConnectionsServeOnlyAFew) {
  const auto nginx = start_nginx(upstream.url(), 5);
  start_posts(60)();
}

TEST_F(Http2Nginx, McpWorksThroughIt) {
  const MCPServer mcp_server({add_tool()});
  const RunningServer running(mcp_server.http_handler());
  const auto nginx = start_nginx(running.server.url(), 1000);
  const auto endpoints = parse_mcp_config(R"({"mcpServers": {"sums": {"url": ")" + get_url() + R"(/mcp"}}})");
  const json::object arguments{{"a", 1}, {"b", 2}};
  for (const MCPProtocol protocol : {MCPProtocol::handshake, MCPProtocol::stateless}) {
    const MCPClient mcp_client(endpoints.at(0), {.protocol = protocol, .http = http});
    EXPECT_EQ(result_text(wait(mcp_client.call_tool("add", arguments)).content), "3");
    wait(mcp_client.close());
  }
}

TEST_F(Http2Gateway, StreamsSurviveAGoawayFromGosServer) {
  const TemporaryDirectory directory;
  const std::string source = LIBAGENT_SOURCE_DIR "/tests/integration/http2/gateway.go";
  const auto build =
      run_process({"/usr/bin/env", "go", "build", "-o", directory / "gateway", source}, {.timeout = 300s});
  if (build.status == 127) GTEST_SKIP() << "Go is not installed";
  ASSERT_EQ(build.status, 0) << build.err;
  const std::string identity_file = directory / "identity.pem";
  std::ofstream(identity_file) << format_identity();
  Process gateway({directory / "gateway", identity_file, identity_file, port.number(), upstream.url()});
  ASSERT_TRUE(gateway.wait_for_output("listening"));
  const HttpRequest goaway{.target = "/goaway"};
  expect_streams_to_survive([&] { run_to_completion(client.fetch(goaway, 10)); });
}

TEST(Http2Users, TheHttpToolUsesIt) {
  const ScriptedServer server({{.body = "pong"}}, {.http2 = true});
  const Tool tool =
      make_http_tool(server.url(), HttpAuth(), "api", {.http = {.ca_file = server.ca_file(), .http2 = true}});
  const json::value arguments = json::object{{"path", "ping"}};
  EXPECT_THAT(wait(tool.invoke(arguments)).text(), HasSubstr("pong"));
  EXPECT_TRUE(server.requests().at(0).http2);
}

#ifdef LIBAGENT_CLI
TEST(Http2Users, TheProgramOffersItToTheModelAndToTheServersOfAnMcpConfig) {
  const ScriptedServer model({chat_text("Hello")}, {.http2 = true});
  EXPECT_THAT(run_process(cli_at(model, "run", {"--http2", "Hi"})).out, HasSubstr("Hello"));
  EXPECT_TRUE(model.requests().at(0).http2);

  const ScriptedServer mcp_server({{.status = 401}}, {.http2 = true});
  const TemporaryDirectory directory;
  std::ofstream(directory / "mcp.json") << R"({"mcpServers": {"a": {"url": ")" << mcp_server.url() << R"("}}})";
  run_process(cli_at(model, "run", {"--http2", "--mcp-config", directory / "mcp.json", "Hi"}),
              {.environment = {"SSL_CERT_FILE=" + mcp_server.ca_file()}});
  EXPECT_TRUE(mcp_server.requests().at(0).http2);
}
#endif

}  // namespace
}  // namespace libagent::testing
#endif
