#pragma once

#include "support/text/percent_decoding.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace libagent::schema_detail {

/// The base of a schema that has no `$id`.
constexpr std::string_view anonymous_uri = "schema:///";

/// The normalised absolute URI, without a fragment, that `reference` names; nothing if it is malformed or too long.
std::optional<std::string> resolve_uri(std::string_view base, std::string_view reference);

/// What follows `#`, as written.
std::string_view fragment_of(std::string_view reference);

}  // namespace libagent::schema_detail
