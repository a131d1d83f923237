#pragma once

#include <libagent/core/error.hpp>
#include <libagent/core/llm.hpp>

#include <functional>
#include <string>
#include <vector>

namespace libagent {

struct FallbackOptions {
  int failure_threshold = 3;  ///< Failures in a row after which a model is skipped. Only the provider's faults count.
  Duration cooldown = std::chrono::seconds(30);  ///< How long it is skipped before one call probes it.
  /// Hears each failure that allows a fallback, which a later model's success would hide. Called on any thread.
  std::function<void(const std::string& model, const Error& error)> on_failure{};
};

/// Asks each of `models` in turn until one replies. Each has a circuit breaker, shared by all runs. What a failed model
/// had streamed is withdrawn with `on_restart`. Cancellation and a content filter
/// end the call at once. If all fail, the error has the last one's code and details, and its text names every model.
///
/// Throws `Error` with `invalid_config` for an empty list, an empty handle or an option out of range.
LLM with_fallback(const std::vector<LLM>& models);
LLM with_fallback(const std::vector<LLM>& models, FallbackOptions options);

}  // namespace libagent
