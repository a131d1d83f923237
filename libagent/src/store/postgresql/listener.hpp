#pragma once

#include "store/postgresql/pool.hpp"

namespace libagent::postgresql {

/// The connection that waits for signals and reads them. The reads also detect its death, which waiting cannot.
///
/// For one coroutine of `thread` at a time. A call throws `Failure` if the connection fails, and the next reconnects.
class SignalListener {
 public:
  SignalListener(Connector& connector, ConnectionPool& pool, sql::BackgroundThread& thread, TransactionOptions options)
      : connector_(connector), pool_(pool), thread_(thread), options_(options) {}

  /// See `sql::Driver::wait_for_signals`.
  boost::asio::awaitable<void> wait_for_signals();
  boost::asio::awaitable<sql::Outcome> read_signals(sql::Transaction transaction);

 private:
  boost::asio::awaitable<std::unique_ptr<Connection>> open_connection();
  void keep_connection(std::unique_ptr<Connection> connection);
  boost::asio::awaitable<void> close_when_idle();

  Connector& connector_;
  ConnectionPool& pool_;
  sql::BackgroundThread& thread_;
  TransactionOptions options_;
  std::unique_ptr<Connection> idle_connection_;  // Null during a call.
  Clock::time_point close_time_;
  bool is_close_scheduled_ = false;
};

}  // namespace libagent::postgresql
