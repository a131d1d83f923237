#pragma once

#include "schema/schema_tree.hpp"

namespace libagent::detail::schema_conversion {

/// Restricts `schema`, but not its subschemas, to `extra_keywords` and the keywords that Gemini and both strict modes
/// share. Other keywords are rewritten if they have an equivalent, and are otherwise moved into the description, as is
/// an `enum` with a value for which `is_valid_literal` returns false. A `$ref` keeps no sibling.
void restrict_keywords(json::object& schema, Keywords extra_keywords, bool (*is_valid_literal)(const json::value&));

}  // namespace libagent::detail::schema_conversion
