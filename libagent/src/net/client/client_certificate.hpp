#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <mutex>
#include <string>

namespace libagent::detail {

/// A client certificate and its key, which are read again for each new connection. Safe on any thread.
class ClientCertificate {
 public:
  /// An empty `key_file` means that `certificate_file` holds the key. Throws `Error` with `invalid_config`.
  ClientCertificate(const std::string& certificate_file, const std::string& key_file);

  /// Equal for objects that have the same files and found the same content in them at construction.
  const std::string& get_pool_key() const { return pool_key_; }
  /// Uses the last valid content of the files, since a renewal replaces them one at a time. Throws `Error` with `tls`.
  void apply_to(SSL* tls);

 private:
  struct Identity;

  void reload_if_changed();

  std::string certificate_file_;
  std::string key_file_;
  std::string pool_key_;
  std::mutex mutex_;
  std::string content_digest_;
  std::shared_ptr<const Identity> identity_;
};

}  // namespace libagent::detail
