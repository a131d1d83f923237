#pragma once

#include "support/namespace.hpp"

#include <libagent/core/approval.hpp>
#include <libagent/core/error.hpp>
#include <libagent/core/event.hpp>
#include <libagent/core/message.hpp>
#include <libagent/core/usage.hpp>

#include <optional>
#include <variant>

namespace libagent::detail {

/// Where a message stands in its conversation.
struct MessagePosition {
  std::size_t value = 0;
  bool is_query = false;  ///< The message starts a turn, unlike a correction or one that a tool added.
};

}  // namespace libagent::detail

/// The changes to a run's state. A live run applies each as it happens and a resumed one replays them, so both are the
/// same run. The names of the described members are the stored format: see docs/stored-format.md.
namespace libagent::detail::record {

/// What a run keeps of its options.
struct Started {
  std::string agent{};
  std::string session_id{};
  std::string nonce{};
  json::value metadata{};
  std::size_t history_length = 0;  ///< How many messages come before the query.
  std::optional<int> max_steps{};
  std::optional<std::int64_t> timeout_ms{};
  std::optional<std::vector<std::string>> only_tools{};
  std::vector<std::string> removed_tools{};
  std::optional<json::value> output_schema{};
};
BOOST_DESCRIBE_STRUCT(Started, (),
                      (agent, session_id, nonce, metadata, history_length, max_steps, timeout_ms, only_tools,
                       removed_tools, output_schema))

/// The run has its session, where its own messages will start at `position`.
struct Attached {
  std::size_t position = 0;
  std::size_t saved = 0;  ///< How many of them the session had before the run got a journal.
};
BOOST_DESCRIBE_STRUCT(Attached, (), (position, saved))

struct MessageAppended {
  Message message;
  std::optional<std::vector<std::string>> offered_tools{};  ///< If set, the message's calls may run only these tools.
  bool is_input = false;                                    ///< The message is the first of `RunState::unread_input`.
};

/// `index` counts the calls of the last message.
struct CallStarted {
  std::size_t index = 0;
  std::string call_id{};
  std::string tool{};
  json::value arguments{};
};
BOOST_DESCRIBE_STRUCT(CallStarted, (), (index, call_id, tool, arguments))

struct CallEnded {
  std::size_t index = 0;
  ToolResult result;
  std::vector<Message> added{};  ///< By the tool; appended after the step's results.
  std::exception_ptr error{};    ///< What the tool threw. Not stored.
};

/// The call's tool has run, and left the result to be submitted.
struct CallDeferred {
  std::size_t index = 0;
  PendingCall request;
  json::object arguments{};  ///< Of the outermost wrapper, which may have passed on others.
  std::vector<Message> added{};
};

/// For a deferred call of the root run or of a child run.
struct ResultSubmitted {
  ToolResult result;
};

/// A message from `send_message`, which the model has not seen yet.
struct InputReceived {
  std::string text;
  bool is_from_inbox = false;
};
BOOST_DESCRIBE_STRUCT(InputReceived, (), (text, is_from_inbox))

/// A worker's attempt ended with a retryable error.
struct Requeued {
  ErrorCode code = ErrorCode::internal;
  std::string message{};
};
BOOST_DESCRIBE_STRUCT(Requeued, (), (code, message))

/// A call that is listed again has neither a decision nor a start any more.
struct ApprovalRequested {
  std::vector<PendingCall> calls;
};
BOOST_DESCRIBE_STRUCT(ApprovalRequested, (), (calls))

BOOST_DEFINE_ENUM_CLASS(ReductionKind, withheld, media_rejected, media_omitted, result_excerpt, text_excerpt,
                        unanswered, reply_withheld, query_rejected)

/// The model sees the messages at the positions [`from`, `to`) in a reduced form.
struct Reduction {
  ReductionKind kind = ReductionKind::withheld;
  std::size_t from = 0;
  std::size_t to = 0;
  std::size_t max_bytes = 0;  ///< Of an excerpt.
  bool by_policy = false;     ///< It does not apply to a run with another `ContextPolicy`.

