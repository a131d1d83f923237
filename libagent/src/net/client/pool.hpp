#pragma once

#include "net/client/connection.hpp"
#include "net/client/descriptors/eviction.hpp"
#include "net/client/dial/resolver.hpp"
#include "net/client/route.hpp"
#include "support/async/semaphore.hpp"

#include <deque>
#include <memory>
#include <mutex>

namespace libagent::detail {

/// The connections that a transport keeps in a `Pool` by itself.
class PoolExtension : public IdleConnectionOwner {
 public:
  virtual ~PoolExtension() = default;
  /// As `Pool::expire`.
  virtual bool expire(Clock::time_point now) = 0;
};

/// One execution context's state for one server: idle connections, addresses and a TLS session. Safe on any
/// thread. It runs no timer, which would keep `io_context::run` from returning; idle connections expire when a pool is
/// next used.
class Pool {
 public:
  static std::shared_ptr<Pool> get_instance(const boost::asio::any_io_executor& executor, const HttpRoute& route);

  explicit Pool(std::shared_ptr<const TlsContext> tls) : tls_(std::move(tls)) {}

  /// The most recently used connection that is still alive, or null. One that was in use a moment ago is not probed for
  /// a caller who `can_resend`. It is null too while other requests wait for descriptors, so that they go first.
  std::unique_ptr<Connection> take_idle(bool can_resend);
  /// As `take_idle`, for a request that has passed the queue for descriptors.
  std::unique_ptr<Connection> take_idle_for_waiter() { return take_live_connection(false); }
  /// `server_timeout` is how long the server keeps an idle connection.
  void put_idle(std::unique_ptr<Connection> connection, const HttpOptions& options,
                Duration server_timeout = Duration::max());
  /// Closes the least recently used connection. Returns false if none is idle.
  bool close_idle_connection();
  /// Closes the connections that have expired by `now`. Returns true if none remains.
  bool expire(Clock::time_point now);

  /// Makes the extension on first use. A pool has only one.
  template <class Extension>
  Extension& get_extension() {
    const std::scoped_lock lock(mutex_);
    if (!extension_) extension_ = std::make_unique<Extension>();
    return static_cast<Extension&>(*extension_);
  }

  CachedResolver resolver;
  TlsSessionCache sessions;
  /// A handshake holds tens of kilobytes, so a burst of runs opens its connections a few at a time.
  AsyncSemaphore connecting{64};
  const PermitCount permit_count = std::make_shared<std::atomic<std::size_t>>(0);

 private:
  struct Decrement {
    void operator()(std::atomic<std::size_t>* count) const { --*count; }
  };

  struct Idle {
    std::unique_ptr<Connection> connection;
    Clock::time_point expiry;
    Clock::time_point fresh_until;
    std::unique_ptr<std::atomic<std::size_t>, Decrement> count_guard;
  };

  std::unique_ptr<Connection> take_live_connection(bool can_resend);

  std::shared_ptr<const TlsContext> tls_;  // Its address is part of the pool's key, so it must not be reused.
  std::mutex mutex_;
  std::deque<Idle> idle_;
  std::unique_ptr<PoolExtension> extension_;
};

}  // namespace libagent::detail
