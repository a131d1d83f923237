#include "store/postgresql/pool.hpp"

namespace libagent::postgresql {

asio::awaitable<sql::Outcome> ConnectionPool::run_transaction(std::span<const Statement> statements,
                                                              TransactionOptions options) {
  AsyncSemaphore& permits = options.is_synced ? synced_permits_ : unsynced_permits_;
  const auto permit = co_await permits.acquire();
  auto connection = take_idle_connection();
  if (!connection) connection = co_await connector_.open_connection(options.response_timeout);
  try {
    sql::Outcome outcome = co_await connection->run_transaction(statements, options);
    const std::scoped_lock lock(mutex_);
    idle_connections_.push_back(std::move(connection));
    co_return outcome;
  } catch (const Failure& failure) {
    handle_failure(failure);
    throw;
  }
}

void ConnectionPool::handle_failure(const Failure& failure) {
  if (failure.get_kind() != Failure::Kind::transient && failure.get_kind() != Failure::Kind::unresponsive) return;
  const std::scoped_lock lock(mutex_);
  idle_connections_.clear();
}

std::unique_ptr<Connection> ConnectionPool::take_idle_connection() {
  const std::scoped_lock lock(mutex_);
  if (idle_connections_.empty()) return nullptr;
  auto connection = std::move(idle_connections_.back());
  idle_connections_.pop_back();
  return connection;
}

}  // namespace libagent::postgresql
