#include "support/cli.hpp"
#include "testing/server/certificates.hpp"
#include "testing/server/loopback_listener.hpp"
#include "unit/net/http_support.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <csignal>

namespace libagent::testing {
namespace {

int select_first_protocol(SSL* /*tls*/, const unsigned char** selected, unsigned char* selected_size,
                          const unsigned char* offered, unsigned /*offered_size*/, void* /*argument*/) {
  *selected_size = offered[0];
  *selected = offered + 1;
  return SSL_TLSEXT_ERR_OK;
}

// A root, an intermediate, and a server that answers each request with the subject of the client's certificate.
class MutualTls : public ::testing::TestWithParam<int> {
 protected:
  MutualTls() {
    sign_identity(root, root, {{NID_basic_constraints, "critical,CA:TRUE"}});
    sign_identity(intermediate, root, {{NID_basic_constraints, "critical,CA:TRUE"}});
    const TestIdentity server = make_unsigned_identity("server", 3600);
    sign_identity(server, intermediate, {{NID_subject_alt_name, "IP:127.0.0.1"}});
    SSL_CTX* const context = context_.get();
    SSL_CTX_use_certificate(context, server.certificate.get());
    SSL_CTX_use_PrivateKey(context, server.key.get());
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), root.certificate.get());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    SSL_CTX_set_max_proto_version(context, GetParam());
    SSL_CTX_set_alpn_select_cb(context, select_first_protocol, nullptr);
    const unsigned char session_context = 1;
    SSL_CTX_set_session_id_context(context, &session_context, 1);
    // The server sends no chain, so every test also shows that an intermediate suffices as `ca_file`.
    write_pem("ca.pem", {&intermediate}, nullptr);
  }

  std::string write_pem(const std::string& name, const std::vector<const TestIdentity*>& chain,
                        const TestIdentity* key_owner, const EVP_CIPHER* cipher = nullptr) const {
    const std::string path = directory / name;
    const SslOwner<BIO> file(BIO_new_file(path.c_str(), "w"), BIO_free_all);
    for (const TestIdentity* identity : chain) PEM_write_bio_X509(file.get(), identity->certificate.get());
    std::string passphrase = "passphrase";
    if (key_owner != nullptr)
      PEM_write_bio_PrivateKey(file.get(), key_owner->key.get(), cipher, nullptr, 0, nullptr, passphrase.data());
    return path;
  }

  TestIdentity issue_certificate(const std::string& role, long seconds_left = 3600) const {
    TestIdentity identity = make_unsigned_identity(role, seconds_left);
    sign_identity(identity, intermediate, {{NID_ext_key_usage, "clientAuth"}});
    return identity;
  }

  std::string get_url() const { return "https://127.0.0.1:" + std::to_string(listener_.port()); }

  HttpClient make_client(const std::string& certificate_file, const std::string& key_file = "") const {
    return {
        Url::parse(get_url(), "url"),
        {.ca_file = directory / "ca.pem", .client_certificate_file = certificate_file, .client_key_file = key_file}};
  }

  const TemporaryDirectory directory;
  const TestIdentity root = make_unsigned_identity("root", 3600);
  const TestIdentity intermediate = make_unsigned_identity("intermediate", 3600);

 private:
  void serve_connection(int descriptor) const {
    sigset_t signals{};
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    const SslOwner<SSL> tls(SSL_new(context_.get()), SSL_free);
    SSL_set_fd(tls.get(), descriptor);
    SSL_set_accept_state(tls.get());
    std::array<char, 16384> request{};
    while (SSL_read(tls.get(), request.data(), request.size() - 1) > 0) {
      std::array<char, 128> subject{};
      X509_NAME_oneline(X509_get_subject_name(SSL_get0_peer_certificate(tls.get())), subject.data(), subject.size());
      const std::string body = R"({"choices":[{"finish_reason":"stop","message":{"content":")" +
                               std::string(subject.data()) + (SSL_session_reused(tls.get()) == 1 ? " resumed" : "") +
                               "\"}}]}";
      const std::string reply = "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
      SSL_write(tls.get(), reply.data(), static_cast<int>(reply.size()));
    }
    ::close(descriptor);
  }

  const SslOwner<SSL_CTX> context_{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  std::vector<std::jthread> threads_;
  const LoopbackListener listener_{[this](asio::ip::tcp::socket socket) {
    threads_.emplace_back([this, descriptor = socket.release()] { serve_connection(descriptor); });
  }};
};

INSTANTIATE_TEST_SUITE_P(Versions, MutualTls, ::testing::Values(TLS1_2_VERSION, TLS1_3_VERSION),
                         [](const auto& tested) { return tested.param == TLS1_2_VERSION ? "Tls12" : "Tls13"; });

asio::awaitable<std::string> get_on_new_connection(HttpClient client) {
  const HttpRequest request{.repeatable = false};
  const HttpResponse response = co_await client.fetch(request, 1000);
  co_return response.body;
}

