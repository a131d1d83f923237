#pragma once

#include "net/client/exchange_deadline.hpp"
#include "net/client/http2/multiplexer.hpp"
#include "net/client/pool.hpp"

#include <list>

namespace libagent::detail {

/// The HTTP/2 connections of one `Pool`, whose stream slots it hands to requests in FIFO order. Safe on any thread.
///
/// A request that finds no slot waits. As few of the waiting requests connect as the server's stream limit requires,
/// and only one while that limit is unknown. One that is still waiting for a descriptor takes the next free slot
/// instead.
class StreamPool final : public PoolExtension {
 public:
  /// A connection on which one slot is reserved, or null.
  using Slot = std::shared_ptr<Multiplexer>;

  /// Returns null if the caller has to wait.
  Slot try_reserve_slot();
  /// Fills `slot`, which the caller must release even if this throws, unless the server speaks only HTTP/1.1. Returns
  /// the connection that found that out, if this call opened it. Cancellable. Throws `Error`.
  boost::asio::awaitable<std::unique_ptr<Connection>> reserve_slot(Slot& slot, const HttpRoute& route, Pool& pool,
                                                                   const ExchangeDeadline& deadline);
  /// If that was the connection's last stream, it stays open only if `keeps_connection` and `options` allow it.
  void release_slot(const Slot& slot, const HttpOptions& options, bool keeps_connection);

  bool expire(Clock::time_point now) override;
  bool close_idle_connection() override;

 private:
  class Waiter;

  struct Entry {
    std::shared_ptr<Multiplexer> multiplexer;
    std::uint32_t reserved_count = 0;
    std::uint32_t stream_limit = 0;  // A copy, so that a search does not touch the connections that are full.
    Clock::time_point idle_expiry{};
  };

  /// Returns false if `deadline` passed first.
  boost::asio::awaitable<bool> run_connect_task(Waiter& waiter, const HttpRoute& route, Pool& pool,
                                                Clock::time_point deadline);
  boost::asio::awaitable<void> connect(Waiter& waiter, const HttpRoute& route, Pool& pool);

  // These need the mutex.
  Slot reserve_free_slot();
  void serve_waiters();
  void serve_descriptor_waiters();
  template <class Predicate>
  void close_idle_connections(Predicate should_close);

  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::list<Waiter*> waiters_;
  std::list<Waiter*> descriptor_waiters_;  // They are included in `connecting_count_`.
  std::size_t connecting_count_ = 0;
  /// How many requests a new connection is expected to serve.
  std::size_t expected_stream_limit_ = std::numeric_limits<std::uint32_t>::max();
  /// Set once the server has declined `h2`: the time at which one request offers it again.
  std::optional<Clock::time_point> next_offer_time_;
};

}  // namespace libagent::detail
