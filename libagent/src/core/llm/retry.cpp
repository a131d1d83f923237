#include "support/posix/random.hpp"

#include <libagent/core/retry.hpp>

#include <algorithm>
#include <cmath>

namespace libagent {
namespace {

struct RetriedCallObserver final : ForwardingObserver {
  using ForwardingObserver::ForwardingObserver;
  bool is_retried_by_caller() const override { return true; }
};

class RetryingLLM final : public LLMWrapper {
 public:
  RetryingLLM(LLM inner, RetryPolicy policy) : LLMWrapper(std::move(inner)), policy_(policy) {}

  boost::asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override {
    if (observer.is_retried_by_caller()) return inner().complete(request, observer);
    return complete_with_retries(request, observer);
  }

 private:
  boost::asio::awaitable<Reply> complete_with_retries(const Request& request, ReplyObserver& observer) {
    RetriedCallObserver attempt_observer(observer);
    for (int retry = 0;; ++retry) {
      std::optional<Error> failure;
      std::optional<Duration> delay;
      try {
        co_return co_await inner().complete(request, attempt_observer);
      } catch (const Error& error) {
        delay = policy_.delay_after(error.details(), retry);
        if (!delay) throw;
        failure = error;
      }
      observer.on_restart();
      co_await observer.wait_before_retry(*failure, *delay);
    }
  }

  RetryPolicy policy_;
};

}  // namespace

std::optional<Duration> RetryPolicy::delay_after(const ErrorDetails& details, int retry) const {
  if (!details.retryable || retry >= max_retries) return std::nullopt;
  if (details.retry_after <= Duration::zero()) return backoff(retry);
  if (*details.retry_after > max_retry_after) return std::nullopt;
  // Never earlier than `retry_after`, with jitter so that calls that were rejected together do not retry together.
  const auto jitter = std::chrono::floor<Duration>(*details.retry_after * (get_random_fraction() / 4));
  return *details.retry_after + std::min(jitter, max_retry_after - *details.retry_after);
}

Duration RetryPolicy::backoff(int retry) const {
  const double doubled = std::ldexp(static_cast<double>(initial_delay.count()), retry);
  const double capped = std::min(doubled, static_cast<double>(max_delay.count()) * (1 - 1e-9));
  return Duration(std::llround(capped * (1 - get_random_fraction() / 4)));
}

void RetryPolicy::check() const {
  if (max_retries < 0 || std::min({initial_delay, max_delay, max_retry_after}) < Duration::zero()) {
    throw Error(ErrorCode::invalid_config, "a retry policy's max_retries and delays must not be negative");
  }
}

LLM with_retry(const LLM& llm, RetryPolicy policy) {
  policy.check();
  return std::make_shared<RetryingLLM>(llm, policy);
}

}  // namespace libagent
