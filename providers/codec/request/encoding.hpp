#pragma once

#include "codec/codec.hpp"

#include <libagent/core/json.hpp>

#include <boost/json/array.hpp>

/// What the encoders share.
namespace libagent::detail {

/// The array's items as JSON, without the brackets.
std::string items_text(const boost::json::array& items);

/// RFC 7386: objects merge, null removes, and anything else replaces.
void merge_patch(boost::json::object& target, const boost::json::object& patch);

/// A message as the items that it becomes in the protocol's conversation; `own` if the target wrote it, or wrote the
/// calls that it answers.
using MessageEncoder = boost::json::array (*)(const Message& message, bool own, const Target& target);
/// Adds all but the system messages as items, encoding each only once for each dialect. `after_results` is an item to
/// put between tool results and a user message. Unless `replays_vendor_data`, no message counts as the target's own.
void add_messages(RequestBody& body, const Request& request, const Target& target, MessageEncoder encoder,
                  std::string_view after_results = {}, bool replays_vendor_data = true);

using ToolsEncoder = boost::json::array (*)(std::span<const ToolSpec> tools, WireSchemaDialect dialect);
std::string_view encoded_tools(const ToolSpecs& tools, const Target& target, ToolsEncoder encoder);

/// Adds the system messages and the settings' instruction, joined into one JSON string, between `before` and `after`.
/// Adds nothing if all are empty.
void add_system_text(RequestBody& body, const Request& request, const RequestSettings& settings,
                     std::string_view before, std::string_view after);

template <class T>
void set_if(boost::json::object& object, std::string_view key, const std::optional<T>& value) {
  if (value) object[key] = *value;
}
void set_if(boost::json::object& object, std::string_view key, const std::vector<std::string>& values);

std::string_view effort_name(ReasoningEffort effort);
/// For models that take a number of tokens in place of a level.
int thinking_budget(ReasoningEffort effort);

/// The call's arguments if they are an object, and otherwise an empty one: servers refuse a history with anything else.
/// If the target wrote the call (`own`), they have the keys that it wrote: see `ToolCall::wire_keys`.
boost::json::object replayable_arguments(const ToolCall& call, bool own);
std::string replayable_arguments_text(const ToolCall& call, bool own);

/// `result_text`, with one copy fewer of a text that may be large.
boost::json::string result_string(const Content& content);

}  // namespace libagent::detail
