#include "agent/state/records.hpp"

#include "support/json/json_parser.hpp"
#include "support/json/json_syntax.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/json_mapping.hpp>
#include <libagent/core/message_json.hpp>
#include <libagent/core/text.hpp>

#include <algorithm>
#include <array>

namespace libagent::detail::record {
namespace {

// In the order of `Record`.
constexpr std::array<std::string_view, std::variant_size_v<Record>> type_names{
    "started",   "attached", "message", "call_started", "call_ended", "waiting", "decision",
    "compacted", "answered", "failed",  "deferred",     "result",     "input",   "requeued"};

json::value encode_data(const MessageAppended& appended) {
  json::value data = message_to_json(appended.message);
  if (appended.offered_tools) data.get_object()["offered_tools"] = to_json(*appended.offered_tools);
  if (appended.is_input) data.get_object()["is_input"] = true;
  return data;
}

json::array encode_messages(const std::vector<Message>& messages) {
  json::array encoded;
  for (const auto& message : messages) encoded.emplace_back(message_to_json(message));
  return encoded;
}

std::vector<Message> decode_messages(const json::value& encoded) {
  std::vector<Message> messages;
  for (const auto& message : encoded.as_array()) messages.push_back(message_from_json(message));
  return messages;
}

json::value encode_data(const CallEnded& ended) {
  return json::object{
      {"index", ended.index}, {"result", part_to_json(ended.result)}, {"added", encode_messages(ended.added)}};
}

json::value encode_data(const CallDeferred& deferred) {
  return json::object{{"index", deferred.index},
                      {"request", to_json(deferred.request)},
                      {"arguments", deferred.arguments},
                      {"added", encode_messages(deferred.added)}};
}

json::value encode_data(const ResultSubmitted& submitted) { return part_to_json(submitted.result); }

json::value encode_data(const auto& described) { return to_json(described); }

template <class T>
Record decode_record(const json::value& data) {
  if constexpr (std::is_same_v<T, MessageAppended>) {
    MessageAppended appended{message_from_json(data)};
    if (const auto* names = data.as_object().if_contains("offered_tools"))
      appended.offered_tools = from_json<std::vector<std::string>>(*names);
    appended.is_input = data.as_object().contains("is_input");
    return appended;
  } else if constexpr (std::is_same_v<T, CallEnded>) {
    return CallEnded{from_json<std::size_t>(data.at("index")), std::get<ToolResult>(part_from_json(data.at("result"))),
                     decode_messages(data.at("added"))};
  } else if constexpr (std::is_same_v<T, CallDeferred>) {
    return CallDeferred{from_json<std::size_t>(data.at("index")), from_json<PendingCall>(data.at("request")),
                        data.at("arguments").as_object(), decode_messages(data.at("added"))};
  } else if constexpr (std::is_same_v<T, ResultSubmitted>) {
    return ResultSubmitted{std::get<ToolResult>(part_from_json(data))};
  } else {
    return from_json<T>(data);
  }
}

template <class Read>
auto parse_stored(std::string_view text, Read read) {
  try {
    // The depth covers the deepest arguments plus the enclosing record. Only vendor data can hold verbatim numbers.
    auto parsed = parse_json_text(
        text, {.oversized_numbers = OversizedNumbers::preserve_inexact, .max_depth = 2 * max_json_depth});
    if (!parsed.value) throw std::invalid_argument(parsed.error.message());
    return read(std::move(*parsed.value));
  } catch (const std::exception& error) {
    throw_corrupt(error.what());
  }
}

// An entry without `is_query` does not say whether it is a correction, but those that follow an empty reply are known.
bool is_unmarked_query(const Message& message) {
  constexpr std::array<std::string_view, 3> corrections{"Your reply was empty. Answer, or call a tool.",
                                                        "Your reply was not in the required format. To use a tool,",
                                                        "Your reply announced a tool call, but no call arrived."};
  if (message.role() != Role::user) return false;
  const std::string text = message.text();
  return std::ranges::none_of(corrections, [&](std::string_view start) { return text.starts_with(start); });
}

}  // namespace

void throw_corrupt(const std::string& problem) {
  throw Error(ErrorCode::store, "a stored entry is damaged, or was written by a newer libagent: " + problem);
}

void check_json_depth(const json::value& value, const std::string& name) {
  if (!nests_deeper_than(value, max_json_depth)) return;
  throw Error(ErrorCode::invalid_config, name + " may nest at most " + std::to_string(max_json_depth) + " deep");
}

std::string encode(const Record& record, const Totals& totals, const Path& path) {
  json::value stored = to_json(totals);
  if (!path.empty()) stored.get_object()["path"] = to_json(path);
  stored.get_object()["type"] = type_names.at(record.index());
  stored.get_object()["data"] = std::visit([](const auto& one) { return encode_data(one); }, record);
  return to_valid_utf8(json_text(stored));
}

std::string encode(const Message& message) { return to_valid_utf8(json_text(message_to_json(message))); }

std::string encode_session_entry(const Message& message, bool is_query) {
  json::value stored = message_to_json(message);
  if (message.role() == Role::user) stored.get_object()["is_query"] = is_query;
  return to_valid_utf8(json_text(stored));
}

SessionEntry decode_session_entry(std::string_view text, std::size_t position) {
  return parse_stored(text, [position](const json::value& stored) {
    const Message message = message_from_json(stored);
    const auto* is_query = stored.get_object().if_contains("is_query");
    return SessionEntry{message, {position, is_query != nullptr ? is_query->as_bool() : is_unmarked_query(message)}};
  });
}

Entry decode_entry(std::string_view text) {
  return parse_stored(text, [](const json::value& stored) {
    const std::string_view type = stored.at("type").as_string();
    const auto index = static_cast<std::size_t>(std::ranges::find(type_names, type) - type_names.begin());
    if (index == type_names.size()) throw std::invalid_argument("the type '" + std::string(type) + "' is unknown");
    Record record = boost::mp11::mp_with_index<type_names.size()>(index, [&](auto constant) {
      return decode_record<std::variant_alternative_t<constant, Record>>(stored.at("data"));
    });
    const auto* path = stored.get_object().if_contains("path");
    return Entry{std::move(record), from_json<Totals>(stored), path != nullptr ? from_json<Path>(*path) : Path()};
  });
}

Message decode_message(std::string_view text) { return parse_stored(text, message_from_json); }

json::value decode_json(std::string_view text) {
  return parse_stored(text, [](json::value value) { return value; });
}

}  // namespace libagent::detail::record
