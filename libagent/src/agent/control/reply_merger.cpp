#include "agent/control/reply_merger.hpp"

#include "agent/teams/crew_ending.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/json_mapping.hpp>

namespace libagent::detail {

std::optional<DeltaSignal> DeltaSignal::parse(std::string_view payload) {
  const std::size_t header_start = payload.find('\n') + 1;
  const std::size_t header_end = payload.find('\n', header_start);
  if (header_end == std::string_view::npos) return std::nullopt;
  try {
    return DeltaSignal{
        payload.starts_with(static_cast<char>(FollowerSignal::text)), parse_signal_number(payload.substr(1)),
        from_json<ReplyHeader>(record::decode_json(payload.substr(header_start, header_end - header_start))),
        payload.substr(header_end + 1)};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::shared_ptr<const EventSource> make_event_source(const record::Path& path) {
  std::shared_ptr<const EventSource> source;
  for (const auto& element : path)
    source = std::make_shared<const EventSource>(EventSource{element.agent, element.call_id, source});
  return source;
}

ReplyMerger::ReplyProgress& ReplyMerger::get_progress(const record::Path& path, int step) {
  ReplyProgress& progress = replies_[path.empty() ? std::string() : path.back().call_id];
  if (!progress.source) progress.source = make_event_source(path);
  if (step > progress.step) {
    progress.step = step;
    progress.has_emitted = false;
  }
  return progress;
}

void ReplyMerger::restart(ReplyProgress& progress) {
  if (std::exchange(progress.has_emitted, false)) events_.push_back({Restart(), progress.step, 0, progress.source});
  progress.text.clear();
  progress.reasoning.clear();
}

void ReplyMerger::emit_rest(ReplyProgress& progress, bool is_text, std::size_t offset, std::string_view chunk) {
  std::string& emitted = is_text ? progress.text : progress.reasoning;
  if (offset + chunk.size() <= emitted.size()) return;
  std::string rest(chunk.substr(emitted.size() - offset));
  emitted += rest;
  progress.has_emitted = true;
  Event::Payload payload = is_text ? Event::Payload(TextDelta{std::move(rest)}) : ReasoningDelta{std::move(rest)};
  events_.push_back({std::move(payload), progress.step, 0, progress.source});
}

bool ReplyMerger::add_delta(const DeltaSignal& signal) {
  record::Path path;
  for (std::size_t index = 0; index + 1 < signal.header.path.size(); index += 2)
    path.push_back({.call_id = signal.header.path[index + 1], .agent = signal.header.path[index]});
  ReplyProgress& progress = get_progress(path, signal.header.step);
  if (signal.header.cursor < progress.stored_cursor) return true;
  if (std::exchange(progress.reply_id, signal.header.id) != signal.header.id) restart(progress);
  if (signal.offset > (signal.is_text ? progress.text : progress.reasoning).size()) return false;
  emit_rest(progress, signal.is_text, signal.offset, signal.delta);
  return true;
}

void ReplyMerger::add_stored_message(const record::Entry& entry, const record::MessageAppended& appended,
                                     std::size_t cursor) {
  const Message& message = appended.message;
  if (find_crew_ending(message) != nullptr) return;
  ReplyProgress& progress = get_progress(entry.path, entry.get_step());
  progress.stored_cursor = cursor;
  // Input voids only the deltas of an interrupted reply, and not a stored one.
  if (appended.is_input && progress.text.empty() && progress.reasoning.empty()) return;
  const bool is_unusable = (entry.path.empty() ? entry.totals : entry.path.back().totals).corrections > 0;
  if (message.role() != Role::assistant || is_unusable) return restart(progress);
  const std::string text = message.text();
  std::string reasoning;
  for (const auto* part : parts_of<Reasoning>(message.parts())) reasoning += part->text;
  if (!text.starts_with(progress.text)) restart(progress);
  if (reasoning.starts_with(progress.reasoning)) emit_rest(progress, false, 0, reasoning);
  emit_rest(progress, true, 0, text);
  progress.text = std::string();
  progress.reasoning = std::string();
}

}  // namespace libagent::detail
