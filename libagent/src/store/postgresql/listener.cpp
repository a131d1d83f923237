#include "store/postgresql/listener.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

namespace libagent::postgresql {

asio::awaitable<void> SignalListener::wait_for_signals() {
  constexpr Duration pooler_poll_interval(5);
  constexpr Duration fallback_poll_interval(1000);
  auto connection = std::move(idle_connection_);
  if (!connection) {
    connection = co_await open_connection();  // Notifications may have been missed, so the caller reads now.
  } else if (connection->has_pooler()) {
    co_await sql::sleep_until_real_time(Clock::now() + pooler_poll_interval);
  } else {
    co_await connection->wait_for_notification(fallback_poll_interval);
  }
  keep_connection(std::move(connection));
}

asio::awaitable<sql::Outcome> SignalListener::read_signals(sql::Transaction transaction) {
  auto connection = std::move(idle_connection_);
  if (!connection) connection = co_await open_connection();
  const std::vector<Statement> statements = make_statements(transaction);
  try {
    sql::Outcome outcome = co_await connection->run_transaction(statements, options_);
    keep_connection(std::move(connection));
    co_return outcome;
  } catch (const Failure& failure) {
    pool_.handle_failure(failure);
    throw;
  }
}

asio::awaitable<std::unique_ptr<Connection>> SignalListener::open_connection() {
  auto connection = co_await connector_.open_connection(options_.response_timeout);
  if (!connection->has_pooler()) co_await connection->run_script("LISTEN libagent_signals", options_.response_timeout);
  co_return connection;
}

// A listener that does not read prevents the server from truncating its notification queue, so an unused one closes.
void SignalListener::keep_connection(std::unique_ptr<Connection> connection) {
  constexpr std::chrono::seconds idle_timeout(5);
  idle_connection_ = std::move(connection);
  close_time_ = Clock::now() + idle_timeout;
  if (!std::exchange(is_close_scheduled_, true))
    asio::co_spawn(thread_.get_executor(), close_when_idle(), asio::detached);
}

asio::awaitable<void> SignalListener::close_when_idle() {
  while (Clock::now() < close_time_) co_await sql::sleep_until_real_time(close_time_);
  is_close_scheduled_ = false;
  idle_connection_.reset();
}

}  // namespace libagent::postgresql
