#pragma once

#include "store/sqlite/owners_file.hpp"
#include "store/sqlite/page_scrubber.hpp"
#include "store/sqlite/store_file.hpp"
#include "support/sql/driver.hpp"

#include <array>
#include <span>
#include <stop_token>

namespace libagent::sqlite {

struct Operation {
  sql::Transaction transaction;
  sql::Outcome outcome;
  std::optional<Error> error;
};

/// A connection to a store. Every call blocks, and it serves one thread at a time.
class StoreConnection {
 public:
  /// Opens the store, and migrates an older format. `closing` ends a wait for another connection.
  StoreConnection(const std::string& path, const SqliteStoreOptions& options, std::stop_token closing);
  /// Adopts a further connection to a store that is open. Errors name it by `path`.
  StoreConnection(Database database, std::string path, Duration timeout, std::stop_token closing);

  /// Runs the operations in one transaction, and so with one sync. Each succeeds or fails by itself, unless the
  /// transaction fails. If one removes text, it then tries to truncate the WAL, whose older frames hold that text.
  void run(std::span<Operation* const> batch);

  /// True while other connections have prevented that truncation.
  bool needs_wal_truncation() const { return needs_wal_truncation_; }
  /// Does nothing unless `needs_wal_truncation`, and waits only briefly.
  void retry_wal_truncation() noexcept;

  Database& database() { return database_; }

 private:
  void migrate();
  bool wait_for_lock();
  void lock_writes();
  void try_truncate_wal() noexcept;
  Statement& get_statement(sql::Query query);
  bool is_write(const Operation& operation);
  void run_transaction(std::span<Operation* const> batch, const char* begin_statement);
  void run_in_savepoint(Operation& operation);
  void run_call(const sql::Call& call, std::vector<sql::Row>& rows);
  Error make_store_error(const Failure& failure) const;

  std::string path_;
  Duration timeout_;
  std::stop_token closing_;
  Clock::time_point lock_deadline_;
  std::optional<Clock::time_point> truncation_deadline_;  // By `Clock::now()`. It replaces `lock_deadline_` while set.
  bool has_removed_text_ = false;                         // In the current transaction.
  bool needs_wal_truncation_ = false;
  PageScrubber scrubber_;
  Database database_;
  OwnersFile owners_;
  Statement savepoint_;
  Statement release_;
  std::array<std::optional<Statement>, sql::query_count> statements_;
};

}  // namespace libagent::sqlite
