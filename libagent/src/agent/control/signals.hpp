#pragma once

#include "support/async/async_event.hpp"
#include "support/namespace.hpp"

#include <libagent/core/coordinator.hpp>
#include <libagent/core/error.hpp>

#include <boost/describe/class.hpp>

#include <list>

/// The signals that runs, followers and workers exchange through a store. A payload is one character for its kind,
/// followed by its argument. Any signal may be lost, so each is repeated, or only shortens a wait.
namespace libagent::detail {

/// To the attempt that executes a run.
enum class RunSignal : char {
  cancel = 'x',  ///< With the journal's length as the sender saw it, so that a later attempt ignores the signal.
  result = 'r',  ///< With the id of a document that holds the result of a deferred call.
  follow = 'f',  ///< Asks for `committed` signals for `follow_duration`. With the follower's id, as are the next two.
  attach = 'a',  ///< Also asks for deltas.
  synchronize = 's'  ///< As `attach`, and asks for the text so far.
};

/// To the followers of a run.
enum class FollowerSignal : char {
  started = 'S',
  acknowledged = 'A',  ///< With the id of the follower whose request has arrived.
  committed = 'C',
  ended = 'E',
  text = 'T',  ///< These two have three lines: the offset of the delta, a `ReplyHeader` and the delta.
  reasoning = 'R'
};

inline constexpr Duration follow_duration = std::chrono::seconds(3);

/// How long an attempt has to stop itself after a `cancel` signal.
inline constexpr Duration cancel_grace_period{600};

inline Error make_cancel_error() { return {ErrorCode::cancelled, "the run was cancelled by cancel_run"}; }

/// Identifies one attempt at one reply.
struct ReplyHeader {
  std::string id{};
  std::size_t cursor = 0;  ///< The journal's length when the request was sent.
  int step = 0;
  std::vector<std::string> path{};  ///< The name and the call id of each inner agent, outermost first.
};
BOOST_DESCRIBE_STRUCT(ReplyHeader, (), (id, cursor, step, path))

// No tenant contains NUL.
inline std::string make_run_topic(const LogKey& run) { return "r" + run.tenant + '\0' + run.id; }
inline std::string make_follower_topic(const LogKey& run) { return "f" + run.tenant + '\0' + run.id; }
/// Wakes the workers that have the agent.
inline std::string make_queue_topic(const std::string& agent) { return "q" + agent; }

template <class Kind>
void publish_signal(BaseCoordinator& coordinator, std::string_view topic, Kind kind, std::string_view argument = "") {
  coordinator.publish(topic, std::string(1, static_cast<char>(kind)).append(argument));
}

/// Returns the number at the start of `text`, or 0.
std::size_t parse_signal_number(std::string_view text);

/// Holds the signals of one topic for one coroutine. It drops those that exceed its bound.
class SignalQueue {
 public:
  /// With a store that has no coordinator, no signal ever arrives.
  SignalQueue(Memory memory, std::string topic);

  /// Returns `std::nullopt` at `deadline`, even if signals are queued. No payload is empty.
  asio::awaitable<std::optional<std::string>> receive(Clock::time_point deadline);

 private:
  void push(std::string_view payload);
  std::optional<std::string> try_pop();

  Memory memory_;
  std::mutex mutex_;
  std::list<std::string> payloads_;
  std::size_t queued_bytes_ = 0;
  AsyncEvent arrived_;
  Subscription subscription_;  // Last, so that it ends first.
};

}  // namespace libagent::detail
