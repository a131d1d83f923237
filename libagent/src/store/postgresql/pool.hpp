#pragma once

#include "store/postgresql/connector.hpp"
#include "store/postgresql/failure.hpp"
#include "support/async/semaphore.hpp"

namespace libagent::postgresql {

/// Runs transactions on connections that it opens as needed and keeps. Safe on any thread.
class ConnectionPool {
 public:
  ConnectionPool(Connector& connector, std::size_t max_connections)
      : connector_(connector), synced_permits_(max_connections) {}

  /// Makes one attempt, and throws `Failure`. Transactions that are not synced have one permit of their own, so that
  /// signals do not wait behind commits.
  boost::asio::awaitable<sql::Outcome> run_transaction(std::span<const Statement> statements,
                                                       TransactionOptions options);
  /// Closes the idle connections if what broke one connection has most likely broken them all.
  void handle_failure(const Failure& failure);

 private:
  std::unique_ptr<Connection> take_idle_connection();

  Connector& connector_;
  AsyncSemaphore synced_permits_;
  AsyncSemaphore unsynced_permits_{1};
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_connections_;
};

}  // namespace libagent::postgresql
