#pragma once

#include <libagent/core/async.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace libagent {

/// The deadlines of one HTTP exchange. `Duration::max()` turns one off.
struct Timeouts {
  Duration connect = std::chrono::seconds(15);     ///< Name lookup, TCP, a proxy's tunnel and TLS.
  Duration first_byte = std::chrono::minutes(30);  ///< From starting to send until the reply starts.
  Duration idle = std::chrono::minutes(30);        ///< Between reads. Time lost to a slow reader does not count.
  Duration total = std::chrono::minutes(60);
};

struct HttpOptions {
  /// A PEM file of authorities to trust besides the system's, which `SSL_CERT_FILE` and `SSL_CERT_DIR` name if set.
  std::string ca_file{};
  /// `http://[user:password@]host[:port]`, or "" for none. If not set, `HTTPS_PROXY`, `http_proxy`, `ALL_PROXY` and
  /// `NO_PROXY` decide, and loopback is always direct.
  std::optional<std::string> proxy{};
  Timeouts timeouts{};
  Duration keep_alive = std::chrono::seconds(60);  ///< How long an unused connection stays fit for reuse.
  std::size_t max_idle_connections = 4096;         ///< For each server and execution context. Busy ones are not capped.
  std::uint32_t max_header_bytes = 65'536;         ///< A reply's status line and headers together.
  /// Offers HTTP/2 through ALPN, and uses HTTP/1.1 with a server that declines it or has no TLS. It is
  /// `invalid_config` in a build without nghttp2.
  bool http2 = false;
  /// PEM files for a server that requires a client certificate. The first holds the certificate and then its
  /// intermediates. If `client_key_file` is empty, it also holds the key, which must not be encrypted.
  std::string client_certificate_file{};
  std::string client_key_file{};
};

}  // namespace libagent
