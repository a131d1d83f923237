#include "core/llm/rate_limit/provider_rejection.hpp"
#include "core/llm/rate_limit/rate_limit_queue.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/rate_limit.hpp>

namespace libagent {
namespace {

// Holds one `RateLimitQueue::Request` for each attempt of a call, and reports the attempt's progress to it.
class RateLimitedCall final : public ForwardingObserver {
 public:
  RateLimitedCall(ReplyObserver& next, RateLimitQueue& queue, const Request& request)
      : ForwardingObserver(next), queue_(queue), request_(request) {}

  boost::asio::awaitable<void> start_attempt() {
    has_response_ = false;
    return attempt_.emplace(queue_, request_).wait_for_permit();
  }

  void finish_attempt(const RatePolicy::Outcome& outcome) {
    if (attempt_) attempt_->outcome = outcome;
    attempt_.reset();
  }

  void fail_attempt(const Error& error) {
    using enum RatePolicy::Outcome::Kind;
    finish_attempt(
        {.kind = is_provider_rate_limit(error) ? rejected : failed, .retry_after = error.details().retry_after});
  }

  boost::asio::awaitable<void> wait_before_retry(const Error& error, Duration delay) override {
    fail_attempt(error);
    co_await ForwardingObserver::wait_before_retry(error, delay);
    co_await start_attempt();
  }

  void on_rate_limits(const RateLimitReport& report) override {
    record_response(report);
    ForwardingObserver::on_rate_limits(report);
  }

  void on_text(std::string_view delta) override {
    if (!has_response_) record_response({});
    ForwardingObserver::on_text(delta);
  }

  void on_reasoning(std::string_view delta) override {
    if (!has_response_) record_response({});
    ForwardingObserver::on_reasoning(delta);
  }

 private:
  void record_response(const RateLimitReport& report) {
    has_response_ = true;
    if (attempt_) attempt_->record_response_start(report);
  }

  RateLimitQueue& queue_;
  const Request& request_;
  bool has_response_ = false;
  std::optional<RateLimitQueue::Request> attempt_;
};

class RateLimitedLLM final : public LLMWrapper {
 public:
  RateLimitedLLM(LLM inner, std::shared_ptr<RateLimitQueue> queue)
      : LLMWrapper(std::move(inner)), queue_(std::move(queue)) {}

  boost::asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override {
    RateLimitedCall call(observer, *queue_, request);
    co_await call.start_attempt();
    try {
      Reply reply = co_await inner().complete(request, call);
      call.finish_attempt({.kind = RatePolicy::Outcome::Kind::replied, .usage = reply.usage});
      co_return reply;
    } catch (const Error& error) {
      call.fail_attempt(error);
      throw;
    }
  }

 private:
  std::shared_ptr<RateLimitQueue> queue_;
};

RateLimits validate_limits(const RateLimits& limits) {
  const auto require = [](bool is_valid, const char* message) {
    if (!is_valid) throw Error(ErrorCode::invalid_config, std::string("RateLimits::") + message);
  };
  require(limits.max_concurrent.value_or(1) > 0, "max_concurrent must be positive");
  require(limits.requests_per_minute.value_or(1) > 0, "requests_per_minute must be positive");
  require(limits.tokens_per_minute.value_or(1) > 0, "tokens_per_minute must be positive");
  require(limits.max_wait >= Duration::zero(), "max_wait must not be negative");
  require(limits.burst >= Duration::zero(), "burst must not be negative");
  return limits;
}

}  // namespace

RateLimiter::RateLimiter(const RateLimits& limits)
    : queue_(std::make_shared<RateLimitQueue>(validate_limits(limits))) {}

RateLimiter::Load RateLimiter::load() const { return queue_->get_load(); }

LLM with_rate_limit(const LLM& llm, const RateLimits& limits) { return with_rate_limit(llm, RateLimiter(limits)); }

LLM with_rate_limit(const LLM& llm, const RateLimiter& limiter) {
  return std::make_shared<RateLimitedLLM>(llm, limiter.queue_);
}

}  // namespace libagent
