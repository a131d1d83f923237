#pragma once

#include "schema/schema_tree.hpp"

namespace libagent::detail::schema_conversion {

/// Returns true if a key in the `properties` of the flattened `root` does not match `^[a-zA-Z0-9_.-]{1,64}$`, which
/// Anthropic requires at the top level.
bool has_invalid_keys(const json::object& root);

/// Renames those keys in `properties` and `required`, and returns a map from each new key to its original.
json::object rename_invalid_keys(json::object& root);

}  // namespace libagent::detail::schema_conversion
