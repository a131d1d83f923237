#include "agent/view/view.hpp"

#include "agent/view/reduction.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>

namespace libagent::detail {
namespace {

using record::SessionEntry;

constexpr const char* correction_key = "correction";  // In the `vendor` of the message's text.

const Message& get_acknowledgement() {
  static const Message acknowledgement = Message::assistant("OK");
  return acknowledgement;
}

bool is_correction(const Message& message) {
  const auto texts = parts_of<Text>(message.parts());
  return !texts.empty() && texts.front()->vendor.contains(correction_key);
}

// An answer need not be last, since a message from `send_message` may follow it.
bool has_usable_reply(std::span<const SessionEntry> turn) {
  for (std::size_t index = 0; index < turn.size(); ++index) {
    const bool is_corrected = index + 1 < turn.size() && is_correction(turn[index + 1].message);
    if (turn[index].message.role() == Role::assistant && !is_corrected) return true;
  }
  return false;
}

bool is_visible_turn(std::span<const SessionEntry> turn, const record::Compacted& compacted) {
  const auto omits_turn = [&](const record::Reduction& reduction) {
    return reduction.kind == record::ReductionKind::unanswered && reduction.covers(turn.front().position.value);
  };
  return has_usable_reply(turn) && std::ranges::none_of(compacted.reductions, omits_turn);
}

// The codecs omit such a message, after which two user messages would be adjacent.
bool is_blank_reply(const Message& message) {
  return message.role() == Role::assistant && std::ranges::all_of(message.parts(), [](const Part& part) {
           const auto* text = std::get_if<Text>(&part);
           return text != nullptr ? trim(text->text).empty() : std::holds_alternative<Reasoning>(part);
         });
}

Message append_correction(const Message& query, const Message& correction) {
  std::vector<Part> parts = query.parts();
  parts.emplace_back(Text{"\n\n" + correction.text()});
  return {Role::user, std::move(parts)};
}

}  // namespace

Message make_correction(std::string text) { return {Role::user, {Text{std::move(text), {{correction_key, true}}}}}; }

bool is_inserted_acknowledgement(const Message& message) { return &message.parts() == &get_acknowledgement().parts(); }

std::vector<SessionEntry> select_turns(std::vector<SessionEntry> entries, const record::Compacted& compacted) {
  const auto is_query = [](const SessionEntry& entry) { return entry.position.is_query; };
  const auto can_be_first = [&](const SessionEntry& entry) {
    return is_query(entry) || (!compacted.summary.empty() && entry.message.role() != Role::tool);
  };
  std::vector<SessionEntry> selected;
  selected.reserve(entries.size());
  for (auto start = std::ranges::find_if(entries, can_be_first); start != entries.end();) {
    const auto end = std::find_if(start + 1, entries.end(), is_query);
    if (is_visible_turn({start, end}, compacted)) std::move(start, end, std::back_inserter(selected));
    start = end;
  }
  return selected;
}

std::size_t get_view_start(const RunState& state) {
  std::size_t index = 0;
  while (index < state.query_index && state.get_position(index).value < state.compacted.position) ++index;
  return index;
}

Message get_visible_message(const RunState& state, std::size_t index, std::span<const record::Reduction> reductions) {
  if (index == state.query_index) return state.messages[index];
  return reduce_message(state.messages[index], state.get_position(index), reductions);
}

void append_view(const RunState& state, std::vector<Message>& out) {
  bool awaits_reply = !state.compacted.summary.empty();
  // The summary is a user message and not a system message, because it holds text that tools returned.
  if (awaits_reply) out.push_back(Message::user("A summary of our conversation so far:\n" + state.compacted.summary));
  const std::size_t start = get_view_start(state);
  bool follows_query = false;
  for (std::size_t index = start; index < state.messages.size(); ++index) {
    if (is_blank_reply(state.messages[index])) continue;
    Message message = get_visible_message(state, index, state.compacted.reductions);
    const Role role = message.role();
    const bool is_query = state.get_position(index).is_query;
    if (role == Role::user && !is_query && follows_query) {
      out.back() = append_correction(out.back(), message);
      continue;
    }
    const bool ends_turn = is_query && index > start;
    // The host's own `history` is sent as it was given.
    if (role == Role::user && awaits_reply && (!ends_turn || state.session_position))
      out.push_back(ends_turn ? Message::assistant("[This turn ended without an answer.]") : get_acknowledgement());
    if (role != Role::system) awaits_reply = role != Role::assistant;
    follows_query = is_query;
    out.push_back(std::move(message));
  }
}

}  // namespace libagent::detail
