#pragma once

#include "conversations/script.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/usage.hpp>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/describe/enum_to_string.hpp>

#include <map>

namespace libagent::testing::conversations {

template <class Enum>
std::string get_enum_name(Enum value) {
  return boost::describe::enum_to_string(value, "");
}

/// How often each kind of event occurred, by name.
using EventCounts = std::map<std::string, std::size_t>;

struct CallRecord {
  bool is_executed = false;  ///< For a `team` call: an inner agent has made a request.
  bool is_approved = false;
  bool is_blocked = false;           ///< It was in a reply that `after_model` vetoed.
  std::string before_tool_guards{};  ///< In the attempt `before_tool_attempt_id`, as in `AgentScript::guards`.
  std::size_t before_tool_attempt_id = 0;
  std::string after_tool_guards{};
};

struct TurnRecord {
  bool has_reply = false;     ///< The server sent a usable reply to a top-level agent.
  bool is_answered = false;   ///< The host got the answer.
  bool is_disrupted = false;  ///< An interruption or an inner agent's failure may have prevented calls.
  bool has_rejection = false;
  std::size_t fault_attempt_id = 0;  ///< Of the attempt in which the fault was injected, or 0.
  std::size_t commit_count = 0;
  Markers retained_markers{};  ///< What later turns must show while this one is in their window.
};

/// What the server knows about the usage of a run, over all its attempts.
struct UsageRecord {
  Usage reported{};
  Usage last_result{};                    ///< Of the previous attempt.
  std::int64_t max_estimated_tokens = 0;  ///< For the accepted requests without a complete reply.
  bool requires_estimate = false;         ///< An accepted request ended before its usage was reported.
  bool may_have_lost_responses = false;   ///< To a kill, or to the cancellation of concurrent requests.
};

struct ReplyRecord {
  std::size_t agent = 0;
  std::string after_model_guards{};
};

struct AttemptRecord {
  std::size_t id = 0;  ///< Unique in the process, so that the server can ignore a request of an earlier attempt.
  bool is_cancelled = false;
  bool is_killed = false;
  std::optional<ErrorCode> expected_error{};
  bool may_succeed = false;  ///< Despite `expected_error`.
  bool has_partial_text = false;
  Markers rejected_markers{};
  std::map<std::string, ReplyRecord> replies{};  ///< The usable ones, by request id.
  Usage event_usage{};
  bool has_compaction_event = false;
  bool requires_compaction = false;  ///< A request of a top-level agent was too long.
};

/// A conversation in progress: its script, and what the server, the tools, the hooks and the host have observed.
/// They all run on one thread.
struct Conversation {
  Conversation(Script generated, EventCounts& counts)
      : script(std::move(generated)), event_counts(counts), calls(script.calls.size()), turns(script.turns.size()) {}

  const TurnScript& get_turn_script() const { return script.turns[turn_index]; }
  TurnRecord& get_turn() { return turns[turn_index]; }

  void log(std::string_view line) { transcript.append(line).append("\n"); }
  void count_event(const std::string& name) { ++event_counts[name]; }
  /// Only the first violation is kept, since later ones follow from it.
  void report_violation(const std::string& description);

  /// Returns true if the turn has the fault `kind` and no earlier attempt has injected it, and records the injection.
  bool try_inject(FaultKind kind);
  /// Records that the run of `agent` must fail with `code`.
  void expect_failure(std::size_t agent, ErrorCode code);
  /// Records that `marker` must not reach a model after this attempt.
  void reject_marker(const Marker& marker);
  void cancel_attempt();
  /// From now on the store rejects the attempt's writes, and nothing else that it does is recorded.
  void kill_attempt();

  Script script;
  EventCounts& event_counts;
  std::vector<CallRecord> calls;
  std::vector<TurnRecord> turns;
  std::size_t turn_index = 0;
  std::size_t request_count = 0;
  UsageRecord usage;
  AttemptRecord attempt;
  boost::asio::cancellation_signal cancellation;
  std::map<Marker, std::string_view> forbidden_markers;  ///< With the reason.
  bool has_exceeded_context = false;
  std::string transcript;
  std::string violation;
};

}  // namespace libagent::testing::conversations
