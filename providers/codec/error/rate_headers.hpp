#pragma once

#include "support/namespace.hpp"

#include <libagent/core/reply.hpp>
#include <libagent/net/http_client.hpp>

#include <optional>

namespace libagent::detail {

/// Seconds, `1m30.5s`, `12ms`, or the time until an HTTP or RFC 3339 date. Nothing for anything else.
std::optional<Duration> parse_duration(std::string_view text);

/// From `retry-after-ms` or `retry-after`; zero counts as absent.
std::optional<Duration> retry_after_of(const ResponseHead& head);

/// From the headers of OpenAI and its like, Anthropic, or Mistral. Nothing if there are none.
std::optional<RateLimitReport> rate_limits_of(const ResponseHead& head);

/// Whether Mistral's headers on a 429 show that the request alone exceeds the per-minute token limit.
bool request_exceeds_token_limit(const ResponseHead& head);

}  // namespace libagent::detail
