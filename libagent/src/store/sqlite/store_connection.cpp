#include "store/sqlite/store_connection.hpp"

#include "store/sqlite/sql_functions.hpp"
#include "support/async/on_exit.hpp"

#include <algorithm>
#include <filesystem>
#include <thread>

namespace libagent::sqlite {
namespace {

// Other writers wait during a truncation, so a reader that has blocked one is not given as long again.
constexpr Duration truncation_timeout(100);
constexpr Duration truncation_retry_timeout(5);

OwnersFile open_owners_file(const Database& database) {
  const std::string path = get_real_path(database);
  return {path + "-owners", static_cast<mode_t>(std::filesystem::status(path).permissions())};
}

bool removes_text(sql::Query query) {
  using enum sql::Query;
  constexpr std::array removals = {drop_owned_runs,
                                   drop_owned_documents,
                                   drop_condemned_entries,
                                   drop_condemned_documents,
                                   drop_documents_of_tenant,
                                   drop_all_signals,
                                   condemn_if_idle,
                                   condemn_under_lease,
                                   truncate_log,
                                   erase};
  return std::ranges::find(removals, query) != removals.end();
}

using ResetOnExit = std::unique_ptr<Statement, decltype(std::mem_fn(&Statement::reset))>;
ResetOnExit reset_on_exit(Statement& statement) { return {&statement, std::mem_fn(&Statement::reset)}; }

void run_once(Statement& statement) { reset_on_exit(statement)->step(); }

void try_roll_back(const Database& database) {
  if (sqlite3_get_autocommit(database.get()) == 0) sqlite3_exec(database.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace

StoreConnection::StoreConnection(const std::string& path, const SqliteStoreOptions& options, std::stop_token closing)
    : StoreConnection(open_store_file(path, options), path, options.timeout, std::move(closing)) {
  if (read_format_version(database_) != std::to_string(sql::format_version)) migrate();
}

StoreConnection::StoreConnection(Database database, std::string path, Duration timeout, std::stop_token closing)
    : path_(std::move(path)),
      timeout_(timeout),
      closing_(std::move(closing)),
      lock_deadline_(deadline_after(timeout)),
      database_(std::move(database)),
      owners_(open_owners_file(database_)),
      savepoint_(database_.prepare("SAVEPOINT operation")),
      release_(database_.prepare("RELEASE operation")) {
  scrubber_.attach(database_);
  define_sql_functions(database_, owners_);
  const auto on_busy = [](void* self, int /*attempts*/) {
    return static_cast<StoreConnection*>(self)->wait_for_lock() ? 1 : 0;
  };
  sqlite3_busy_handler(database_.get(), on_busy, this);
}

void StoreConnection::migrate() {
  lock_writes();
  const OnExit unlock([this] {
    try_roll_back(database_);
    owners_.unlock_writes();
  });
  migrate_store_file(database_);
}

// SQLite's own handler backs off to 100 ms, and then never finds the gap between a busy process's transactions.
bool StoreConnection::wait_for_lock() {
  std::this_thread::sleep_for(std::chrono::microseconds(250));
  if (truncation_deadline_) return Clock::now() < *truncation_deadline_;
  return !closing_.stop_requested() && get_current_time() < lock_deadline_;
}

void StoreConnection::lock_writes() {
  if (!owners_.lock_writes([this] { return wait_for_lock(); })) throw Failure(SQLITE_BUSY, sqlite3_errstr(SQLITE_BUSY));
}

Statement& StoreConnection::get_statement(sql::Query query) {
  auto& statement = statements_.at(static_cast<std::size_t>(query));
  if (!statement) statement = database_.prepare(sql::query_text(query, dialect));
  return *statement;
}

bool StoreConnection::is_write(const Operation& operation) {
  return std::ranges::any_of(operation.transaction, [&](const sql::Call& call) {
    return sqlite3_stmt_readonly(get_statement(call.query).get()) == 0;
  });
}

void StoreConnection::run(std::span<Operation* const> batch) {
  const auto fail_batch = [&](const Failure& failure) {
    for (Operation* operation : batch) operation->error = make_store_error(failure);
  };
  lock_deadline_ = deadline_after(timeout_);
  try {
    if (std::ranges::none_of(batch, [&](const Operation* operation) { return is_write(*operation); })) {
      run_transaction(batch, "BEGIN");
      return;
    }
    lock_writes();
    const OnExit unlock([this] { owners_.unlock_writes(); });
    run_transaction(batch, "BEGIN IMMEDIATE");  // Its commit also makes the automatic checkpoints.
    if (has_removed_text_) {
      truncation_deadline_ = Clock::now() + (needs_wal_truncation_ ? truncation_retry_timeout : truncation_timeout);
      try_truncate_wal();
    }
  } catch (const Failure& failure) {
    fail_batch(failure);
  } catch (const std::exception& cause) {
    fail_batch(Failure(SQLITE_ERROR, cause.what()));
  }
}

void StoreConnection::retry_wal_truncation() noexcept {
  if (!needs_wal_truncation_) return;
  truncation_deadline_ = Clock::now() + truncation_timeout;
  try {
    lock_writes();
  } catch (const std::exception&) {
    truncation_deadline_.reset();
    return;
  }
  truncation_deadline_ = Clock::now() + truncation_retry_timeout;
  try_truncate_wal();
  owners_.unlock_writes();
}

// Needs the write lock and `truncation_deadline_`, which it resets.
void StoreConnection::try_truncate_wal() noexcept {
  needs_wal_truncation_ =
      sqlite3_wal_checkpoint_v2(database_.get(), "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr) != SQLITE_OK;
  truncation_deadline_.reset();
  // Cached pages are not scrubbed, and would return to the WAL. Other connections drop theirs when the WAL changes.
  sqlite3_db_release_memory(database_.get());
}

void StoreConnection::run_transaction(std::span<Operation* const> batch, const char* begin_statement) {
  has_removed_text_ = false;
  const OnExit roll_back([this] { try_roll_back(database_); });
  database_.execute(begin_statement);
  for (Operation* operation : batch) run_in_savepoint(*operation);
  database_.execute("COMMIT");
}

void StoreConnection::run_in_savepoint(Operation& operation) {
  run_once(savepoint_);
  try {
    for (const auto& call : operation.transaction) run_call(call, operation.outcome.rows);
  } catch (const Failure& failure) {
    if (sqlite3_get_autocommit(database_.get()) != 0) throw;
    database_.execute("ROLLBACK TO operation");
    if (failure.extended_result() == SQLITE_CONSTRAINT_NOTNULL) {
      operation.outcome.violation = sql::Violation::not_null;
    } else if (failure.extended_result() == SQLITE_CONSTRAINT_CHECK) {
      operation.outcome.violation = sql::Violation::check;
    } else {
      operation.error = make_store_error(failure);
    }
  }
  run_once(release_);
}

void StoreConnection::run_call(const sql::Call& call, std::vector<sql::Row>& rows) {
  const auto statement = reset_on_exit(get_statement(call.query));
  int index = 0;
  for (const auto& value : call.values) std::visit([&](const auto& held) { statement->bind(++index, held); }, value);
  const int columns = sqlite3_column_count(statement->get());
  while (statement->step()) {
    sql::Row& row = rows.emplace_back();
    for (int column = 0; column < columns; ++column) row.emplace_back(statement->text(column));
  }
  if (removes_text(call.query) && sqlite3_changes(database_.get()) > 0) has_removed_text_ = true;
}

Error StoreConnection::make_store_error(const Failure& failure) const {
  return {failure.result() == SQLITE_FULL ? ErrorCode::limit_exceeded : ErrorCode::store,
          "the SQLite store " + path_ + " failed: " + format_failure(failure),
          {.retryable = failure.result() == SQLITE_BUSY}};
}

}  // namespace libagent::sqlite
