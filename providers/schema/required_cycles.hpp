#pragma once

#include "schema/schema_tree.hpp"

namespace libagent::detail::schema_conversion {

/// Gemini rejects a cycle of references unless it passes through an optional property or an array that may be empty.
/// Moves the `required` names and `minItems` on such cycles into descriptions. `root` has only Gemini's keywords.
void break_required_cycles(json::object& root);

}  // namespace libagent::detail::schema_conversion
