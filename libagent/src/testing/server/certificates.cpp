#include "testing/server/certificates.hpp"

#include <libagent/core/error.hpp>

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <filesystem>
#include <random>
#include <unistd.h>

namespace libagent::testing {
namespace {

constexpr long seconds_per_day = 24L * 60 * 60;

void require_step(bool done, const std::string& step) {
  if (!done) throw Error(ErrorCode::tls, "the scripted server could not " + step);
}

std::string write_temporary_pem(X509* certificate) {
  auto path = (std::filesystem::temp_directory_path() / "libagent-ca-XXXXXX").string();
  const int descriptor = ::mkstemp(path.data());
  require_step(descriptor >= 0, "create " + path);
  const SslOwner<BIO> file(BIO_new_fd(descriptor, BIO_NOCLOSE), BIO_free_all);
  const bool written = file && PEM_write_bio_X509(file.get(), certificate) == 1;
  ::close(descriptor);
  if (!written) ::unlink(path.c_str());
  require_step(written, "write " + path);
  return path;
}

}  // namespace

TestIdentity make_unsigned_identity(const std::string& role, long seconds_left) {
  TestIdentity identity;
  X509* certificate = identity.certificate.get();
  require_step(identity.key && identity.certificate, "make a key");
  // Authorities are looked up by name, so those of two servers must differ to share a trust store.
  const auto serial = std::random_device()();
  const auto name = "libagent test " + role + " " + std::to_string(serial);
  const std::vector<unsigned char> bytes(name.begin(), name.end());
  const std::unique_ptr<X509_NAME, decltype(&X509_NAME_free)> subject(X509_NAME_new(), X509_NAME_free);
  require_step(subject && X509_set_version(certificate, X509_VERSION_3) == 1 &&
                   ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), std::uint64_t{serial} + 1) == 1 &&
                   X509_gmtime_adj(X509_getm_notBefore(certificate), -2 * seconds_per_day) != nullptr &&
                   X509_gmtime_adj(X509_getm_notAfter(certificate), seconds_left) != nullptr &&
                   X509_NAME_add_entry_by_NID(subject.get(), NID_commonName, MBSTRING_ASC, bytes.data(),
                                              static_cast<int>(bytes.size()), -1, 0) == 1 &&
                   X509_set_subject_name(certificate, subject.get()) == 1 &&
                   X509_set_pubkey(certificate, identity.key.get()) == 1,
               "fill in a certificate");
  return identity;
}

void sign_identity(const TestIdentity& subject, const TestIdentity& issuer,
                   std::vector<std::pair<int, const char*>> extensions) {
  X509* certificate = subject.certificate.get();
  require_step(X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get())) == 1,
               "name an issuer");
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer.certificate.get(), certificate, nullptr, nullptr, 0);
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  for (const auto& [id, value] : extensions) {
    const SslOwner<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, id, value), X509_EXTENSION_free);
    require_step(extension && X509_add_ext(certificate, extension.get(), -1) == 1, "extend a certificate");
  }
  require_step(X509_sign(certificate, issuer.key.get(), EVP_sha256()) > 0, "sign a certificate");
}

TestAuthority::TestAuthority(SSL_CTX* context, Certificate kind) {
  constexpr long year = 365 * seconds_per_day;
  const auto authority = make_unsigned_identity("authority", year);
  sign_identity(authority, authority,
                {{NID_basic_constraints, "critical,CA:TRUE"}, {NID_key_usage, "critical,keyCertSign"}});

  const long lifetime = kind == Certificate::expiring ? 3 : year;
  const auto server = make_unsigned_identity("server", kind == Certificate::expired ? -seconds_per_day : lifetime);
  const char* names =
      kind == Certificate::wrong_host ? "DNS:wrong-host.invalid" : "IP:127.0.0.1,DNS:localhost,DNS:*.example.test";
  sign_identity(server, kind == Certificate::self_signed ? server : authority,
                {{NID_subject_alt_name, names}, {NID_ext_key_usage, "serverAuth"}});

  require_step(SSL_CTX_use_certificate(context, server.certificate.get()) == 1 &&
                   SSL_CTX_use_PrivateKey(context, server.key.get()) == 1,
               "use its certificate");
  file_ = write_temporary_pem(authority.certificate.get());
}

TestAuthority::~TestAuthority() { ::unlink(file_.c_str()); }

}  // namespace libagent::testing