TEST_P(MutualTls, IdentitiesShareNeitherConnectionsNorSessions) {
  const TestIdentity ann = issue_certificate("ann");
  const TestIdentity bob = issue_certificate("bob");
  const HttpClient ann_client =
      make_client(write_pem("ann.pem", {&ann, &intermediate}, nullptr), write_pem("ann.key", {}, &ann));
  const HttpClient bob_client = make_client(write_pem("bob.pem", {&bob, &intermediate}, &bob));
  const HttpClient anonymous_client = make_client("");
  std::array<std::string, 4> bodies;
  const auto scenario = [&]() -> asio::awaitable<void> {
    bodies[0] = co_await get(ann_client);
    bodies[1] = co_await get(bob_client);
    bodies[2] = co_await get_each(anonymous_client, 1);
    bodies[3] = co_await get_on_new_connection(ann_client);
  };
  wait(scenario());
  EXPECT_THAT(bodies, ElementsAre(HasSubstr("test ann"), AllOf(HasSubstr("test bob"), Not(HasSubstr("resumed"))),
                                  "<tls>", AllOf(HasSubstr("test ann"), HasSubstr("resumed"))));
}

TEST_P(MutualTls, RenewedFilesAreUsedOnceBothAreWritten) {
  const TestIdentity previous = issue_certificate("previous");
  const TestIdentity renewed = issue_certificate("renewed");
  const std::string certificate_file = write_pem("client.pem", {&previous, &intermediate}, nullptr);
  const std::string key_file = write_pem("client.key", {}, &previous);
  const HttpClient client = make_client(certificate_file, key_file);
  std::array<std::string, 3> bodies;
  const auto renew_certificate = [&] { write_pem("client.pem", {&renewed, &intermediate}, nullptr); };
  const auto renew_key = [&] { write_pem("client.key", {}, &renewed); };
  const auto scenario = [&]() -> asio::awaitable<void> {
    renew_certificate();
    bodies[0] = co_await get(client);
    renew_key();
    const HttpClient new_client = make_client(certificate_file, key_file);
    bodies[1] = co_await get(new_client);
    bodies[2] = co_await get_on_new_connection(client);
  };
  wait(scenario());
  EXPECT_THAT(bodies, ElementsAre(HasSubstr("previous"), HasSubstr("renewed"), HasSubstr("renewed")));
}

TEST_P(MutualTls, ARefusedOrMissingCertificateIsATlsErrorThatIsNotRetryable) {
  const TestIdentity expired = issue_certificate("expired", -60);
  const TestIdentity foreign = make_unsigned_identity("foreign", 3600);
  sign_identity(foreign, foreign, {});
  const std::map<std::string, std::string> expected_messages{
      {"", "client_certificate_file"},
      {write_pem("expired.pem", {&expired, &intermediate}, &expired), "expired"},
      {write_pem("foreign.pem", {&foreign}, &foreign), "unknown ca"}};
  const std::string body(1'000'000, 'x');  // The server closes while this is being written.
  const HttpRequest request{.method = "POST", .body = {body}};
  for (const auto& [file, expected_message] : expected_messages) {
    const auto error = failure_of<Error>(make_client(file).fetch(request, 1000));
    EXPECT_EQ(error.code(), ErrorCode::tls) << error.what();
    EXPECT_THAT(error.what(), HasSubstr(expected_message));
    EXPECT_FALSE(error.details().retryable);
  }
}

#ifdef LIBAGENT_WITH_HTTP2
TEST_P(MutualTls, AMissingCertificateIsATlsErrorOverHttp2) {
  const HttpClient client(Url::parse(get_url(), "url"), {.ca_file = directory / "ca.pem", .http2 = true});
  EXPECT_EQ(wait(get_each(client, 1)), "<tls>");
}
#endif

TEST_P(MutualTls, InvalidFilesAreConfigurationErrors) {
  const TestIdentity ann = issue_certificate("ann");
  const std::string certificate_file = write_pem("ann.pem", {&ann}, nullptr);
  const std::string key_file = write_pem("ann.key", {}, &ann);
  const auto get_message = [&](const std::string& certificate, const std::string& key) {
    return config_error_of([&] { make_client(certificate, key); });
  };
  EXPECT_THAT(get_message("", key_file), HasSubstr("needs client_certificate_file"));
  EXPECT_THAT(get_message(directory / "missing", key_file),
              AllOf(HasSubstr("client_certificate_file"), HasSubstr("No such file")));
  EXPECT_THAT(get_message(certificate_file, directory.path()),
              AllOf(HasSubstr("client_key_file"), HasSubstr("cannot be read")));
  EXPECT_THAT(get_message(key_file, key_file), HasSubstr("not a file of PEM certificates"));
  EXPECT_THAT(get_message(certificate_file, ""), HasSubstr("no PEM private key"));
  EXPECT_THAT(get_message(certificate_file, write_pem("other.key", {}, &root)), HasSubstr("does not match"));
  EXPECT_THAT(get_message(certificate_file, write_pem("locked.key", {}, &ann, EVP_aes_128_cbc())),
              HasSubstr("encrypted"));
}

#ifdef LIBAGENT_CLI
TEST_P(MutualTls, TheProgramHasFlagsForBothFiles) {
  const TestIdentity ann = issue_certificate("ann");
  const ProcessResult result = run_process(
      {LIBAGENT_CLI, "complete", "--model", "openai:m", "--base-url", get_url(), "--ca-file", directory / "ca.pem",
       "--client-certificate-file", write_pem("ann.pem", {&ann, &intermediate}, nullptr), "--client-key-file",
       write_pem("ann.key", {}, &ann), "q"},
      {.environment = {std::string("LIBAGENT_API_KEY=") + test_key}});
  EXPECT_THAT(result.out, HasSubstr("test ann")) << result.err;
}
#endif

}  // namespace
}  // namespace libagent::testing
