#pragma once

#include "schema/schema_tree.hpp"

namespace libagent::schema_detail {
struct Program;
}

namespace libagent::detail::schema_conversion {

/// Moves the regular expressions that OpenAI may reject from `pattern` and `patternProperties` into descriptions.
/// `root` was converted from `program`.
void describe_unsupported_patterns(json::object& root, const schema_detail::Program& program);

}  // namespace libagent::detail::schema_conversion
