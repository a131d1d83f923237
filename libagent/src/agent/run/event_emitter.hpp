#pragma once

#include "agent/run/event_channel.hpp"

namespace libagent::detail {

/// Delivers the events of a run to stdout, and to the listener and the stream of its root run.
class EventEmitter {
 public:
  /// `channel` may be null; otherwise the run's completion callback must own it.
  EventEmitter(const Run& run, EventChannel* channel);

  /// If false, events need not be constructed.
  bool has_subscriber() const { return channel_ != nullptr || is_verbose_ || listener_; }
  void emit(Event::Payload&& payload, std::size_t cursor = 0);
  /// Null unless the root run is streamed.
  EventChannel* get_channel() const { return channel_; }

  /// While this is true, the caller should await `wait_until_writable` before it emits more.
  bool is_backpressured() const { return channel_ != nullptr && channel_->is_backpressured(); }
  asio::awaitable<void> wait_until_writable() { return channel_->wait_until_writable(); }

 private:
  const Run& run_;
  EventChannel* channel_;
  std::function<void(const Event&)>& listener_;
  bool is_verbose_;
};

}  // namespace libagent::detail
