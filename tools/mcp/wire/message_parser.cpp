#include "mcp/wire/message_parser.hpp"

#include "support/json/json_number.hpp"
#include "support/json/json_parser.hpp"

namespace libagent::mcp {
namespace {

// Validation copies a default into the arguments, so an inexact one is removed and the server applies its own.
void remove_inexact_defaults(json::value& schema) {
  if (auto* items = schema.if_array()) {
    for (auto& item : *items) remove_inexact_defaults(item);
  } else if (auto* members = schema.if_object()) {
    if (const auto* value = members->if_contains("default")) {
      const std::string_view literal = get_verbatim_literal(*value);
      if (!literal.empty() && !convert_literal_losslessly(literal)) members->erase("default");
    }
    for (auto& member : *members) remove_inexact_defaults(member.value());
  }
}

// `body` is a message's `params` or `result`.
void convert_body_numbers(json::object& body) {
  for (auto& member : body) {
    const std::string_view key = member.key();
    if (key == "tools" || key == "requestedSchema" || key == "inputRequests") {
      remove_inexact_defaults(member.value());
      approximate_verbatim_numbers(member.value());
    } else if (key != "arguments" && key != "structuredContent") {
      resolve_verbatim_numbers(member.value());
    }
  }
}

void convert_message_numbers(json::value& message) {
  if (!message.is_object()) return approximate_verbatim_numbers(message);
  for (auto& member : message.get_object()) {
    const std::string_view key = member.key();
    if ((key == "params" || key == "result") && member.value().is_object()) {
      convert_body_numbers(member.value().get_object());
    } else if (key == "error") {
      resolve_verbatim_numbers(member.value());
    } else {
      // An oversized `id` becomes a double, which makes the message invalid.
      approximate_verbatim_numbers(member.value());
    }
  }
}

}  // namespace

std::optional<json::value> parse_rpc_text(std::string_view text, bool repair_utf8) {
  auto parsed = parse_json_text(text, {.oversized_numbers = OversizedNumbers::preserve, .repair_utf8 = repair_utf8});
  if (!parsed.value || parsed.oversized_literal.empty()) return std::move(parsed.value);
  if (auto* batch = parsed.value->if_array()) {
    for (auto& message : *batch) convert_message_numbers(message);
  } else {
    convert_message_numbers(*parsed.value);
  }
  return std::move(parsed.value);
}

}  // namespace libagent::mcp
