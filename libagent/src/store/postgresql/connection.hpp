#pragma once

#include "store/postgresql/address.hpp"
#include "store/postgresql/statement.hpp"

#include <libagent/core/blocking.hpp>

#include <unordered_map>

namespace libagent::postgresql {

/// One connection, for one coroutine at a time, which runs on a strand or a single thread. It belongs to no execution
/// context. Its calls throw `Failure`, and one that throws or is cancelled leaves it unusable.
class Connection {
 public:
  /// `handle` is from `Address::start_connecting`.
  explicit Connection(Handle handle) : handle_(std::move(handle)) {}

  boost::asio::awaitable<void> finish_connecting(BlockingExecutor executor);
  /// The server's value of a setting that it reports, such as `server_encoding`.
  std::string_view get_setting(const char* name) const;

  /// A pooler sends a backend key of its own, whose process id differs from the result of `pg_backend_pid()`.
  void detect_pooler(std::string_view backend_pid);
  /// If true, each transaction may run in another session, which rules out named statements and `LISTEN`.
  bool has_pooler() const { return has_pooler_; }

  /// Runs statements that have no parameters.
  boost::asio::awaitable<sql::Outcome> run_script(std::string script, Duration response_timeout);
  /// Takes one round trip, and another to roll back after a violation.
  boost::asio::awaitable<sql::Outcome> run_transaction(std::span<const Statement> statements,
                                                       TransactionOptions options);
  /// Returns after `timeout`, or as soon as a notification has arrived since the last call.
  boost::asio::awaitable<void> wait_for_notification(Duration timeout);

 private:
  void require_success(bool succeeded) const;
  void send_transaction(std::span<const Statement> statements, const TransactionOptions& options);
  void send_preparation(const Statement& statement);
  void send_execution(const Statement& statement);
  boost::asio::awaitable<void> wait_for_result(Duration response_timeout);
  boost::asio::awaitable<sql::Outcome> read_outcome(Duration response_timeout);

  Handle handle_;
  bool has_pooler_ = true;
  std::unordered_map<const char*, std::string> prepared_names_;  // By `Statement::text`.
};

}  // namespace libagent::postgresql
