#pragma once

#include <libagent/net/url.hpp>

#include <optional>
#include <string>

namespace libagent::detail {

/// The proxy for `server`: see `HttpOptions::proxy`. Throws `Error` with `invalid_config` for one that cannot be used.
std::optional<Url> choose_proxy(const Url& server, const std::optional<std::string>& option);

/// Whether a `NO_PROXY` list covers `server`. An entry is `*`, a domain with its subdomains or an address, either
/// perhaps with a port, or a CIDR range.
bool is_exempt_from_proxy(const Url& server, std::string_view no_proxy);

}  // namespace libagent::detail
