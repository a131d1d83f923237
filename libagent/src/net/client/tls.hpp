#pragma once

#include <openssl/ssl.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

namespace libagent::detail {

template <auto Free>
struct FreeWith {
  void operator()(auto* object) const { Free(object); }
};

using TlsHandle = std::unique_ptr<SSL, FreeWith<SSL_free>>;

/// The latest session with one server, which lets new connections skip the full handshake. Safe on any thread.
class TlsSessionCache {
 public:
  /// Resumes the session if it has the client certificate of `tls`, and stores the sessions that `tls` receives. This
  /// object must outlive the use of `tls`.
  void attach(SSL* tls);
  void store(const SSL* tls, SSL_SESSION* session);

 private:
  using Session = std::unique_ptr<SSL_SESSION, FreeWith<SSL_SESSION_free>>;

  std::mutex mutex_;
  Session session_;
  std::unique_ptr<X509, FreeWith<X509_free>> client_certificate_;
};

/// The trusted root certificates. Versions and ciphers are left to the system's policy. Immutable.
class TlsContext {
 public:
  /// Loading the system's roots is slow, so equal settings share one context. Throws `Error` with `invalid_config`.
  static std::shared_ptr<const TlsContext> get_shared(const std::string& ca_file);

  explicit TlsContext(const std::string& ca_file);

  /// A client that verifies the chain and `host`, and sends SNI.
  TlsHandle make_client(const std::string& host, bool offers_http2) const;

 private:
  std::unique_ptr<SSL_CTX, FreeWith<SSL_CTX_free>> context_;
};

/// The reason for OpenSSL's last failure on this thread, whose error queue is then empty.
std::string take_tls_error();

/// The alert from the peer that caused OpenSSL's last failure on this thread, or 0.
std::uint8_t peek_tls_alert();

/// When the first of two certificates expires. `client_certificate` may be null.
std::time_t get_earliest_expiry(const X509* server_certificate, const X509* client_certificate);

}  // namespace libagent::detail
