#pragma once

#include "schema/schema_tree.hpp"

namespace libagent::detail::schema_conversion {

/// Calls `adapt` with `root` and each subschema, and applies the rules that all dialects share: an array has `items`,
/// the subschema `true` is `{}`, and the bounds of 64-bit integer types are removed.
void adapt_subschemas(json::object& root, const SchemaVisitor& adapt);

/// Replaces each direct subschema `false` with an equivalent object, except where providers expect a boolean.
void replace_false_subschemas(json::object& schema);

}  // namespace libagent::detail::schema_conversion
