#pragma once

#include "schema/schema_tree.hpp"

#include <optional>

/// Schemas for constrained decoding, in which every object is closed. Each function takes a normalized schema, and
/// returns `std::nullopt` if the provider would reject the result or it would keep the model from writing valid data.
namespace libagent::detail::schema_conversion {

/// OpenAI requires every property, so optional ones become nullable.
std::optional<json::object> make_openai_strict_schema(json::object root);

/// The counts are those that Anthropic limits. They leave out `$defs`, as the API does.
struct AnthropicStrictSchema {
  json::object schema;
  std::ptrdiff_t optional_property_count = 0;
  std::ptrdiff_t union_count = 0;  ///< Properties whose own schema has `anyOf` or a list of types.
};

std::optional<AnthropicStrictSchema> make_anthropic_strict_schema(json::object root);

}  // namespace libagent::detail::schema_conversion
