#include "net/client/client_certificate.hpp"

#include "net/client/tls.hpp"

#include <libagent/core/error.hpp>

#include <openssl/err.h>
#include <openssl/pem.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <utility>

namespace libagent::detail {
namespace {

constexpr std::size_t max_pem_bytes = std::size_t{1} << 20;

[[noreturn]] void throw_invalid_pem_file(const char* option, const std::string& path, const std::string& problem) {
  ERR_clear_error();
  throw Error(ErrorCode::invalid_config, std::string(option) + " '" + path + "' " + problem);
}

void close_pem_file(std::FILE* file) { std::ignore = std::fclose(file); }

struct PemFile {
  PemFile(const char* option_name, std::string file_path) : option(option_name), path(std::move(file_path)) {
    const std::unique_ptr<std::FILE, FreeWith<close_pem_file>> file(std::fopen(path.c_str(), "rbe"));
    std::array<char, 4096> buffer{};
    for (std::size_t size = buffer.size(); file && size == buffer.size() && content.size() < max_pem_bytes;) {
      size = std::fread(buffer.data(), 1, buffer.size(), file.get());
      content.append(buffer.data(), size);
    }
    if (!file || std::ferror(file.get()) != 0) fail("cannot be read: " + std::generic_category().message(errno));
  }

  [[noreturn]] void fail(const std::string& problem) const { throw_invalid_pem_file(option, path, problem); }

  std::unique_ptr<BIO, FreeWith<BIO_free>> open_bio() const {
    std::unique_ptr<BIO, FreeWith<BIO_free>> bio(BIO_new_mem_buf(content.data(), static_cast<int>(content.size())));
    if (!bio) throw std::bad_alloc();
    return bio;
  }

  std::string compute_digest() const {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    EVP_Digest(content.data(), content.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
    return {digest.begin(), digest.end()};
  }

  const char* option;
  std::string path;
  std::string content;
};

// Without a callback, OpenSSL would prompt on the terminal.
int refuse_passphrase(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* is_encrypted) {
  if (is_encrypted != nullptr) *static_cast<bool*>(is_encrypted) = true;
  return -1;
}

void free_certificate_chain(STACK_OF(X509) * chain) { sk_X509_pop_free(chain, X509_free); }

// The host may change its working directory later.
std::string make_absolute_path(const std::string& path) {
  std::error_code error;
  const auto absolute = std::filesystem::absolute(path, error);
  return error ? path : absolute.string();
}

}  // namespace

struct ClientCertificate::Identity {
  Identity(const PemFile& certificate_file, const PemFile& key_file) {
    const auto bio = certificate_file.open_bio();
    while (X509* const next = PEM_read_bio_X509(bio.get(), nullptr, refuse_passphrase, nullptr)) {
      if (sk_X509_push(chain.get(), next) <= 0) X509_free(next);
    }
    const bool is_at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    certificate.reset(sk_X509_shift(chain.get()));
    if (!certificate || !is_at_end) certificate_file.fail("is not a file of PEM certificates");

    bool is_encrypted = false;
    key.reset(PEM_read_bio_PrivateKey(key_file.open_bio().get(), nullptr, refuse_passphrase, &is_encrypted));
    if (!key && is_encrypted) key_file.fail("holds an encrypted private key; decrypt it with `openssl pkey`");
    if (!key) key_file.fail("holds no PEM private key; client_key_file must name the file that does");
    if (X509_check_private_key(certificate.get(), key.get()) != 1)
      key_file.fail("holds a private key that does not match the certificate in '" + certificate_file.path + "'");
    ERR_clear_error();
  }

  std::unique_ptr<X509, FreeWith<X509_free>> certificate;
  std::unique_ptr<STACK_OF(X509), FreeWith<free_certificate_chain>> chain{sk_X509_new_null()};
  std::unique_ptr<EVP_PKEY, FreeWith<EVP_PKEY_free>> key;
};

ClientCertificate::ClientCertificate(const std::string& certificate_file, const std::string& key_file)
    : certificate_file_(make_absolute_path(certificate_file)),
      key_file_(key_file.empty() ? "" : make_absolute_path(key_file)) {
  if (certificate_file.empty()) throw Error(ErrorCode::invalid_config, "client_key_file needs client_certificate_file");
  reload_if_changed();
  pool_key_ = certificate_file_ + '\0' + key_file_ + '\0' + content_digest_;
}

void ClientCertificate::reload_if_changed() {
  const PemFile certificate_file("client_certificate_file", certificate_file_);
  const PemFile key_file = key_file_.empty() ? certificate_file : PemFile("client_key_file", key_file_);
  const std::string digest = certificate_file.compute_digest() + key_file.compute_digest();
  if (std::exchange(content_digest_, digest) != digest)
    identity_ = std::make_shared<const Identity>(certificate_file, key_file);
}

void ClientCertificate::apply_to(SSL* tls) {
  const auto is_regular = [](const std::string& path) {
    std::error_code missing;
    return path.empty() || std::filesystem::is_regular_file(path, missing);
  };
  const std::scoped_lock lock(mutex_);
  try {
    // Opening a pipe again would block.
    if (is_regular(certificate_file_) && is_regular(key_file_)) reload_if_changed();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the previous identity stays in use
  }
  if (SSL_use_cert_and_key(tls, identity_->certificate.get(), identity_->key.get(), identity_->chain.get(), 1) != 1)
    throw Error(ErrorCode::tls, "client_certificate_file '" + certificate_file_ + "' is refused: " + take_tls_error());
}

}  // namespace libagent::detail
