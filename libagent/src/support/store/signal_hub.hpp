#pragma once

#include "support/namespace.hpp"

#include <libagent/core/coordinator.hpp>

#include <map>
#include <mutex>

namespace libagent::detail {

/// Delivers signals to the subscribers of one store handle. Safe on any thread. Its times are `Clock::now()`.
class SignalHub {
 public:
  Subscription subscribe(std::string topic, SignalHandler handler);
  /// Calls the handlers of `topic` that were subscribed at `publish_time`.
  void deliver(std::string_view topic, std::string_view payload,
               Clock::time_point publish_time = Clock::time_point::max());

  /// Since when there has always been a subscriber; `std::nullopt` if there is none.
  std::optional<Clock::time_point> get_active_since() const;

 private:
  struct Subscriber {
    SignalHandler handler;
    Clock::time_point subscribe_time;
  };
  struct State {
    std::mutex mutex;
    std::multimap<std::string, Subscriber, std::less<>> subscribers;
    Clock::time_point active_since;
  };

  // Shared with the subscriptions, so that a coroutine frame may release its store before its subscription.
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace libagent::detail
