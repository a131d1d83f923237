#include "conversations/oracle.hpp"

namespace libagent::testing::conversations {
namespace {

void expect_shown(Conversation& conversation, const WireHistory& history, const Marker& marker, const char* reason) {
  if (!history.shows(marker)) conversation.report_violation("the request lacks " + marker + ", " + reason);
}

void check_step_results(Conversation& conversation, const WireHistory& history, const std::vector<std::size_t>& step) {
  const Script& script = conversation.script;
  for (const std::size_t index : step) {
    const CallScript& call = script.calls[index];
    for (const std::size_t task : call.tasks) {
      const Marker answer = make_marker(MarkerKind::answer, script.tasks[task].answer);
      expect_shown(conversation, history, answer, "an inner agent's answer in the last step");
    }
    if (call.kind == CallKind::team || !is_executable(call.kind)) continue;
    expect_shown(conversation, history, make_marker(MarkerKind::result, index), "a result of the last step");
    if (call.kind == CallKind::valid_image && !conversation.get_turn().has_rejection && !script.max_tokens)
      expect_shown(conversation, history, make_marker(MarkerKind::image, index), "a valid image of the last step");
  }
}

// An upper bound on the size of some turns. Oversized content is not counted, since it must not displace other turns.
struct TurnsSize {
  void add_turn(const Script& script, const TurnScript& turn) {
    constexpr std::size_t image_bytes = 4000;
    constexpr std::size_t overhead_bytes = 200;
    const TaskScript& task = script.tasks[turn.task];
    const bool is_crew = script.agents[0].kind == TeamKind::crew;
    const std::size_t turn_message_count = 2 + 2 * (is_crew ? script.agents[0].members.size() : task.steps.size());
    message_count += turn_message_count;
    byte_count += turn_message_count * overhead_bytes + (turn.has_attachment ? image_bytes : 0);
    if (turn.query_bytes < oversized_bytes) byte_count += turn.query_bytes;
    for (std::size_t index = turn.first_call; index < turn.end_call; ++index) {
      using enum CallKind;
      const CallKind kind = script.calls[index].kind;
      byte_count += overhead_bytes + (kind == large_result ? large_result_bytes : 0);
      if (kind == valid_image || kind == mistyped_image || kind == rejected_image) byte_count += image_bytes;
    }
  }

  std::size_t message_count = 0;
  std::size_t byte_count = 0;
};

// The window moves in large steps, so it may be as short as a fraction of each limit.
bool may_be_outside_window(const Conversation& conversation, std::size_t turn_index) {
  const Script& script = conversation.script;
  TurnsSize size;
  for (std::size_t index = turn_index; index <= conversation.turn_index; ++index)
    size.add_turn(script, script.turns[index]);
  return (script.max_messages && size.message_count >= *script.max_messages / 2) ||
         (script.max_tokens && size.byte_count / 4 >= *script.max_tokens / 2) ||
         (conversation.has_exceeded_context && size.byte_count >= context_limit_bytes / 4);
}

}  // namespace

void check_request_content(Conversation& conversation, const WireHistory& history) {
  for (const Marker& marker : history.markers) {
    if (const auto entry = conversation.forbidden_markers.find(marker); entry != conversation.forbidden_markers.end())
      conversation.report_violation("the request shows " + marker + ", " + std::string(entry->second));
    if (get_kind(marker) != MarkerKind::result) continue;
    const std::size_t index = get_index(marker);
    check_guards(conversation, conversation.script.calls[index].agent, conversation.calls[index].after_tool_guards,
                 "after_tool");
  }
}

void check_task_history(Conversation& conversation, const WireHistory& history, const TaskScript& task,
                        std::size_t step_index) {
  const Marker query = make_marker(MarkerKind::query, task.query);
  if (const auto count = std::ranges::count(history.markers, query); count != 1)
    conversation.report_violation("the request shows " + query + " " + std::to_string(count) + " times, expected 1");
  for (const auto& step : task.steps) {
    for (const std::size_t index : step) {
      if (conversation.calls[index].is_executed)
        expect_shown(conversation, history, make_marker(MarkerKind::call, index), "a call that this run has made");
    }
  }
  if (step_index > 0 && !conversation.get_turn().is_disrupted)
    check_step_results(conversation, history, task.steps[step_index - 1]);
}

void check_window(Conversation& conversation, const WireHistory& history) {
  const auto is_shown = [&](const Marker& marker) { return history.shows(marker); };
  bool is_in_window = false;
  for (std::size_t index = 0; index < conversation.turn_index; ++index) {
    const TurnRecord& turn = conversation.turns[index];
    const std::size_t query = conversation.script.turns[index].task;
    if (turn.retained_markers.empty()) continue;
    is_in_window = is_in_window || history.shows(MarkerKind::query, query) ||
                   std::ranges::any_of(turn.retained_markers, is_shown) || !may_be_outside_window(conversation, index);
    if (is_in_window) {
      for (const Marker& marker : turn.retained_markers)
        expect_shown(conversation, history, marker, "although its turn is in the window");
      if (!turn.is_answered) conversation.count_event("call of a failed turn shown");
    } else if (conversation.script.summarizer == SummarizerKind::none) {
      conversation.count_event("turn dropped");
    } else if (turn.is_answered) {
      expect_shown(conversation, history, make_marker(MarkerKind::summarized, query), "the summary of a dropped turn");
      conversation.count_event("turn summarized by " + get_enum_name(conversation.script.summarizer));
    }
  }
}

}  // namespace libagent::testing::conversations
