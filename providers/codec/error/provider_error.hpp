#pragma once

#include "codec/reply/wire_view.hpp"

#include <libagent/core/error.hpp>

namespace libagent::detail {

/// A failure as a provider stated it, before it is cleared of the key and given the reply's status and headers.
struct ProviderFailure : std::exception {
  ProviderFailure(ErrorCode failure_code, std::string failure_message, bool worth_retrying)
      : code(failure_code), message(std::move(failure_message)), retryable(worth_retrying) {}

  const char* what() const noexcept override { return message.c_str(); }

  ErrorCode code;
  std::string message;
  bool retryable;
  std::string request_id{};
  std::optional<std::chrono::milliseconds> retry_after{};
};

/// Whether an event or a body under status 200 is an error in any provider's form.
bool is_error_payload(WireView payload);

/// Whether sending the same request again may succeed after a provider's error with `code`.
bool is_transient(ErrorCode code);

/// Classifies by the structured code, the status and the message. `body` is the message if `payload` holds none.
/// `exceeds_token_limit` is the result of `request_exceeds_token_limit` for the response's headers.
ProviderFailure read_failure(int status, WireView payload, std::string_view body, bool exceeds_token_limit = false);

/// Throws `Error` with `limit_exceeded`, for the member `name` of `ReplyLimits`.
[[noreturn]] void throw_past_limit(const char* name, std::size_t limit);

}  // namespace libagent::detail
