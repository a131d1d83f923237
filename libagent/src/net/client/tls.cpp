#include "net/client/tls.hpp"

#include <libagent/core/environment.hpp>
#include <libagent/core/error.hpp>

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <map>

namespace libagent::detail {
namespace {

int store_session(SSL* tls, SSL_SESSION* session) {
  static_cast<TlsSessionCache*>(SSL_get_app_data(tls))->store(tls, session);
  return 0;
}

// With the time of its last change, so that a renewed file is read again.
std::string make_file_cache_key(const std::string& path) {
  std::error_code missing;
  return path + '\n' + std::to_string(std::filesystem::last_write_time(path, missing).time_since_epoch().count()) +
         '\n';
}

// Returns 0 for null.
std::time_t get_certificate_expiry(const X509* certificate) {
  std::tm time{};
  return certificate != nullptr && ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &time) == 1 ? timegm(&time) : 0;
}

}  // namespace

std::string take_tls_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown error";
}

std::uint8_t peek_tls_alert() {
  const auto error = ERR_peek_last_error();
  const int alert = ERR_GET_REASON(error) - SSL_AD_REASON_OFFSET;
  return ERR_GET_LIB(error) == ERR_LIB_SSL && alert > 0 && alert <= UINT8_MAX ? static_cast<std::uint8_t>(alert) : 0;
}

std::time_t get_earliest_expiry(const X509* server_certificate, const X509* client_certificate) {
  const std::time_t expiry = get_certificate_expiry(server_certificate);
  return client_certificate != nullptr ? std::min(expiry, get_certificate_expiry(client_certificate)) : expiry;
}

// Copies in both directions: OpenSSL marks a session as spent when it is used, or when its connection is dropped.
void TlsSessionCache::store(const SSL* tls, SSL_SESSION* session) {
  Session copy(SSL_SESSION_dup(session));
  X509* const certificate = SSL_get_certificate(tls);
  if (certificate != nullptr) X509_up_ref(certificate);
  const std::scoped_lock lock(mutex_);
  session_.swap(copy);
  client_certificate_.reset(certificate);
}

void TlsSessionCache::attach(SSL* tls) {
  SSL_set_app_data(tls, this);
  const X509* const certificate = SSL_get_certificate(tls);
  const std::scoped_lock lock(mutex_);
  if (!session_) return;
  // A resumed session keeps its client identity, which a renewal has replaced.
  if (certificate != nullptr && client_certificate_ && X509_cmp(certificate, client_certificate_.get()) != 0) return;
  // Resuming skips the certificates' checks, so it must not outlast them.
  if (std::time(nullptr) >= get_earliest_expiry(SSL_SESSION_get0_peer(session_.get()), certificate)) return;
  SSL_set_session(tls, Session(SSL_SESSION_dup(session_.get())).get());
}

std::shared_ptr<const TlsContext> TlsContext::get_shared(const std::string& ca_file) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<const TlsContext>> contexts;
  const std::string key = make_file_cache_key(ca_file) + make_file_cache_key(first_variable({"SSL_CERT_FILE"})) +
                          first_variable({"SSL_CERT_DIR"});
  const std::scoped_lock lock(mutex);
  std::erase_if(contexts, [](const auto& entry) { return entry.second.expired(); });
  auto context = contexts[key].lock();
  if (!context) contexts[key] = context = std::make_shared<const TlsContext>(ca_file);
  return context;
}

TlsContext::TlsContext(const std::string& ca_file) : context_(SSL_CTX_new(TLS_client_method())) {
  SSL_CTX* const context = context_.get();
  if (context == nullptr || SSL_CTX_set_default_verify_paths(context) != 1) {
    throw Error(ErrorCode::invalid_config, "TLS cannot be set up: " + take_tls_error());
  }
  if (!ca_file.empty() && SSL_CTX_load_verify_locations(context, ca_file.c_str(), nullptr) != 1) {
    ERR_clear_error();
    throw Error(ErrorCode::invalid_config, "ca_file '" + ca_file + "' is not a readable file of PEM certificates");
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // A trusted intermediate ends the chain as a root does.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);

  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
  SSL_CTX_sess_set_new_cb(context, store_session);
}

TlsHandle TlsContext::make_client(const std::string& host, bool offers_http2) const {
  TlsHandle tls(SSL_new(context_.get()));
  // SNI is for names only.
  const bool identified =
      tls && (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls.get()), host.c_str()) == 1 ||
              (X509_VERIFY_PARAM_set1_host(SSL_get0_param(tls.get()), host.c_str(), host.size()) == 1 &&
               SSL_set_tlsext_host_name(tls.get(), host.c_str()) == 1));
  if (!identified) throw Error(ErrorCode::tls, "TLS cannot be set up for " + host + ": " + take_tls_error());
  SSL_set_hostflags(tls.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  constexpr std::string_view protocols = "\x02h2\x08http/1.1";
  const auto* const protocol_bytes = reinterpret_cast<const unsigned char*>(protocols.data());
  if (offers_http2 && SSL_set_alpn_protos(tls.get(), protocol_bytes, protocols.size()) != 0) throw std::bad_alloc();
  SSL_set_connect_state(tls.get());
  return tls;
}

}  // namespace libagent::detail
