#include "core/llm/rate_limit/rate_limit_queue.hpp"

#include <libagent/core/error.hpp>

#include <boost/asio/execution/context.hpp>
#include <boost/asio/query.hpp>

namespace libagent::detail {

RateLimiter::Load RateLimitQueue::get_load() {
  const std::scoped_lock lock(mutex_);
  return {policy_.get_running_count(), queue_.size()};
}

// `request` must already be removed from `queue_`.
void RateLimitQueue::wake_dequeued_request(Request& request) {
  const auto waiters = waiters_by_context_.find(request.context_);
  waiters->second.erase(request.waiter_iterator_);
  if (waiters->second.empty()) waiters_by_context_.erase(waiters);
  request.event_.notify();
}

void RateLimitQueue::dispatch(Clock::time_point now) {
  auto due = Clock::time_point::max();
  while (auto* const next = static_cast<Request*>(queue_.front())) {
    due = policy_.get_ready_time(next->size_);
    if (due > now) break;
    next->ticket_ = policy_.start(next->size_, true, now);
    queue_.pop();
    wake_dequeued_request(*next);
  }
  for (const auto& [context, waiters] : waiters_by_context_) {
    Request& first = *waiters.front();
    if (due >= first.wake_time_) continue;
    first.wake_time_ = due;
    first.event_.notify();
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a failed allocation can throw here, and the permit must be released
RateLimitQueue::Request::~Request() {
  const std::scoped_lock lock(owner_.mutex_);
  const auto now = get_current_time();
  if (ticket_) owner_.policy_.finish(*ticket_, outcome, now);
  if (is_queued()) {
    owner_.queue_.erase(*this);
    owner_.wake_dequeued_request(*this);
  }
  owner_.dispatch(now);
}

void RateLimitQueue::Request::throw_rejection(const std::string& reason) const {
  ErrorDetails details;
  const auto now = get_current_time();
  if (const auto until = owner_.policy_.get_pause_end(); until > now) {
    details.retry_after = std::chrono::ceil<Duration>(until - now);
  }
  throw Error(ErrorCode::rate_limit, "the rate limiter rejected the call: " + reason, std::move(details));
}

void RateLimitQueue::Request::enqueue(const void* context, Clock::time_point deadline) {
  const std::scoped_lock lock(owner_.mutex_);
  const auto now = get_current_time();
  owner_.dispatch(now);
  if (owner_.queue_.size() == 0 && owner_.policy_.get_ready_time(size_) <= now) {
    ticket_ = owner_.policy_.start(size_, false, now);
    return;
  }
  if (owner_.policy_.get_pause_end() > deadline) throw_rejection("the provider asked for a pause longer than max_wait");
  context_ = context;
  auto& waiters = owner_.waiters_by_context_[context];
  waiter_iterator_ = waiters.insert(waiters.end(), this);
  owner_.queue_.push(*this, tenant_, owner_.policy_.get_weight(size_));
  if (owner_.queue_.size() > owner_.limits_.max_queue) {
    // Evict from the tenant with the most requests, so that it cannot starve the others.
    auto& evicted = static_cast<Request&>(owner_.queue_.get_eviction_candidate());
    owner_.queue_.erase(evicted);
    owner_.wake_dequeued_request(evicted);
  }
}

std::optional<Clock::time_point> RateLimitQueue::Request::get_next_wake_time(Clock::time_point deadline) {
  const std::scoped_lock lock(owner_.mutex_);
  const auto now = get_current_time();
  wake_time_ = Clock::time_point::max();
  owner_.dispatch(now);
  event_.clear();
  if (ticket_) return std::nullopt;
  if (!is_queued()) throw_rejection("its queue is full (max_queue = " + std::to_string(owner_.limits_.max_queue) + ")");
  if (now >= deadline)
    throw_rejection("no permit within max_wait = " + std::to_string(owner_.limits_.max_wait.count()) + " ms");
  return std::min(wake_time_, deadline);
}

asio::awaitable<void> RateLimitQueue::Request::wait_for_permit() {
  const auto executor = co_await asio::this_coro::executor;
  const auto deadline = deadline_after(owner_.limits_.max_wait);
  enqueue(&asio::query(executor, asio::execution::context), deadline);
  while (const auto until = get_next_wake_time(deadline)) co_await event_.wait(*until);
}

void RateLimitQueue::Request::record_response_start(const RateLimitReport& report) {
  const std::scoped_lock lock(owner_.mutex_);
  const auto now = get_current_time();
  if (ticket_) owner_.policy_.record_response_start(*ticket_, report, now);
  owner_.dispatch(now);
}

}  // namespace libagent::detail
