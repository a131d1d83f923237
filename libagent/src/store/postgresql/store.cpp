#include "store/postgresql/batcher.hpp"
#include "store/postgresql/commit_batch.hpp"
#include "store/postgresql/listener.hpp"
#include "support/async/cancellable_task.hpp"
#include "support/async/on_exit.hpp"

#include <libagent/core/retry.hpp>

namespace libagent {

namespace postgresql {
namespace {

// Below this concurrency, a transaction of its own is faster than the trip through the background thread.
constexpr std::size_t max_unbatched_commits = 4;

class PostgresqlDriver final : public sql::Driver {
 public:
  PostgresqlDriver(const std::string& url, const PostgresqlStoreOptions& options)
      : timeout_(options.timeout),
        response_timeout_(options.response_timeout),
        connector_(url, options),
        pool_(connector_, options.max_connections),
        batcher_(pool_, thread_, {response_timeout_, timeout_}),
        listener_(connector_, pool_, thread_, {response_timeout_, timeout_}) {}
  ~PostgresqlDriver() override { thread_.stop(); }

  asio::awaitable<sql::Outcome> run(sql::Transaction transaction) override {
    if (is_batchable_commit(transaction)) return run_commit(std::move(transaction));
    const bool is_signal_read = transaction.size() == 1 && transaction.front().query == sql::Query::read_signals;
    if (is_signal_read) return listener_.read_signals(std::move(transaction));
    return run_alone(std::make_shared<const sql::Transaction>(std::move(transaction)), deadline_after(timeout_));
  }

  sql::BackgroundThread& get_background_thread() override { return thread_; }
  asio::awaitable<void> wait_for_signals() override { return listener_.wait_for_signals(); }

 private:
  asio::awaitable<sql::Outcome> run_commit(sql::Transaction transaction) {
    const auto commit = std::make_shared<const sql::Transaction>(std::move(transaction));
    const auto deadline = deadline_after(timeout_);
    const std::size_t commit_count = ++commits_in_flight_;
    const OnExit decrement([this] { --commits_in_flight_; });
    if (commit_count > max_unbatched_commits) {
      const bool is_applied = co_await batcher_.try_commit(commit, deadline);
      if (is_applied) co_return sql::Outcome();
    }
    co_return co_await run_alone(commit, deadline);
  }

  asio::awaitable<sql::Outcome> run_alone(std::shared_ptr<const sql::Transaction> transaction,
                                          Clock::time_point deadline) {
    sql::Outcome outcome;
    std::string last_failure;
    const bool finished = co_await run_with_deadline(deadline, run_with_retries(*transaction, outcome, last_failure));
    if (!finished) throw_error(Failure(Failure::Kind::transient, format_timeout_message(timeout_) + last_failure));
    co_return outcome;
  }

  asio::awaitable<void> run_with_retries(const sql::Transaction& transaction, sql::Outcome& outcome,
                                         std::string& last_failure) {
    constexpr RetryPolicy policy{.initial_delay = Duration(10), .max_delay = Duration(500)};
    const std::vector<Statement> statements = make_statements(transaction);
    TransactionOptions options{response_timeout_, timeout_, !sql::is_signal_transaction(transaction)};
    for (int retry = 0;; ++retry) {
      try {
        outcome = co_await pool_.run_transaction(statements, options);
        co_return;
      } catch (const Failure& failure) {
        // A server that has never answered is more likely misnamed than restarting.
        const bool is_misnamed = failure.get_kind() == Failure::Kind::unreachable && !connector_.has_connected();
        if (!failure.is_retryable() || is_misnamed) throw_error(failure);
        if (failure.get_kind() == Failure::Kind::unresponsive) options.response_timeout *= 2;
        last_failure = std::string("; the last attempt: ") + failure.what();
      }
      co_await sleep_for(policy.backoff(retry));
    }
  }

  [[noreturn]] void throw_error(const Failure& failure) const {
    throw Error(failure.get_kind() == Failure::Kind::full ? ErrorCode::limit_exceeded : ErrorCode::store,
                "the PostgreSQL store failed: " + connector_.redact_passwords(failure.what()),
                {.retryable = failure.is_retryable()});
  }

  Duration timeout_;
  Duration response_timeout_;
  std::atomic<std::size_t> commits_in_flight_ = 0;
  sql::BackgroundThread thread_;
  Connector connector_;
  ConnectionPool pool_;
  CommitBatcher batcher_;
  SignalListener listener_;
};

}  // namespace
}  // namespace postgresql

Memory open_postgresql_store(const std::string& url) { return open_postgresql_store(url, PostgresqlStoreOptions()); }

Memory open_postgresql_store(const std::string& url, const PostgresqlStoreOptions& options) {
  const Duration min_timeout = std::min({options.timeout, options.connect_timeout, options.response_timeout});
  if (options.max_connections == 0 || min_timeout <= Duration::zero()) {
    throw Error(ErrorCode::invalid_config,
                "max_connections, timeout, connect_timeout and response_timeout must be more than 0");
  }
  return sql::make_store(std::make_unique<postgresql::PostgresqlDriver>(url, options));
}

}  // namespace libagent
