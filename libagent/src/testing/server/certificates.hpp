#pragma once

#include <libagent/testing/scripted_server.hpp>

#include <openssl/ssl.h>

#include <string>

namespace libagent::testing {

template <class T>
using SslOwner = std::unique_ptr<T, void (*)(T*)>;

struct TestIdentity {
  SslOwner<EVP_PKEY> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  SslOwner<X509> certificate{X509_new(), X509_free};
};

/// Its common name contains `role` and a random number.
TestIdentity make_unsigned_identity(const std::string& role, long seconds_left);
/// Each extension is a NID and its value in OpenSSL's configuration syntax.
void sign_identity(const TestIdentity& subject, const TestIdentity& issuer,
                   std::vector<std::pair<int, const char*>> extensions);

/// A throw-away certificate authority. Its key never leaves memory; its certificate is in a temporary file.
class TestAuthority {
 public:
  /// Gives `context` a new key and a certificate of that kind.
  TestAuthority(SSL_CTX* context, Certificate kind);
  TestAuthority(const TestAuthority&) = delete;
  TestAuthority& operator=(const TestAuthority&) = delete;
  ~TestAuthority();

  const std::string& file() const { return file_; }

 private:
  std::string file_;
};

}  // namespace libagent::testing
