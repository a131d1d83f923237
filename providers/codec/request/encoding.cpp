#include "codec/request/encoding.hpp"

#include "schema/keys/argument_keys.hpp"
#include "support/json/json_number.hpp"
#include "support/json/json_parser.hpp"

#include <boost/describe/enum_to_string.hpp>

#include <array>

namespace libagent::detail {

namespace {

std::string get_replayed_arguments(const ToolCall& call, bool own) {
  std::string arguments = call.arguments;
  if (own) rename_argument_keys(arguments, call.wire_keys);
  return arguments;
}

}  // namespace

std::string items_text(const json::array& items) {
  std::string text;
  for (const auto& item : items) {
    if (!text.empty()) text += ',';
    append_json(text, item);
  }
  // It is kept for as long as its message. Only a short one has much room to spare.
  if (text.size() < 4096) text.shrink_to_fit();
  return text;
}

void merge_patch(json::object& target, const json::object& patch) {
  for (const auto& change : patch) {
    if (change.value().is_null()) {
      target.erase(change.key());
    } else if (auto& value = target[change.key()]; change.value().is_object()) {
      merge_patch(value.is_object() ? value.get_object() : value.emplace_object(), change.value().get_object());
    } else {
      value = change.value();
    }
  }
}

void add_messages(RequestBody& body, const Request& request, const Target& target, MessageEncoder encoder,
                  std::string_view after_results, bool replays_vendor_data) {
  Role previous = Role::system;
  bool own = false;
  for (const auto& message : request.messages) {
    if (message.role() == Role::system) continue;
    if (message.role() != Role::tool) own = replays_vendor_data && target.wrote(message);
    const std::string_view items = message.memo().get(own ? ~target.dialect : target.dialect,
                                                      [&] { return items_text(encoder(message, own, target)); });
    if (items.empty()) continue;
    if (previous == Role::tool && message.role() == Role::user) body.add_items(after_results);
    previous = message.role();
    body.add_items(items);
  }
}

std::string_view encoded_tools(const ToolSpecs& tools, const Target& target, ToolsEncoder encoder) {
  if (tools.empty()) return {};
  return tools.memo().get(target.dialect, [&] { return items_text(encoder(tools.all(), target.schema_dialect)); });
}

void add_system_text(RequestBody& body, const Request& request, const RequestSettings& settings,
                     std::string_view before, std::string_view after) {
  static const std::size_t memo_key = std::hash<std::string_view>()("system text");
  const auto quote_text = [](std::string_view text) { return json_text(json::string(trim(text))); };
  bool any = false;
  const auto add_paragraph = [&](std::string_view quoted) {
    if (quoted.size() == 2) return;
    if (!any) body.add(before);
    body.add(std::exchange(any, true) ? R"(\n\n)" : "\"");
    body.add(quoted.substr(1, quoted.size() - 2));
  };
  for (const auto& message : request.messages) {
    if (message.role() != Role::system) continue;
    add_paragraph(message.memo().get(memo_key, [&] { return quote_text(message.text()); }));
  }
  if (!settings.instruction.empty()) add_paragraph(body.store(quote_text(settings.instruction)));
  if (!any) return;
  body.add("\"");
  body.add(after);
}

void set_if(json::object& object, std::string_view key, const std::vector<std::string>& values) {
  if (!values.empty()) object[key] = json::array(values.begin(), values.end());
}

std::string_view effort_name(ReasoningEffort effort) { return boost::describe::enum_to_string(effort, "medium"); }

int thinking_budget(ReasoningEffort effort) {
  constexpr std::array budgets{0, 1024, 2048, 8192, 16384, 24576, 24576};
  return budgets.at(static_cast<std::size_t>(effort));
}

json::object replayable_arguments(const ToolCall& call, bool own) {
  auto parsed = parse_json_text(get_replayed_arguments(call, own), {.oversized_numbers = OversizedNumbers::preserve});
  if (!parsed.value || !parsed.value->is_object()) return {};
  // A server that parses numbers as doubles would reject every later request of the conversation for 1e400.
  if (!parsed.oversized_literal.empty()) quote_overflowing_numbers(*parsed.value);
  return std::move(parsed.value->get_object());
}

std::string replayable_arguments_text(const ToolCall& call, bool own) {
  return replayable_arguments(call, own).empty() ? "{}" : get_replayed_arguments(call, own);
}

json::string result_string(const Content& content) {
  const auto* only = content.size() == 1 ? std::get_if<Text>(content.data()) : nullptr;
  return only != nullptr ? json::string(only->text) : json::string(result_text(content));
}

}  // namespace libagent::detail
