#pragma once

#include "net/client/route.hpp"

#include <libagent/net/http_client.hpp>

namespace libagent::detail {

/// Which of a route's `Timeouts` applies to an exchange now, and when it expires. It runs no timer. `total` starts at
/// construction, and bounds the others.
class ExchangeDeadline {
 public:
  explicit ExchangeDeadline(const HttpRoute& route);

  Clock::time_point get_expiry() const { return expiry_; }
  /// `has_request` says that the whole request was written.
  Error make_error(bool has_request) const;

  /// Leaves only `total`, while the exchange waits for a connection or for its sink.
  void pause();
  void start_first_byte_timeout();
  /// Whether the request was sent so recently that a closed connection was probably stale. After a longer wait the
  /// server has probably been processing it. Call it only before the reply starts.
  bool is_within_resend_window() const;
  /// Call it after each read of a reply. It applies the trailer timeout of `sink` too.
  void restart_idle_timeout(const ResponseSink& sink);

 private:
  void start_timeout(const char* name, Duration timeout);

  const HttpRoute* route_;
  Clock::time_point total_expiry_;
  Clock::time_point trailer_expiry_ = Clock::time_point::max();
  Clock::time_point expiry_;
  Clock::time_point send_time_;
  const char* timeout_name_ = "total";
  Duration timeout_;
};

}  // namespace libagent::detail
