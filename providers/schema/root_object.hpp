#pragma once

#include "schema/schema_tree.hpp"

namespace libagent::detail::schema_conversion {

/// Returns the subschemas that `root` reaches through `$ref` and `keywords`, directly or not, each once.
std::vector<const json::object*> get_root_parts(const json::object& root,
                                                Keywords keywords = {"allOf", "anyOf", "oneOf"});

/// Redirects each `"$ref": "#"` to a copy of `root` in `$defs`, so that `root` can change without affecting them.
void detach_root_references(json::object& root);

/// Makes `root` a plain object schema, as every provider requires. The properties of its parts become its own, and its
/// `$ref` and combinators move into the description.
void flatten_root(json::object& root);

}  // namespace libagent::detail::schema_conversion