  bool covers(std::size_t position) const { return position >= from && position < to; }
  bool operator==(const Reduction&) const = default;
};
BOOST_DESCRIBE_STRUCT(Reduction, (), (kind, from, to, max_bytes, by_policy))

/// The model no longer sees the messages before `position`, counted from the start of the conversation.
struct Compacted {
  std::size_t position = 0;
  std::string summary{};
  std::size_t too_long_before = 0;  ///< The last `position` that the model forced, not the policy.
  std::vector<Reduction> reductions{};
  std::optional<Compaction> event{};  ///< What was reported for this record.
};
BOOST_DESCRIBE_STRUCT(Compacted, (), (position, summary, too_long_before, reductions, event))

struct SessionEntry {
  Message message;
  MessagePosition position;
};

struct Answered {
  std::string output;
};
BOOST_DESCRIBE_STRUCT(Answered, (), (output))

struct Failed {
  ErrorCode code = ErrorCode::internal;
  std::string message{};
  std::size_t saved = 0;  ///< How many of the run's messages its session has.
};
BOOST_DESCRIBE_STRUCT(Failed, (), (code, message, saved))

using Record = std::variant<Started, Attached, MessageAppended, CallStarted, CallEnded, ApprovalRequested, Decision,
                            Compacted, Answered, Failed, CallDeferred, ResultSubmitted, InputReceived, Requeued>;

// clang-format off
struct StepStarted { int number; };
struct ReplyChecked { bool is_usable; };
struct ReplyInterrupted { std::string text; };  ///< By the token limit, a content filter or a refusal.
struct QueryShortened { std::string text; };  ///< Of a crew's member. Its attachments stay.
struct RequestCounted {};
struct ToolCallCounted {};
struct UsageCharged { Usage usage; double cost; };
struct HistoryLoaded { std::vector<SessionEntry> entries; };  ///< The session's messages before the run's own.
struct OutputSchemaSet { json::value schema; };
// clang-format on

/// The records that are applied but never stored. Their effect on `Totals` is stored with each later entry.
using Transient = std::variant<StepStarted, ReplyChecked, ReplyInterrupted, RequestCounted, ToolCallCounted,
                               UsageCharged, HistoryLoaded, OutputSchemaSet, QueryShortened>;

/// The run's counters when a record was made.
struct Totals {
  int steps = 0;
  int corrections = 0;  ///< Unusable replies since the last usable one.
  Usage usage{};        ///< This and the rest include child runs.
  int requests = 0;
  std::size_t tool_calls = 0;
  double cost = 0;
};
BOOST_DESCRIBE_STRUCT(Totals, (), (steps, corrections, usage, requests, tool_calls, cost))

/// Leads from a run to a child run of its open call at `index`. `call_id` is that of the call or of a nested call.
struct PathElement {
  std::size_t index = 0;
  std::string call_id{};
  std::string agent{};
  Totals totals{};
};
BOOST_DESCRIBE_STRUCT(PathElement, (), (index, call_id, agent, totals))
using Path = std::vector<PathElement>;

struct Entry {
  Record record;
  Totals totals;  ///< Of the root run.
  Path path{};    ///< To the run that the record is about.

  int get_step() const { return (path.empty() ? totals : path.back().totals).steps; }
};

/// Throws `Error` with `invalid_config`, naming `name`, if `value` is nested too deeply to be decoded again.
void check_json_depth(const json::value& value, const std::string& name);
std::string encode(const Record& record, const Totals& totals, const Path& path);
std::string encode(const Message& message);
std::string encode_session_entry(const Message& message, bool is_query);

/// These throw `Error` with `store` for text that is not what this version writes.
Entry decode_entry(std::string_view text);
Message decode_message(std::string_view text);
SessionEntry decode_session_entry(std::string_view text, std::size_t position);
json::value decode_json(std::string_view text);
[[noreturn]] void throw_corrupt(const std::string& problem);

}  // namespace libagent::detail::record
