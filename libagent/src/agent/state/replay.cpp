#include "agent/state/replay.hpp"

#include "agent/state/results.hpp"

#include <libagent/core/memory.hpp>

namespace libagent::detail {
namespace {

void check_is_complete(const RunState& run) {
  if (run.messages.size() <= run.query_index) record::throw_corrupt("a run has no query");
  if (std::max(run.last_failure.saved, run.attached_saved_count) > run.get_own_messages().size())
    record::throw_corrupt("a run lacks messages that it saved");
  for (const OpenCall& open : run.open_calls) {
    // A child run may have been stopped before its query was recorded.
    for (const RunState& child : open.children) {
      if (!child.messages.empty()) check_is_complete(child);
    }
  }
}

// Whether the record can be stored between a step's request and its reply.
bool may_interrupt_step(const record::Record& change) {
  return std::holds_alternative<record::Failed>(change) || std::holds_alternative<record::Compacted>(change) ||
         std::holds_alternative<record::InputReceived>(change) || std::holds_alternative<record::Requeued>(change);
}

}  // namespace

std::vector<record::Record> make_initial_records(std::string agent, std::string query, std::string nonce,
                                                 RunSettings::Values& settings) {
  check_id("session_id", settings.session_id);
  if (!settings.session_id.empty() && !settings.history.empty()) {
    throw Error(ErrorCode::invalid_config, "a run has either a session_id or a history, not both");
  }
  check_calls_are_answered(settings.history);
  record::check_json_depth(settings.metadata, "metadata");
  record::Started started{.agent = std::move(agent),
                          .session_id = settings.session_id,
                          .nonce = std::move(nonce),
                          .metadata = std::move(settings.metadata),
                          .history_length = settings.history.size(),
                          .max_steps = settings.max_steps,
                          .only_tools = std::exchange(settings.only_tools, std::nullopt),
                          .removed_tools = std::exchange(settings.removed_tools, {})};
  if (settings.timeout) started.timeout_ms = settings.timeout->count();
  if (settings.output && !settings.run_id.empty()) started.output_schema = settings.output->schema.json();
  std::vector<record::Record> records;
  records.reserve(settings.history.size() + 2);
  records.emplace_back(std::move(started));
  for (auto& old : std::exchange(settings.history, {})) records.emplace_back(record::MessageAppended{std::move(old)});
  records.emplace_back(record::MessageAppended{Message::user(std::move(query), std::move(settings.attachments))});
  return records;
}

RunState replay(const std::vector<std::string>& entries) {
  RunState state;
  for (const auto& text : entries) {
    record::Entry entry = record::decode_entry(text);
    RunState* run = &state;
    for (const auto& element : entry.path) {
      static_cast<record::Totals&>(*run) = std::exchange(entry.totals, element.totals);
      run = &run->get_or_add_child(element.index, element.call_id);
    }
    // A step that got no reply is repeated, so that an outage does not use up `max_steps`.
    if (may_interrupt_step(entry.record)) entry.totals.steps = run->steps;
    static_cast<record::Totals&>(*run) = entry.totals;
    run->apply(std::move(entry.record));
  }
  check_is_complete(state);
  return state;
}

std::vector<record::Entry> make_snapshot(const RunState& state) {
  std::vector<record::Entry> entries;
  const auto add = [&](record::Record change) { entries.push_back({std::move(change), state}); };
  add(state.start);
  if (state.session_position) add(record::Attached{*state.session_position, state.attached_saved_count});
  const auto messages = state.session_position ? state.get_own_messages() : std::span(state.messages);
  for (const auto& message : messages) add(record::MessageAppended{message});
  if (!state.open_calls.empty())
    std::get<record::MessageAppended>(entries.back().record).offered_tools = state.offered_tools;
  if (state.compacted.position > 0 || !state.compacted.reductions.empty()) add(state.compacted);
  std::vector<Message> unrecorded = state.added_messages;
  for (std::size_t index = 0; index < state.open_calls.size(); ++index) {
    const OpenCall& open = state.open_calls[index];
    const Action action = make_action(*open.call);
    if (open.is_started) add(record::CallStarted{index, action.call_id, action.tool, action.arguments});
    if (open.deferral) add(*open.deferral);
    if (open.result) add(record::CallEnded{index, *open.result, std::exchange(unrecorded, {})});
    for (const RunState& child : open.children) {
      for (auto& entry : make_snapshot(child)) {
        entry.path.insert(entry.path.begin(),
                          {index, child.parent_call_id, child.start.agent, std::exchange(entry.totals, state)});
        entries.push_back(std::move(entry));
      }
    }
  }
  for (const std::string& text : state.unread_input) add(record::InputReceived{text});
  if (!state.last_failure.message.empty()) add(state.last_failure);
  if (state.output) add(record::Answered{*state.output});
  return entries;
}

}  // namespace libagent::detail
