#pragma once

#include <boost/describe/enum.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace libagent {

/// Why something failed. The codes mean the same for every provider; docs/errors.md explains each.
BOOST_DEFINE_ENUM_CLASS(ErrorCode, invalid_config, cancelled, deadline_exceeded, max_steps_exceeded, limit_exceeded,
                        tool_failed, invalid_output, vetoed, auth, rate_limit, spent_credit, overloaded,
                        context_too_long, bad_request, filtered, refused, truncated, timeout, connection, tls, protocol,
                        paused, conflict, not_found, store, internal, max_rounds_exceeded, parked)

std::string_view to_string(ErrorCode code);

/// What the other side said about a failure, and whether asking again may help.
struct ErrorDetails {
  int status = 0;  ///< The HTTP status; 0 when no reply came.
  std::string provider_message{};
  std::string request_id{};
  bool retryable = false;
  std::optional<std::chrono::milliseconds> retry_after{};
};

/// The base of every failure that the library reports. Its texts are valid UTF-8 and hold no known key.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, std::string message, ErrorDetails details = ErrorDetails());

  ErrorCode code() const noexcept { return code_; }
  const ErrorDetails& details() const noexcept { return *details_; }

 private:
  ErrorCode code_;
  std::shared_ptr<const ErrorDetails> details_;  // Shared, so that copying an exception cannot throw.
};

/// A failure that a tool expects. Its text is written for the model, which may try something else.
class ToolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace libagent
