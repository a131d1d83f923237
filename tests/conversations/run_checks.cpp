#include "conversations/oracle.hpp"

namespace libagent::testing::conversations {
namespace {

void check_outcome(Conversation& conversation, const std::optional<Error>& error) {
  const AttemptRecord& attempt = conversation.attempt;
  const auto actual = error ? std::optional(error->code()) : std::nullopt;
  if (actual == attempt.expected_error || (!actual && attempt.may_succeed)) return;
  const auto format_code = [](std::optional<ErrorCode> code) { return code ? get_enum_name(*code) : "no error"; };
  conversation.report_violation("the attempt ended with " + format_code(actual) + ", expected " +
                                format_code(attempt.expected_error));
}

// Streamed text stays in `partial()`, unless an `after_model` hook would have had to see it first.
void check_partial_text(Conversation& conversation, const RunResult& partial) {
  const AgentScript& root = conversation.script.agents[0];
  const bool is_withheld = root.has_hooks && conversation.script.has_after_model;
  const std::string expected = is_withheld ? "" : format_marker(MarkerKind::partial, conversation.turn_index);
  if (partial.output != expected)
    conversation.report_violation("partial().output is '" + partial.output + "', expected '" + expected + "'");
}

void check_token_count(Conversation& conversation, const char* name, std::int64_t actual, std::int64_t minimum,
                       std::int64_t maximum) {
  if (actual >= minimum && actual <= maximum) return;
  conversation.report_violation(std::string(name) + " is " + std::to_string(actual) + ", expected " +
                                std::to_string(minimum) + " to " + std::to_string(maximum));
}

// An estimate has no cached tokens, so `cache_read_tokens` shows exactly which reports were counted.
void check_usage(Conversation& conversation, const Usage& actual) {
  UsageRecord& usage = conversation.usage;
  const Usage& reported = usage.reported;
  check_token_count(conversation, "usage.cache_read_tokens", actual.cache_read_tokens,
                    usage.may_have_lost_responses ? usage.last_result.cache_read_tokens : reported.cache_read_tokens,
                    reported.cache_read_tokens);
  Usage event_total = std::exchange(usage.last_result, actual);
  if (usage.may_have_lost_responses) return;
  check_token_count(conversation, "usage.input_tokens", actual.input_tokens,
                    reported.input_tokens + (usage.requires_estimate ? 1 : 0),
                    reported.input_tokens + usage.max_estimated_tokens);
  check_token_count(conversation, "usage.output_tokens", actual.output_tokens, reported.output_tokens,
                    reported.output_tokens + usage.max_estimated_tokens);
  event_total += conversation.attempt.event_usage;
  if (conversation.get_turn_script().has_listener && event_total != actual)
    conversation.report_violation("the Usage events do not add up to RunResult::usage");
}

}  // namespace

void check_guards(Conversation& conversation, std::size_t agent, const std::string& actual, std::string_view hook) {
  const std::string& expected = conversation.script.agents[agent].guards;
  if (actual == expected) return;
  conversation.report_violation(std::string(hook) + " for agent " + std::to_string(agent) + " ran for the agents '" +
                                actual + "', expected '" + expected + "'");
}

void record_execution(Conversation& conversation, std::size_t call_index) {
  const CallScript& script = conversation.script.calls[call_index];
  CallRecord& call = conversation.calls[call_index];
  const std::string name = make_marker(MarkerKind::call, call_index) + " (" + get_enum_name(script.kind) + ")";
  conversation.log("    executed " + name);
  if (call.is_executed) conversation.report_violation(name + " was executed twice");
  if (!is_executable(script.kind) || call.is_blocked || (script.kind == CallKind::approved && !call.is_approved))
    conversation.report_violation(name + " was executed without permission");
  check_guards(conversation, script.agent, call.before_tool_guards, "before_tool");
  call.is_executed = true;
}

void check_attempt(Conversation& conversation, const RunResult& result, const std::optional<Error>& error) {
  const AttemptRecord& attempt = conversation.attempt;
  check_outcome(conversation, error);
  check_usage(conversation, result.usage);
  if (error && attempt.has_partial_text) check_partial_text(conversation, result);
  if (!error && attempt.requires_compaction && conversation.get_turn_script().has_listener &&
      !attempt.has_compaction_event) {
    conversation.report_violation("the run recovered from context_too_long without a Compaction event");
  }
  if (conversation.script.has_after_model && !conversation.usage.may_have_lost_responses) {
    for (const auto& [request_id, reply] : attempt.replies)
      check_guards(conversation, reply.agent, reply.after_model_guards, "after_model");
  }
  for (const Marker& marker : attempt.rejected_markers)
    conversation.forbidden_markers.emplace(marker, "which was rejected or vetoed");
}

void complete_turn(Conversation& conversation) {
  const Script& script = conversation.script;
  const TurnScript& turn_script = conversation.get_turn_script();
  TurnRecord& turn = conversation.get_turn();
  for (std::size_t index = turn_script.first_call; index < turn_script.end_call; ++index) {
    const Marker marker = make_marker(MarkerKind::call, index);
    if (conversation.calls[index].is_executed) {
      if (script.calls[index].agent == 0) turn.retained_markers.push_back(marker);
    } else if (turn.is_answered && !turn.is_disrupted && is_executable(script.calls[index].kind)) {
      conversation.report_violation("the turn answered without executing " + marker);
    }
  }
  const Marker query = make_marker(MarkerKind::query, turn_script.task);
  if (turn.is_answered) {
    turn.retained_markers.push_back(query);
    turn.retained_markers.push_back(make_marker(MarkerKind::answer, script.tasks[turn_script.task].answer));
  } else if (!turn.has_reply) {
    for (const Marker& marker : {query, make_marker(MarkerKind::attachment, turn_script.task)})
      conversation.forbidden_markers.emplace(marker, "which got no reply");
  }
}

}  // namespace libagent::testing::conversations
