// Which parts of a header or a URL are secrets.
#pragma once

#include "support/namespace.hpp"

#include <libagent/core/secret.hpp>

#include <vector>

namespace libagent::detail {

/// Returns the credential in `value` if `name` suggests one, and otherwise the credentials embedded in `value`.
std::vector<std::string_view> keys_in_header(std::string_view name, std::string_view value);

/// The password, or else the user name: services that use no password take their API key there.
inline std::string_view key_of_login(std::string_view user, std::string_view password) {
  return password.empty() ? user : password;
}

/// Adds the credentials among the parameters' values, as written and decoded. `query` need not be well formed.
void add_keys_in_query(std::string_view query, std::vector<Secret>& keys);

}  // namespace libagent::detail
