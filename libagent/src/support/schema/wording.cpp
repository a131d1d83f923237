#include "support/schema/wording.hpp"

#include <libagent/core/text.hpp>

#include <boost/json/serialize.hpp>

#include <array>
#include <utility>

namespace libagent::schema_detail {
namespace {

constexpr std::size_t max_quoted_bytes = 80;
constexpr std::size_t max_list_bytes = 500;
constexpr std::size_t max_quoted_uri_bytes = 200;

/// Stops soon after `max_quoted_bytes`, which also bounds the recursion.
void append_json(std::string& out, const json::value& value) {
  if (value.is_primitive()) {
    out += quote_value(value);
    return;
  }
  const bool is_array = value.is_array();
  const std::size_t size = is_array ? value.get_array().size() : value.get_object().size();
  out += is_array ? '[' : '{';
  for (std::size_t index = 0; index < size && out.size() <= max_quoted_bytes; ++index) {
    if (index > 0) out += ", ";
    if (is_array) {
      append_json(out, value.get_array()[index]);
    } else {
      const auto& member = value.get_object().begin()[index];
      out += quote_text(member.key()) + ": ";
      append_json(out, member.value());
    }
  }
  out += is_array ? ']' : '}';
}

/// False once the list is full.
bool append_to_list(std::string& list, std::string_view entry) {
  const bool room = list.size() < max_list_bytes;
  list.append(list.empty() ? "" : ", ").append(room ? entry : "and more");
  return room;
}

}  // namespace

std::string shorten(std::string_view text, std::size_t max_bytes) {
  return to_valid_utf8(std::string(utf8_prefix(text, max_bytes))) + (text.size() > max_bytes ? "..." : "");
}

std::string quote_text(std::string_view text, std::size_t max_bytes) {
  return json::serialize(json::string_view(shorten(text, max_bytes)));
}

std::string quote_uri(std::string_view uri) { return quote_text(uri, max_quoted_uri_bytes); }

std::string quote_value(const json::value& value) {
  if (value.is_string()) return quote_text(value.get_string());
  if (value.is_number()) return format_number(value);
  if (value.is_primitive()) return json::serialize(value);
  std::string out;
  append_json(out, value);
  return shorten(out, max_quoted_bytes);
}

std::string describe_types(Types set) {
  static constexpr auto names = std::to_array<std::pair<Types, std::string_view>>({
      {types::fraction, "a number"},
      {types::integer, "an integer"},
      {types::string, "a string"},
      {types::boolean, "a boolean"},
      {types::array, "an array"},
      {types::object, "an object"},
      {types::null, "null"},
  });
  if (overlap(set, types::fraction)) set &= ~types::integer;
  std::string text;
  for (const auto& [type, name] : names) {
    if (overlap(set, type)) text.append(text.empty() ? "" : " or ").append(name);
  }
  return text.empty() ? "no value" : text;
}

std::string describe_choices(const ValueSet& choices) {
  if (choices.values().empty()) return describe_types(0);
  std::string list;
  for (const json::value& choice : choices.values()) {
    if (!append_to_list(list, quote_value(choice))) break;
  }
  return choices.values().size() == 1 ? list : "one of " + list;
}

std::string describe_node(const Node& node) {
  const Node* listed = find_wrapped(node, [](const Node& inner) { return !inner.choices.empty(); });
  return listed != nullptr ? describe_choices(listed->choices.front()) : describe_types(node.possible);
}

std::string describe_branches(const Nodes& branches) {
  std::string text;
  for (const Node* branch : branches) {
    if (text.size() > max_list_bytes) return text + " and more";
    const std::string description = describe_node(*branch);
    if (!text.ends_with(description)) text.append(text.empty() ? "" : " or ").append(description);
  }
  return text;
}

std::string describe_range(CountRange range, std::size_t count, std::string_view noun) {
  const bool too_few = count < range.min;
  const std::size_t limit = too_few ? range.min : range.max;
  std::string text = too_few ? "at least " : "at most ";
  if (range.min == range.max) text = "exactly ";
  return text.append(std::to_string(limit)).append(" ").append(noun).append(limit == 1 ? "" : "s");
}

std::string mismatch(std::string_view expected, const json::value& got) {
  return std::string("expected ").append(expected).append(", got ").append(quote_value(got));
}

std::string missing_field(const Node* schema) {
  if (schema == nullptr || schema->possible == types::any) return "is required";
  return "is required (expected " + describe_node(*schema) + ")";
}

std::string unknown_field(const ObjectRules* rules) {
  std::string list;
  if (rules != nullptr) {
    for (const Property& property : rules->properties) {
      if (property.schema == nullptr || property.schema->possible == 0) continue;
      if (!append_to_list(list, quote_text(property.name))) break;
    }
    for (const auto& entry : rules->patterns) {
      if (!append_to_list(list, "any matching " + quote_text(entry.first->source()))) break;
    }
  }
  return list.empty() ? "is not a known field" : "is not a known field (known fields: " + list + ")";
}

}  // namespace libagent::schema_detail
