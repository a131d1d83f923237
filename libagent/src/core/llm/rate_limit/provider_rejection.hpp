#pragma once

#include <libagent/core/error.hpp>

namespace libagent::detail {

/// True for a provider's rate limit error; false for a limiter's own rejection, which never reached the provider.
inline bool is_provider_rate_limit(const Error& error) {
  return error.code() == ErrorCode::rate_limit && (error.details().status != 0 || error.details().retryable);
}

}  // namespace libagent::detail
