#include "codec/reply/finish_reason.hpp"

#include "support/text/text_pattern.hpp"

#include <array>
#include <variant>

namespace libagent::detail {
namespace {

using FinishOutcome = std::variant<FinishReason, ErrorCode>;

// Compatible servers have many spellings of a normal ending, so a reason that matches no rule is one.
FinishOutcome classify_finish_reason(std::string_view raw) {
  // Nearly every reply has one of these, which need no regular expression.
  if (raw.empty() || raw == "stop" || raw == "end_turn") return FinishReason::stop;
  if (raw == "tool_calls" || raw == "tool_use") return FinishReason::tool_calls;
  // The first match applies.
  static const std::array<std::pair<TextPattern, FinishOutcome>, 8> rules{{
      {"context|^model_length$", ErrorCode::context_too_long},
      {"malformed|unexpected|invalid|schema|repetition|too_many|missing|^other$", ErrorCode::invalid_output},
      {"filter|safety|sensitive|recitation|block|blacklist|prohibited|guardrail|moderation|policy|toxic|censor|"
       "violation|armor|^(spii|language|escalation)$",
       FinishReason::content_filter},
      {"^refus", FinishReason::refusal},
      {"length|max_?(output_|new_|completion_)?tokens|token_limit|truncat|incomplete|^(limit|pause_turn|compaction)$",
       FinishReason::length},
      {"time_?out|timed_out|time_limit|deadline|expired", ErrorCode::timeout},
      {"error|fail|abort|cancel|interrupt|overload|insufficient|unavailable|disconnect|connection|terminat|exception|"
       "exhaust|exceed|rate_?limit|capacity|busy|preempt|kill|crash|shutdown",
       ErrorCode::overloaded},
      {"^(tool|function)[_-]?(calls?|use)$", FinishReason::tool_calls},
  }};
  for (const auto& [pattern, outcome] : rules) {
    if (pattern.matches(raw)) return outcome;
  }
  return FinishReason::stop;
}

void record_finish_outcome(ReplyBuilder& reply, FinishOutcome outcome, std::string_view raw) {
  if (const auto* code = std::get_if<ErrorCode>(&outcome)) {
    record_finish_failure(reply, *code, raw);
  } else {
    reply.set_finish(std::get<FinishReason>(outcome), raw);
  }
}

}  // namespace

void record_finish_reason(ReplyBuilder& reply, std::string_view raw) {
  if (raw.empty() || raw == "null" || raw == "none" || raw == "None" || raw == "FINISH_REASON_UNSPECIFIED") return;
  record_finish_outcome(reply, classify_finish_reason(raw), raw);
}

void record_upstream_finish_reason(ReplyBuilder& reply, std::string_view raw) {
  const FinishOutcome outcome = classify_finish_reason(raw);
  if (outcome == FinishOutcome(FinishReason::stop) || outcome == FinishOutcome(FinishReason::tool_calls)) return;
  record_finish_outcome(reply, outcome, raw);
}

void record_finish_failure(ReplyBuilder& reply, ErrorCode code, std::string_view raw) {
  reply.set_failure({code, "the reply ended with the finish reason '" + std::string(raw) + "'", is_transient(code)});
}

}  // namespace libagent::detail
