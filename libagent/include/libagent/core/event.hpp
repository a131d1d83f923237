#pragma once

#include <libagent/core/approval.hpp>
#include <libagent/core/usage.hpp>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <boost/json/value.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace libagent {

/// What the model said before it acted or answered.
struct Thought {
  std::string text;
};

/// A tool call is starting.
struct Action {
  std::string call_id;
  std::string tool;
  boost::json::value arguments;  ///< As the model gave them; a string if they were not JSON.
  std::string parent_call_id{};  ///< Set when another tool made the call.
};

/// A tool call has ended.
struct Observation {
  std::string call_id;
  std::string tool;
  std::string text;            ///< What the model is told.
  std::exception_ptr error{};  ///< What the tool threw, untouched; null on success.
};

/// The run's output; its last event.
struct Answer {
  std::string text;
};

struct TextDelta {
  std::string text;
};

struct ReasoningDelta {
  std::string text;
};

/// The model is asked again: discard the deltas and thoughts of this event's step.
struct Restart {};

/// A tool's report on its own work.
struct Progress {
  std::string call_id;
  std::string text;
  std::optional<double> fraction{};  ///< From 0 to 1, if the tool knows.
};

/// The run is stored and has stopped, until these calls have decisions or results; its last event.
struct Paused {
  std::string run_id;
  std::vector<PendingCall> calls;
};

/// A bound of the `ContextPolicy` was exceeded, or the provider rejected the request for its length or its media.
BOOST_DEFINE_ENUM_CLASS(CompactionReason, policy, context_too_long, media_rejected)

/// The model sees less of the conversation from now on. What is stored does not change.
struct Compaction {
  CompactionReason reason = CompactionReason::policy;
  std::size_t dropped_messages = 0;    ///< Of earlier turns.
  std::size_t shortened_messages = 0;  ///< Their text became an excerpt, or their media a marker.
  bool summarized = false;             ///< Whether the summary covers the dropped messages.
};
BOOST_DESCRIBE_STRUCT(Compaction, (), (reason, dropped_messages, shortened_messages, summarized))

/// A message from `send_message` has joined the conversation. The model sees it in the next step.
struct UserMessage {
  std::string text;
};

/// An agent that runs inside a call of another.
struct EventSource {
  std::string agent;
  std::string call_id;                         ///< Of that call. Tells apart two runs of one agent.
  std::shared_ptr<const EventSource> outer{};  ///< Null if the run itself made the call.
};

struct Event {
  /// A `Usage` follows each model call for which the provider gave one. A call that failed or was cancelled after
  /// the provider accepted it gets an estimate, as does any other under a budget of tokens or cost.
  using Payload = std::variant<Thought, Action, Observation, Answer, TextDelta, ReasoningDelta, Usage, Restart,
                               Progress, Paused, Compaction, UserMessage>;

  Payload payload;
  int step = 0;            ///< The model turn, from 1.
  std::size_t cursor = 0;  ///< If not 0, the event is stored, and `Runs::follow` can go on from it.
  /// Null for the run's own events. An inner agent has steps of its own, and no `Answer` or `Paused`.
  std::shared_ptr<const EventSource> source{};

  /// The name of the inner agent whose event this is, or "".
  std::string_view agent() const { return source ? std::string_view(source->agent) : std::string_view(); }
};

/// `{"type": ..., "content": ..., "step": ...}`; docs/events.md lists the rest. `boost::json::value_from` works too.
boost::json::object to_json(const Event& event);
/// The line that `verbose` prints, such as `Action: add({"a":1,"b":2})`, safe for a terminal; "" for a delta or usage.
std::string step_line(const Event& event);
void tag_invoke(const boost::json::value_from_tag& tag, boost::json::value& out, const Event& event);

}  // namespace libagent
