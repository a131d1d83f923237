#pragma once

#include "schema/wire_schema.hpp"

#include <boost/json/value.hpp>

#include <optional>
#include <string>

namespace libagent::testing {

/// Returns the location and reason of the first part of `schema` that the provider of `dialect` rejects. `strict`
/// selects the rules of OpenAI's `strict: true` and of Anthropic's native output, without Anthropic's limits on
/// optional properties and unions, which depend on the model. It shares no code with the library's conversion.
std::optional<std::string> find_schema_violation(const boost::json::value& schema, WireSchemaDialect dialect,
                                                 bool strict);

}  // namespace libagent::testing
