#include "agent/view/rejection.hpp"

#include "agent/state/call_report.hpp"
#include "agent/view/reduction.hpp"
#include "agent/view/view.hpp"
#include "support/text/message_size.hpp"
#include "support/text/text_pattern.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>

namespace libagent::detail {
namespace {

using record::Compacted;
using record::ReductionKind;

bool is_reply(const Message& message) { return message.role() == Role::assistant; }
bool is_answer(const Message& message) { return is_reply(message) && parts_of<ToolCall>(message.parts()).empty(); }

// Whether the run's open calls follow nothing but its query and messages from `send_message`.
bool is_in_first_step(const RunState& state) {
  if (state.open_calls.empty()) return false;
  const auto messages = state.get_own_messages();
  return std::ranges::none_of(messages.first(messages.size() - 1), is_reply);
}

// Returns the index after the last visible reply, or else the start of the view.
std::size_t find_unanswered_index(const RunState& state) {
  const std::size_t start = get_view_start(state);
  std::size_t index = state.messages.size();
  while (index > start && !is_reply(state.messages[index - 1])) --index;
  return index;
}

std::string_view get_error_text(const Error& error) {
  if (error.details().provider_message.empty()) return error.what();
  return error.details().provider_message;
}

bool mentions_media(const Error& error) {
  static const TextPattern pattern(
      R"(image|media|mime|base64|\bfile|pdf|document|audio|video|vision|modal|attachment|download|content.type)");
  return pattern.matches(get_error_text(error));
}

bool mentions_count_limit(const Error& error) {
  static const TextPattern pattern(R"(too (?:many|much)|at most|number of|more than|maximum of)");
  return pattern.matches(get_error_text(error));
}

// The run's query is not counted, since its attachments are never replaced.
std::optional<Compacted> plan_media_markers(const RunState& state, std::size_t from) {
  Compaction event{CompactionReason::media_rejected};
  std::size_t end = 0;
  for (std::size_t index = from; index < state.messages.size(); ++index) {
    const Message message = get_visible_message(state, index, state.compacted.reductions);
    if (index == state.query_index || measure_size(message).media_count == 0) continue;
    ++event.shortened_messages;
    end = state.get_position(index).value + 1;
  }
  if (event.shortened_messages == 0) return std::nullopt;
  Compacted plan = state.compacted;
  add_reduction(plan.reductions, {ReductionKind::media_rejected, state.get_position(from).value, end});
  plan.event = event;
  return plan;
}

std::optional<Compacted> plan_withheld_range(const RunState& state, std::size_t from) {
  Compacted plan = state.compacted;
  add_reduction(plan.reductions, {ReductionKind::withheld, state.get_position(from).value,
                                  state.get_position(state.messages.size()).value});
  if (plan.reductions == state.compacted.reductions) return std::nullopt;
  plan.event.reset();
  return plan;
}

// A crew's turn is a call. If its first member fails without a call of its own, the query has had no reply or effect.
std::optional<Compacted> plan_crew_withholding(const RunState& state, const Error& error) {
  if (!state.session_position) return std::nullopt;
  if (is_in_first_step(state) && state.tool_calls <= 1) return plan_crew_turn_omission(state);
  if (!is_input_rejection(error) && error.code() != ErrorCode::context_too_long) return std::nullopt;
  return plan_withheld_range(state, state.query_index);
}

}  // namespace

bool is_content_rejection(const Error& error) {
  return error.code() == ErrorCode::vetoed || error.code() == ErrorCode::filtered || error.code() == ErrorCode::refused;
}

bool is_input_rejection(const Error& error) {
  constexpr int not_found_status = 404;  // The model or the URL is wrong.
  return is_content_rejection(error) ||
         (error.code() == ErrorCode::bad_request && error.details().status != not_found_status);
}

std::optional<Compacted> plan_media_removal(const RunState& state, const Error& error) {
  constexpr int internal_error_status = 500;  // llama.cpp's status for an image that its model cannot read.
  const ErrorCode code = error.code();
  const bool is_rejected = code == ErrorCode::bad_request || code == ErrorCode::filtered;
  if (!is_rejected && code != ErrorCode::invalid_config && error.details().status != internal_error_status)
    return std::nullopt;
  const bool names_media = mentions_media(error);
  if (!is_rejected && !names_media) return std::nullopt;
  const std::size_t unanswered_index = find_unanswered_index(state);
  if (auto plan = plan_media_markers(state, unanswered_index)) return plan;

  // Media that was accepted once is rejected by another model, with an expired URL, or in too large a number.
  const bool has_new_attachment =
      unanswered_index <= state.query_index && measure_size(state.messages[state.query_index]).media_count > 0;
  if (!names_media || code == ErrorCode::filtered || (has_new_attachment && !mentions_count_limit(error)))
    return std::nullopt;
  return plan_media_markers(state, get_view_start(state));
}

void keep_unseen_media_removed(const RunState& state, const Error& error, Compacted& fallback) {
  const std::size_t from = find_unanswered_index(state);
  if (from >= state.query_index || !mentions_media(error)) return;
  add_reduction(fallback.reductions, {ReductionKind::media_rejected, state.get_position(from).value,
                                      state.get_position(state.query_index).value});
}

std::optional<Compacted> plan_withholding(const RunState& state, const Error& error, bool has_model) {
  if (!has_model) return plan_crew_withholding(state, error);
  if (!is_input_rejection(error)) return std::nullopt;
  const std::size_t unanswered_index = find_unanswered_index(state);
  if (unanswered_index <= state.query_index) return std::nullopt;  // `select_turns` omits this turn.
  return plan_withheld_range(state, unanswered_index);
}

std::size_t count_preceding_failures(const RunState& state) {
  if (!state.session_position || (get_view_start(state) == state.query_index && state.compacted.summary.empty()))
    return 0;
  if (state.query_index == 0)
    return *state.session_position - std::min(*state.session_position, state.compacted.position);
  const std::size_t last = state.query_index - 1;
  const std::size_t omitted_count = *state.session_position - state.get_position(last).value - 1;
  return omitted_count + (is_answer(state.messages[last]) ? 0 : 1);
}

std::vector<record::Reduction> list_withholding_candidates(const RunState& state) {
  const auto has_report = [](const ToolResult* result) { return !get_call_report(*result).empty(); };
  std::vector<record::Reduction> candidates;
  if (!state.compacted.summary.empty()) candidates.emplace_back();
  for (std::size_t index = get_view_start(state); index < state.query_index; ++index) {
    const Message& message = state.messages[index];
    const std::size_t position = state.get_position(index).value;
    if (!is_reply(message)) candidates.push_back({ReductionKind::withheld, position, position + 1});
    if (is_reply(message) || std::ranges::any_of(parts_of<ToolResult>(message.parts()), has_report))
      candidates.push_back({ReductionKind::reply_withheld, position, position + 1});
  }
  return candidates;
}

Compacted withhold_candidates(Compacted plan, std::span<const record::Reduction> candidates) {
  for (const record::Reduction& candidate : candidates) {
    if (candidate.to == 0) plan.summary = "[The summary is withheld, because a request was rejected.]";
    add_reduction(plan.reductions, candidate);
  }
  plan.event.reset();
  return plan;
}

void attach_member_calls(const OpenCall& call, ToolResult& result) {
  if (result.is_error || result.content.empty() || !call.call->vendor.contains(crew_turn_key)) return;
  auto* contribution = std::get_if<Text>(&result.content.front());
  const std::string report = to_valid_utf8(describe_child_calls(call));
  if (contribution != nullptr && !report.empty()) contribution->vendor[call_report_key] = report;
}

bool is_crew_without_effect(const RunState& state) {
  if (!is_in_first_step(state)) return false;
  const OpenCall& turn = state.open_calls.front();
  return turn.call->vendor.contains(crew_turn_key) && std::ranges::all_of(turn.children, [](const RunState& member) {
           return (member.tool_calls == 0 && !member.output) || is_crew_without_effect(member);
         });
}

Compacted plan_crew_turn_omission(const RunState& state) {
  const std::size_t message_count = state.get_own_messages().size() + 1;  // With the open call's error result.
  const std::size_t first = state.session_position.value();
  Compacted plan = state.compacted;
  add_reduction(plan.reductions, {ReductionKind::unanswered, first, first + message_count});
  add_reduction(plan.reductions, {ReductionKind::media_omitted, first, first + message_count});
  plan.event.reset();
  return plan;
}

}  // namespace libagent::detail
