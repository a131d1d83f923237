#include "store/sqlite/store_connection.hpp"
#include "support/async/async_event.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <deque>

namespace libagent {

namespace sqlite {
namespace {

struct QueuedOperation : Operation {
  AsyncEvent finished;
};

// Group commit: whatever arrives while one batch is being synced makes up the next.
class OperationQueue : public std::enable_shared_from_this<OperationQueue> {
 public:
  OperationQueue(const std::string& path, const SqliteStoreOptions& options, std::stop_token closing)
      : threads_(options.executor.threads()),
        connection_(std::in_place, path, options, std::move(closing)),
        real_path_(sqlite::get_real_path(connection_.value().database())) {}

  const std::string& get_real_path() const { return real_path_; }

  // An operation whose caller has left by its turn is dropped.
  void push(std::weak_ptr<QueuedOperation> operation) {
    const std::scoped_lock lock(queue_mutex_);
    while (!waiting_.empty() && waiting_.front().expired()) waiting_.pop_front();
    waiting_.push_back(std::move(operation));
    if (!draining_) drain_later();
  }

  void close() {
    const std::scoped_lock lock(connection_mutex_);
    if (connection_) connection_->retry_wal_truncation();
    connection_.reset();
  }

 private:
  // One batch for each turn on a thread, so that a busy store does not keep it from other work.
  void drain_later() {
    asio::post(threads_, [self = shared_from_this()] { self->drain(); });
    draining_ = true;
  }

  std::vector<std::shared_ptr<QueuedOperation>> take_batch() {
    constexpr std::size_t max_batch = 1024;
    const std::scoped_lock lock(queue_mutex_);
    std::vector<std::shared_ptr<QueuedOperation>> batch;
    for (; !waiting_.empty() && batch.size() < max_batch; waiting_.pop_front()) {
      if (auto operation = waiting_.front().lock()) batch.push_back(std::move(operation));
    }
    return batch;
  }

  void drain() {
    const auto batch = take_batch();
    std::vector<Operation*> operations;
    operations.reserve(batch.size());
    for (const auto& operation : batch) operations.push_back(operation.get());
    {
      const std::scoped_lock lock(connection_mutex_);
      if (!connection_) return;
      connection_->run(operations);
      if (connection_->needs_wal_truncation()) schedule_wal_truncation();
    }
    for (const auto& operation : batch) operation->finished.notify();
    const std::scoped_lock lock(queue_mutex_);
    draining_ = false;
    if (!waiting_.empty()) drain_later();
  }

  // Needs `connection_mutex_`. The handler owns the timer, so that the executor's context may be destroyed first.
  void schedule_wal_truncation() {
    constexpr Duration retry_interval(250);
    if (std::exchange(is_truncation_scheduled_, true)) return;
    const auto timer = std::make_shared<asio::steady_timer>(threads_, retry_interval);
    timer->async_wait([timer, weak_self = weak_from_this()](boost::system::error_code /*error*/) {
      if (const auto self = weak_self.lock()) self->retry_wal_truncation();
    });
  }

  void retry_wal_truncation() {
    const std::scoped_lock lock(connection_mutex_);
    is_truncation_scheduled_ = false;
    if (!connection_) return;
    connection_->retry_wal_truncation();
    if (connection_->needs_wal_truncation()) schedule_wal_truncation();
  }

  asio::any_io_executor threads_;
  std::mutex queue_mutex_;
  std::deque<std::weak_ptr<QueuedOperation>> waiting_;
  bool draining_ = false;
  std::mutex connection_mutex_;
  std::optional<StoreConnection> connection_;
  bool is_truncation_scheduled_ = false;
  std::string real_path_;
};

class SqliteDriver final : public sql::Driver {
 public:
  SqliteDriver(const std::string& path, const SqliteStoreOptions& options)
      : path_(path),
        timeout_(options.timeout),
        queue_(std::make_shared<OperationQueue>(path, options, closing_.get_token())) {}

  ~SqliteDriver() override {
    closing_.request_stop();
    thread_.stop();
    signal_connection_.reset();
    queue_->close();
  }

  asio::awaitable<sql::Outcome> run(sql::Transaction transaction) override {
    if (sql::is_signal_transaction(transaction)) co_return run_signal_transaction(std::move(transaction));
    const auto operation = std::make_shared<QueuedOperation>();
    operation->transaction = std::move(transaction);
    queue_->push(operation);
    const bool finished = co_await operation->finished.wait(deadline_after(timeout_));
    if (!finished) throw_timeout();
    co_return take_outcome(*operation);
  }

  sql::BackgroundThread& get_background_thread() override { return thread_; }

  asio::awaitable<void> wait_for_signals() override {
    constexpr Duration poll_interval(10);
    return sql::sleep_until_real_time(Clock::now() + poll_interval);
  }

 private:
  static sql::Outcome take_outcome(Operation& operation) {
    if (operation.error) throw Error(*operation.error);
    return std::move(operation.outcome);
  }

  // Blocks the background thread, on a connection of its own, so that signals wait neither for the host's executor nor
  // behind the queue's commits.
  sql::Outcome run_signal_transaction(sql::Transaction transaction) {
    if (!signal_connection_) {
      signal_connection_.emplace(open_unsynced_connection(queue_->get_real_path()), path_, timeout_,
                                 closing_.get_token());
    }
    Operation operation;
    operation.transaction = std::move(transaction);
    signal_connection_->run(std::array{&operation});
    return take_outcome(operation);
  }

  [[noreturn]] void throw_timeout() const {
    throw Error(ErrorCode::store,
                "the SQLite store " + path_ + " did not answer within " + std::to_string(timeout_.count()) +
                    " ms: the file is locked, or the threads of its executor are all busy",
                {.retryable = true});
  }

  std::string path_;
  Duration timeout_;
  std::stop_source closing_;
  std::shared_ptr<OperationQueue> queue_;
  std::optional<StoreConnection> signal_connection_;
  sql::BackgroundThread thread_;
};

}  // namespace
}  // namespace sqlite

Memory open_sqlite_store(const std::string& path) { return open_sqlite_store(path, SqliteStoreOptions()); }

Memory open_sqlite_store(const std::string& path, const SqliteStoreOptions& options) {
  if (path.empty() || path == ":memory:" || path.find('\0') != std::string::npos) {
    throw Error(ErrorCode::invalid_config, "a SQLite store needs the path of a file; memory: is the store without one");
  }
  if (options.timeout <= Duration::zero()) throw Error(ErrorCode::invalid_config, "timeout must be more than 0");
  try {
    return sql::make_store(std::make_unique<sqlite::SqliteDriver>(path, options));
  } catch (const sqlite::Failure& cause) {
    throw Error(ErrorCode::store, "cannot open the SQLite store " + path + ": " + sqlite::format_failure(cause));
  } catch (const std::runtime_error& cause) {
    throw Error(ErrorCode::store, "cannot open the SQLite store " + path + ": " + cause.what());
  }
}

}  // namespace libagent
