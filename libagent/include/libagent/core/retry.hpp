#pragma once

#include <libagent/core/error.hpp>
#include <libagent/core/llm.hpp>

namespace libagent {

struct RetryPolicy {
  int max_retries = 2;
  Duration initial_delay = std::chrono::milliseconds(500);  ///< Doubles each time, less up to a quarter at random.
  Duration max_delay = std::chrono::seconds(8);
  /// A server's `Retry-After` is obeyed up to this; if it asks for more, the call fails at once.
  Duration max_retry_after = std::chrono::seconds(60);

  /// The wait before retry number `retry`, counted from 0.
  Duration backoff(int retry) const;
  /// The same after a given failure; nothing if it is not to be retried.
  std::optional<Duration> delay_after(const ErrorDetails& details, int retry) const;
  /// Throws `Error` with `invalid_config` for a negative value.
  void check() const;
};

/// Repeats a model call that failed with a retryable `Error`. The outermost policy replaces those inside it, such
/// as that of `make_llm`, through any wrappers. Throws `Error` with `invalid_config` for a negative value.
LLM with_retry(const LLM& llm, RetryPolicy policy = {});

}  // namespace libagent
