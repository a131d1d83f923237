#pragma once

#include "agent/control/signals.hpp"

namespace libagent::detail {

class LiveReply;

/// Sends an attempt's commits and deltas to its followers, and sends nothing while it has none. Used from one strand.
class RunPublisher {
 public:
  /// Throws `Error` with `invalid_config` if the store has no coordinator.
  RunPublisher(Memory memory, const LogKey& run);

  void publish(FollowerSignal kind, std::string_view argument = "") const;
  /// Answers a follower's request.
  void add_follower(RunSignal request, std::string_view follower_id);
  bool has_followers() const { return get_current_time() < follow_deadline_; }

 private:
  friend class LiveReply;

  Memory memory_;
  BaseCoordinator& coordinator_;
  std::string topic_;
  Clock::time_point follow_deadline_ = Clock::time_point::min();
  Clock::time_point attach_deadline_ = Clock::time_point::min();
  std::vector<const LiveReply*> replies_;
};

/// A reply that a model is streaming. It keeps its text for a follower that attaches later.
class LiveReply {
 public:
  /// Each delta sets `activity_time`. `publisher` may be null.
  LiveReply(RunPublisher* publisher, ReplyHeader header, std::shared_ptr<Clock::time_point> activity_time);
  LiveReply(const LiveReply&) = delete;
  LiveReply& operator=(const LiveReply&) = delete;
  ~LiveReply();

  /// `kind` is `text` or `reasoning`.
  void append(FollowerSignal kind, std::string_view delta);
  /// The model is asked again.
  void restart();
  void publish_all() const;

 private:
  void publish(FollowerSignal kind, std::size_t offset, std::string_view delta) const;

  RunPublisher* publisher_;
  ReplyHeader header_;
  std::shared_ptr<Clock::time_point> activity_time_;  // Also keeps the publisher alive.
  mutable std::string encoded_header_;                // Empty until the first signal.
  std::string text_;
  std::string reasoning_;
};

}  // namespace libagent::detail
