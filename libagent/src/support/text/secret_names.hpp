// Variants of `names_a_secret`.
#pragma once

#include "support/namespace.hpp"

#include <string_view>

namespace libagent::detail {

/// Whether `name` is a credential's name that also ends in its credential word, as `--api-key` and `Password` do. It is
/// for flags and assignments in free text, where the value after `--no-auth` or `--credentials` is often a path.
bool ends_in_credential_word(std::string_view name);

/// Whether `name` has any relation to credentials, as `AUTH_DB_URL` and `KEYCLOAK_URL` do.
bool mentions_credentials(std::string_view name);

}  // namespace libagent::detail
