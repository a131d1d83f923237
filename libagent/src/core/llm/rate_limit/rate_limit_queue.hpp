#pragma once

#include "core/llm/rate_limit/fair_queue.hpp"
#include "core/llm/rate_limit/rate_policy.hpp"
#include "support/async/async_event.hpp"

#include <mutex>

namespace libagent::detail {

/// Queues calls from any threads and admits them as the policy allows.
///
/// It owns no timer, since it belongs to no execution context. In each context, the call that has waited longest waits
/// only until the next call is due, so a context that is stopped or destroyed blocks no other.
class RateLimitQueue {
 public:
  class Request;

  explicit RateLimitQueue(const RateLimits& limits) : limits_(limits), policy_(limits) {}

  RateLimiter::Load get_load();

 private:
  void dispatch(Clock::time_point now);
  void wake_dequeued_request(Request& request);

  const RateLimits limits_;
  std::mutex mutex_;
  RatePolicy policy_;
  FairQueue queue_;
  std::map<const void*, std::list<Request*>> waiters_by_context_;
};

/// One attempt at a model call. The destructor releases its permit or removes it from the queue.
class RateLimitQueue::Request : private FairQueue::Entry {
 public:
  Request(RateLimitQueue& owner, const libagent::Request& request)
      : owner_(owner), tenant_(request.tenant), size_(estimate_request_size(request)) {}
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request();

  /// Cancellable. Throws `Error` with `rate_limit` if the queue is full or the wait too long.
  boost::asio::awaitable<void> wait_for_permit();
  /// Does nothing unless the request has a permit.
  void record_response_start(const RateLimitReport& report);

  RatePolicy::Outcome outcome;

 private:
  friend RateLimitQueue;

  void enqueue(const void* context, Clock::time_point deadline);
  /// Returns `std::nullopt` once the request is admitted.
  std::optional<Clock::time_point> get_next_wake_time(Clock::time_point deadline);
  [[noreturn]] void throw_rejection(const std::string& reason) const;

  RateLimitQueue& owner_;
  const std::string& tenant_;
  const RequestSize size_;
  AsyncEvent event_;
  // The owner's mutex guards the rest.
  std::optional<RatePolicy::Ticket> ticket_;
  const void* context_ = nullptr;
  std::list<Request*>::iterator waiter_iterator_;
  Clock::time_point wake_time_ = Clock::time_point::max();
};

}  // namespace libagent::detail
