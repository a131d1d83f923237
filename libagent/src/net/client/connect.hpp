#pragma once

#include "net/client/pool.hpp"

#include <libagent/core/error.hpp>

namespace libagent::detail {

/// Is told when `open_connection` asks for a descriptor and when it has one. Either call may throw to end the attempt.
class DescriptorWaitObserver {
 public:
  virtual void on_descriptor_requested() = 0;
  virtual void on_descriptor_acquired() = 0;

 protected:
  ~DescriptorWaitObserver() = default;
};

struct ConnectOptions {
  /// Whether an idle HTTP/1.1 connection may be returned instead, if one reaches the pool while the caller waits.
  bool may_reuse = false;
  /// Offers `h2` and `http/1.1` through ALPN. `Connection::is_http2` tells which the server chose.
  bool offers_http2 = false;
  /// May be null. It outlives the call.
  DescriptorWaitObserver* observer = nullptr;
};

/// Waits for a permit and a descriptor, and then does the lookup, TCP, a proxy's tunnel and TLS within
/// `Timeouts::connect`. `route` outlives the call, and `pool` the connection. Cancellable. Throws `Error`:
/// `connection`, `tls` or `timeout`.
boost::asio::awaitable<std::unique_ptr<Connection>> open_connection(const HttpRoute& route, Pool& pool,
                                                                    ConnectOptions options);

/// The error for an expired field of `Timeouts`. `has_request` says that the whole request was written.
Error make_timeout_error(const HttpRoute& route, std::string_view timeout_name, Duration timeout, bool has_request);

}  // namespace libagent::detail
