#pragma once

#include "agent/state/records.hpp"

#include <list>
#include <map>

namespace libagent::detail {

struct RunState;

/// A tool call of the last message.
struct OpenCall {
  const ToolCall* call;
  bool is_started = false;
  std::optional<ToolResult> result{};
  std::list<RunState> children{};  ///< The child runs of the call, until it has its result.
  std::shared_ptr<const record::CallDeferred> deferral{};
};

/// Everything that a run has done; its next step follows from this. It changes only through `apply`.
struct RunState : record::Totals {
  /// Throws `Error` with `store` for a record that cannot follow the earlier ones.
  void apply(record::Record change);
  void apply(record::Transient change);

  /// The child run that the call `call_id` started within `open_calls[index]`. The second creates it if it is missing.
  const RunState* find_child(std::size_t index, const std::string& call_id) const;
  RunState& get_or_add_child(std::size_t index, const std::string& call_id);

  /// The query and the messages after it.
  std::span<const Message> get_own_messages() const { return std::span(messages).subspan(query_index); }
  MessagePosition get_position(std::size_t index) const;
  /// Whether a tool is running in this run or in a child run.
  bool has_running_tool() const;
  /// Error results for the open calls that have no result, so that every provider accepts the history.
  std::vector<record::CallEnded> make_interrupted_results() const;
  /// Throws `Error` with `conflict` unless the run was started with this `agent`, `query` and `session_id`.
  void check_is_same_run(const std::string& run_id, const std::string& agent, const Message& query,
                         const std::string& session_id) const;

  record::Started start;
  std::string parent_call_id;  ///< Set for a child run.
  std::vector<Message> messages;
  std::size_t query_index = 0;       ///< Messages before this one came from earlier runs.
  std::vector<OpenCall> open_calls;  ///< Cleared once all have results, which then become one message.
  std::size_t ended_call_count = 0;
  std::optional<std::vector<std::string>> offered_tools;  ///< If set, the open calls may run only these tools.
  std::vector<Message> added_messages;                    ///< From the ended calls; appended after the step's results.
  std::map<std::string, std::exception_ptr> call_errors;  ///< What tools threw in this attempt, by call id.

  std::map<std::string, PendingCall> approval_requests;  ///< The root run has these two for its child runs too.
  std::map<std::string, Decision> decisions;
  std::map<std::string, json::object> earlier_edits;  ///< By call id: edits that a hook changed into a new request.

  std::map<std::string, ToolResult> submitted_results;  ///< By call id. The root run has those of its child runs too.

  std::vector<std::string> unread_input;
  std::size_t inbox_position = 0;  ///< How many messages of the store's inbox the run has received.
  bool ends_with_input = false;    ///< The last message came from `send_message`.
  int retry_count = 0;             ///< Requeues since the last reply.

  std::optional<std::size_t> session_position;
  std::size_t attached_saved_count = 0;            ///< See `record::Attached`.
  std::vector<MessagePosition> history_positions;  ///< Of the messages that were loaded from the session.
  record::Compacted compacted;

  std::optional<std::string> output;
  std::string partial_output;
  record::Failed last_failure;
};

/// Returns a clause for an error message that names the tools that are running, at any depth, or "" if none is.
std::string describe_running_tools(const RunState& state);

}  // namespace libagent::detail
