#pragma once

#include "support/namespace.hpp"

#include <libagent/core/reply.hpp>
#include <libagent/core/request.hpp>

#include <cstdint>

/// Converts schemas to the form that each provider accepts; docs/schemas.md lists the rules. Values are always
/// validated against the original. Each conversion runs once for a `Schema`, and its result lives as long as that.
namespace libagent::detail {

/// Selects the provider whose schema rules apply. It usually follows the protocol, but a gateway may forward to
/// another.
enum class WireSchemaDialect : std::uint8_t { openai, anthropic, gemini };

/// Returns the non-strict schema, for a tool's parameters and for Gemini's native output.
const boost::json::object& get_wire_schema(const ToolSpec& spec, WireSchemaDialect dialect);

/// Replaces the keys that `get_wire_schema` renamed with the original keys in the arguments of the calls in `reply`,
/// and records them in `ToolCall::wire_keys`. Call it after `restore_tool_names`.
void restore_argument_keys(Reply& reply, const ToolSpecs& tools, WireSchemaDialect dialect);

/// Returns the schema for Anthropic's native output, or null if the API would reject it or it would exclude valid
/// values.
const boost::json::object* get_anthropic_strict_schema(const ToolSpec& spec, int max_optional_properties,
                                                       int max_unions);

/// Returns the `name`, `schema` and `strict` fields of OpenAI's two output formats.
boost::json::object make_openai_output_format(const ToolSpec& spec);

}  // namespace libagent::detail
