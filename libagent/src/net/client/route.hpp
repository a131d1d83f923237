#pragma once

#include "net/client/client_certificate.hpp"
#include "net/client/tls.hpp"

#include <libagent/net/http_options.hpp>
#include <libagent/net/url.hpp>

#include <memory>
#include <optional>

namespace libagent::detail {

/// How one client reaches its server. Immutable.
struct HttpRoute {
  Url server;
  std::optional<Url> proxy;
  std::shared_ptr<const TlsContext> tls;  ///< Null for plain HTTP.
  HttpOptions options;
  std::string host_header;
  std::string pool_key;              ///< Equal for routes that may share connections.
  std::int32_t first_stream_id = 1;  ///< Of each HTTP/2 connection. Tests raise it to exhaust the ids.
  std::shared_ptr<ClientCertificate> client_certificate{};
  Secret proxy_authorization{};  ///< The header's value, or empty.

  const Url& get_first_hop() const { return proxy ? *proxy : server; }
};

/// Certificates, SNI and `NO_PROXY` name a host without the dot of a fully qualified name.
inline std::string strip_trailing_dot(std::string host) {
  if (host.size() > 1 && host.back() == '.') host.pop_back();
  return host;
}

/// Throws `Error` with `invalid_config`.
std::shared_ptr<const HttpRoute> make_route(const Url& server, const HttpOptions& options);

}  // namespace libagent::detail
