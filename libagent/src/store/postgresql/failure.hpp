#pragma once

#include <libagent/core/async.hpp>

#include <cstdint>
#include <libpq-fe.h>
#include <stdexcept>

namespace libagent::postgresql {

/// Why an attempt failed. Its text may contain passwords.
class Failure : public std::runtime_error {
 public:
  /// When several hosts fail, the greatest kind describes the attempt.
  enum class Kind : std::uint8_t {
    unreachable,    ///< No server answered.
    lock_conflict,  ///< A lock timeout or a deadlock, which does not affect other connections.
    transient,      ///< A server answered, and a new connection may succeed.
    unresponsive,   ///< An open connection was silent for the response timeout.
    full,
    permanent,
  };

  Failure(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  static Failure from_connection_attempt(const PGconn* connection);
  static Failure from_lost_connection(const PGconn* connection);
  static Failure from_result(const PGresult* result);

  Kind get_kind() const { return kind_; }
  bool is_retryable() const { return kind_ < Kind::full; }

 private:
  Kind kind_;
};

/// Returns an empty text for an error of libpq's own.
std::string_view get_sqlstate(const PGresult* result);
std::string format_timeout_message(Duration timeout);

}  // namespace libagent::postgresql
