#include "net/client/route.hpp"

#include "net/client/proxy.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/text.hpp>

#include <cstdint>

namespace libagent::detail {

std::shared_ptr<const HttpRoute> make_route(const Url& server, const HttpOptions& options) {
#ifndef LIBAGENT_WITH_HTTP2
  if (options.http2) throw Error(ErrorCode::invalid_config, "http2 is set, but libagent was built without nghttp2");
#endif
  HttpRoute route{.server = server,
                  .proxy = choose_proxy(server, options.proxy),
                  .tls = server.tls ? TlsContext::get_shared(options.ca_file) : nullptr,
                  .options = options,
                  .host_header = server.authority(),
                  .pool_key = server.authority()};
  if (server.port == (server.tls ? 443 : 80)) route.host_header.erase(route.host_header.rfind(':'));
  route.pool_key += ' ' + std::to_string(reinterpret_cast<std::uintptr_t>(route.tls.get()));
  if (!options.client_certificate_file.empty() || !options.client_key_file.empty()) {
    route.client_certificate =
        std::make_shared<ClientCertificate>(options.client_certificate_file, options.client_key_file);
    route.pool_key += route.client_certificate->get_pool_key();
  }
  if (route.proxy) {
    const Secret& credentials = route.proxy->credentials;
    route.pool_key.append(" " + route.proxy->authority() + " ").append(credentials.reveal());
    if (!credentials.empty()) route.proxy_authorization = "Basic " + base64_encode(credentials.reveal());
  }
  // Requests wait for each other's HTTP/2 connections, so they must agree on the timeout for that.
  if (options.http2) route.pool_key += " h2 " + std::to_string(options.timeouts.connect.count());
  return std::make_shared<const HttpRoute>(std::move(route));
}

}  // namespace libagent::detail
