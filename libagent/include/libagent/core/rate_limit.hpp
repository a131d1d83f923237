#pragma once

#include <libagent/core/llm.hpp>

#include <cstddef>
#include <memory>
#include <optional>

namespace libagent {

/// The three limits are ceilings, and each is optional: the limiter also learns from rate-limit headers and 429s.
struct RateLimits {
  std::optional<int> max_concurrent{};
  std::optional<double> requests_per_minute{};
  std::optional<double> tokens_per_minute{};  ///< Input and output together.
  /// A call that finds this many waiting, or waits this long, fails with `rate_limit`, status 0 and no retry.
  std::size_t max_queue = 10'000;
  Duration max_wait = std::chrono::minutes(5);
  /// How much unused time the two rates may save up and spend at once. The default spaces calls evenly, which is safe
  /// however the provider counts.
  Duration burst = std::chrono::milliseconds(30);
};

namespace detail {
class RateLimitQueue;
}

/// A quota that several models share. A cheap shared handle, safe on any thread and with any number
/// of execution contexts.
class RateLimiter {
 public:
  struct Load {
    std::size_t running = 0;
    std::size_t waiting = 0;
  };

  /// Throws `Error` with `invalid_config` for a limit that is not positive, or a negative duration.
  explicit RateLimiter(const RateLimits& limits);

  Load load() const;

 private:
  friend LLM with_rate_limit(const LLM& llm, const RateLimiter& limiter);

  std::shared_ptr<detail::RateLimitQueue> queue_;
};

/// Queues calls, fairly between values of `Request::tenant`. A wait is cancellable. Each attempt of a retry or a
/// fallback inside `llm` is queued and counted separately, and holds no permit during its backoff.
LLM with_rate_limit(const LLM& llm, const RateLimits& limits = {});
LLM with_rate_limit(const LLM& llm, const RateLimiter& limiter);

}  // namespace libagent
