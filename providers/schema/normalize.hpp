#pragma once

#include <boost/json/object.hpp>

namespace libagent::schema_detail {
struct Program;
}

namespace libagent::detail::schema_conversion {

/// Returns the schema as one self-contained draft 2020-12 document that is valid against the meta-schema. Every `$ref`
/// is `#` or `#/$defs/NAME`, so later steps can move or remove any keyword but the root's `$defs`. A subschema is
/// written at most twice: at its own location and in `$defs`.
boost::json::object normalize_schema(const schema_detail::Program& program);

}  // namespace libagent::detail::schema_conversion
