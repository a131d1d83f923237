#include "openai_chat/call_assembler.hpp"

#include <libagent/core/json.hpp>

namespace libagent::openai_chat {

struct CallAssembler::Fragment {
  explicit Fragment(WireView wire)
      : index(wire["index"].number().value_or(no_index)),
        id(wire["id"].text()),
        name(wire["function"]["name"].text()),
        extra_content(wire["extra_content"]) {
    const WireView value = wire["function"]["arguments"];
    if (value && !value.is_string()) serialized = value.serialize();
    arguments = value.is_string() ? value.text() : serialized;
  }
  Fragment(const Fragment&) = delete;
  Fragment& operator=(const Fragment&) = delete;
  ~Fragment() = default;

  bool starts_object() const { return trim(arguments).starts_with('{'); }

  std::int64_t index;
  std::string_view id;
  std::string_view name;
  std::string serialized;
  std::string_view arguments;  // In the event, or else `serialized`.
  WireView extra_content;
};

void CallAssembler::add_complete_call(WireView call) { append_fragment(reply_.open(ToolCall()), Fragment(call)); }

void CallAssembler::add_fragment(WireView wire_fragment) {
  const Fragment fragment(wire_fragment);
  auto part = find_call(fragment);
  // Only a fragment without an id and a name goes to the same call whatever its arguments are. Any other counts as a
  // change of its own, so that it does not become a `DeltaPattern`.
  if (!fragment.id.empty() || !fragment.name.empty() || fragment.arguments.empty()) reply_.count(0);
  if (!part) {
    if (fragment.id.empty() && fragment.name.empty() && fragment.arguments.empty()) return;
    part = reply_.open(ToolCall());
    by_id_[{fragment.index, std::string(fragment.id)}] = *part;
  }
  // A server that numbers fragments instead of calls must not grow `latest_` without a bound.
  if (latest_.insert_or_assign(fragment.index, *part).second && fragment.name.empty())
    reply_.count(sizeof(*latest_.begin()));
  latest_[no_index] = *part;
  append_fragment(*part, fragment);
}

std::optional<std::size_t> CallAssembler::find_call(const Fragment& fragment) {
  const auto latest = latest_.find(fragment.index);
  if (latest == latest_.end()) return find_call_for_new_index(fragment);
  if (!fragment.id.empty() && fragment.id != std::get<ToolCall>(reply_.parts()[latest->second]).id) {
    const auto earlier = by_id_.find({fragment.index, std::string(fragment.id)});
    if (earlier != by_id_.end()) return earlier->second;
  }
  return continues_call(fragment, latest->second) ? std::optional(latest->second) : std::nullopt;
}

// Some servers send a call's name under one index and its arguments under another.
std::optional<std::size_t> CallAssembler::find_call_for_new_index(const Fragment& fragment) {
  const auto latest = latest_.find(no_index);
  if (latest == latest_.end() || !fragment.name.empty() || fragment.arguments.empty()) return std::nullopt;
  const auto& call = std::get<ToolCall>(reply_.parts()[latest->second]);
  const ArgumentFragments& arguments = reply_.get_arguments(latest->second);
  const bool has_other_id = !fragment.id.empty() && fragment.id != call.id;
  if (has_other_id || (arguments.is_complete() && !arguments.is_placeholder())) return std::nullopt;
  return latest->second;
}

bool CallAssembler::continues_call(const Fragment& fragment, std::size_t part) {
  const auto& call = std::get<ToolCall>(reply_.parts()[part]);
  const ArgumentFragments& arguments = reply_.get_arguments(part);
  const bool has_new_id = !fragment.id.empty() && !call.id.empty() && fragment.id != call.id;
  const bool is_second_object = arguments.is_complete() && fragment.starts_object();
  if (fragment.name.empty() || call.name.empty())
    return !has_new_id || !is_second_object || arguments.is_restated_by(fragment.arguments);
  if (fragment.name != call.name) return false;
  if (!has_new_id) {
    if (!is_second_object) return true;
    // Without ids, equal calls are separate calls.
    if (call.id.empty() && fragment.id.empty())
      return fragment.index != no_index && arguments.is_placeholder() && trim(fragment.arguments) != "{}";
    return arguments.is_restated_by(fragment.arguments);
  }
  if (ids_are_unstable_) return !is_second_object || arguments.is_restated_by(fragment.arguments);
  // A name with a new id starts a call, unless its arguments can only belong to the unfinished one.
  if (arguments.is_empty()) {
    ids_are_unstable_ = fragment.index != no_index && !fragment.arguments.empty() && trim(fragment.arguments) != "{}";
  } else if (arguments.is_open() && !fragment.arguments.empty()) {
    ids_are_unstable_ = !fragment.starts_object() ||
                        (arguments.is_in_string() && !fragment.arguments.starts_with("{\"")) ||
                        (arguments.is_extended_by(fragment.arguments) && !arguments.equals(fragment.arguments));
  }
  return ids_are_unstable_;
}

void CallAssembler::append_fragment(std::size_t part, const Fragment& fragment) {
  const auto set_once = [&](std::string& field, std::string_view value) {
    if (!field.empty() || value.empty()) return;
    reply_.count(value.size());
    field = value;
  };
  auto& call = std::get<ToolCall>(reply_.parts()[part]);
  set_once(call.id, fragment.id);
  set_once(call.name, fragment.name);
  reply_.append(part, fragment.arguments);
  reply_.keep(part, "extra_content", fragment.extra_content);
}

}  // namespace libagent::openai_chat
