#pragma once

#include <libagent/core/secret.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace libagent {

/// An `http` or `https` URL.
struct Url {
  bool tls = false;
  std::string host;  ///< Lower case; an IPv6 address has no brackets.
  std::uint16_t port = 0;
  std::string path;    ///< Percent-encoded, as given.
  std::string query;   ///< Percent-encoded, without the `?`.
  Secret credentials;  ///< `user:password`, decoded.
  /// The password, and the query's values whose names suggest a credential, which so are known keys.
  std::vector<Secret> keys;

  /// Throws `Error` with `invalid_config` that names `what` and never quotes `text`, which may hold a password.
  static Url parse(std::string_view text, std::string_view what);

  /// `host:port`.
  std::string authority() const;
  /// The path and the query, as a request has them.
  std::string target() const;
  /// Where `reference` leads from `from`, a target of this server. Nothing unless to a web URL without credentials.
  std::optional<Url> resolve(std::string_view from, std::string_view reference) const;
  bool same_origin(const Url& other) const { return tls == other.tls && host == other.host && port == other.port; }
};

/// Encodes all but unreserved characters, so that `text` is one path segment, query name or query value.
std::string percent_encode(std::string_view text);

}  // namespace libagent
