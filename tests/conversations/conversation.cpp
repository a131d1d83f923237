#include "conversations/conversation.hpp"

namespace libagent::testing::conversations {

void Conversation::report_violation(const std::string& description) {
  if (!violation.empty()) return;
  violation = description;
  log("    VIOLATION: " + description);
}

bool Conversation::try_inject(FaultKind kind) {
  std::size_t& fault_attempt_id = get_turn().fault_attempt_id;
  if (get_turn_script().fault != kind) return false;
  if (fault_attempt_id == 0) {
    fault_attempt_id = attempt.id;
    count_event("fault " + get_enum_name(kind));
    log("    injected " + get_enum_name(kind));
  }
  return fault_attempt_id == attempt.id;
}

void Conversation::expect_failure(std::size_t agent, ErrorCode code) {
  if (script.agents[agent].is_top_level) {
    attempt.expected_error = code;
  } else {
    get_turn().is_disrupted = true;
  }
}

void Conversation::reject_marker(const Marker& marker) {
  get_turn().has_rejection = true;
  attempt.rejected_markers.push_back(marker);
}

void Conversation::cancel_attempt() {
  attempt.is_cancelled = true;
  attempt.expected_error = ErrorCode::cancelled;
  get_turn().is_disrupted = true;
  if (get_turn_script().has_concurrent_requests) usage.may_have_lost_responses = true;
  cancellation.emit(boost::asio::cancellation_type::terminal);
}

void Conversation::kill_attempt() {
  attempt.is_killed = true;
  usage.may_have_lost_responses = true;
  cancel_attempt();
}

}  // namespace libagent::testing::conversations
