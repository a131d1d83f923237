#include "store/postgresql/connection.hpp"

#include "store/postgresql/failure.hpp"
#include "support/async/async_event.hpp"
#include "support/async/strand.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/endian/conversion.hpp>

#include <atomic>
#include <cstdlib>
#include <sys/socket.h>
#include <thread>

namespace libagent::postgresql {
namespace {

using Descriptor = asio::posix::stream_descriptor;
using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

// libpq owns the socket, and the next wait on it may be in another execution context.
struct BorrowedSocket {
  BorrowedSocket(const asio::any_io_executor& executor, int socket) : descriptor(get_io_executor(executor), socket) {}
  BorrowedSocket(const BorrowedSocket&) = delete;
  BorrowedSocket& operator=(const BorrowedSocket&) = delete;
  ~BorrowedSocket() { descriptor.release(); }

  Descriptor descriptor;
};

// Returns false after `timeout`, which is real time, because a `ManualClock` does not stop the server.
asio::awaitable<bool> wait_for_socket(const PGconn* connection, bool is_reading, bool is_writing, Duration timeout) {
  if (PQsocket(connection) < 0) throw Failure::from_lost_connection(connection);
  const auto executor = co_await asio::this_coro::executor;
  const auto cancellation = co_await asio::this_coro::cancellation_state;
  BorrowedSocket socket(executor, PQsocket(connection));
  const auto timer = std::make_shared<asio::steady_timer>(get_io_executor(executor), timeout);
  const auto on_ready = [weak = std::weak_ptr(timer)](boost::system::error_code) {
    if (const auto pending = weak.lock()) pending->cancel();
  };
  if (is_reading) socket.descriptor.async_wait(Descriptor::wait_read, asio::bind_executor(executor, on_ready));
  if (is_writing) socket.descriptor.async_wait(Descriptor::wait_write, asio::bind_executor(executor, on_ready));
  const auto [interrupted] = co_await timer->async_wait(asio::as_tuple(asio::use_awaitable));
  if (cancellation.cancelled() != asio::cancellation_type::none) throw_cancelled();
  co_return interrupted.failed();
}

// Makes closing discard unsent data, which could otherwise run a transaction long after its repetition.
void disable_linger(const PGconn* connection) {
  const linger immediately{.l_onoff = 1, .l_linger = 0};
  setsockopt(PQsocket(connection), SOL_SOCKET, SO_LINGER, &immediately, sizeof immediately);
}

void add_result(const PGresult* result, sql::Outcome& outcome) {
  if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
    const std::string_view state = get_sqlstate(result);
    if (state != "23502" && state != "23514") throw Failure::from_result(result);
    outcome.violation = state == "23502" ? sql::Violation::not_null : sql::Violation::check;
  }
  for (int row = 0; row < PQntuples(result); ++row) {
    sql::Row& cells = outcome.rows.emplace_back();
    for (int column = 0; column < PQnfields(result); ++column) {
      cells.emplace_back(PQgetvalue(result, row, column), PQgetlength(result, row, column));
    }
  }
}

std::vector<Oid> get_parameter_types(const Statement& statement) {
  std::vector<Oid> types(statement.types.begin(), statement.types.end());
  for (const sql::Value& value : statement.values.subspan(types.size())) {
    types.push_back(std::holds_alternative<std::string>(value) ? text_type : bigint_type);
  }
  return types;
}

// A step that was abandoned may still be inside OpenSSL on another thread when the process exits.
std::atomic<int> running_step_count = 0;
std::atomic<bool> is_process_exiting = false;

PostgresPollingStatusType run_connect_step(PGconn* connection) {
  ++running_step_count;
  const auto status = is_process_exiting ? PGRES_POLLING_FAILED : PQconnectPoll(connection);
  --running_step_count;
  return status;
}

void wait_for_connect_steps() {
  is_process_exiting = true;
  const auto deadline = Clock::now() + std::chrono::seconds(5);
  while (running_step_count > 0 && Clock::now() < deadline) std::this_thread::sleep_for(Duration(1));
}

// Returns whether there were any.
bool discard_notifications(PGconn* connection) {
  bool has_any = false;
  while (PGnotify* const notification = PQnotifies(connection)) {
    PQfreemem(notification);
    has_any = true;
  }
  return has_any;
}

}  // namespace

// Any step may read a file or hash a password, so the steps run off the loop. The waits do not.
asio::awaitable<void> Connection::finish_connecting(BlockingExecutor executor) {
  const auto step = [handle = handle_](std::stop_token) { return run_connect_step(handle.get()); };
  auto status = PQstatus(handle_.get()) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  while (status != PGRES_POLLING_OK) {
    if (status == PGRES_POLLING_FAILED) throw Failure::from_connection_attempt(handle_.get());
    const bool is_reading = status == PGRES_POLLING_READING;
    const bool is_ready = co_await wait_for_socket(handle_.get(), is_reading, !is_reading, std::chrono::hours(1));
    if (is_ready) status = co_await executor.run(step);
  }
  // By now OpenSSL has registered its clean-up, which therefore runs after this handler.
  [[maybe_unused]] static const int registration = std::atexit(wait_for_connect_steps);
  require_success(PQsetnonblocking(handle_.get(), 1) == 0);
}

std::string_view Connection::get_setting(const char* name) const {
  const char* value = PQparameterStatus(handle_.get(), name);
  return value != nullptr ? value : "";
}

void Connection::detect_pooler(std::string_view backend_pid) {
  has_pooler_ = backend_pid != std::to_string(PQbackendPID(handle_.get()));
}

void Connection::require_success(bool succeeded) const {
  if (!succeeded) throw Failure::from_lost_connection(handle_.get());
}

asio::awaitable<sql::Outcome> Connection::run_script(std::string script, Duration response_timeout) {
  require_success(PQsendQuery(handle_.get(), script.c_str()) == 1);
  co_return co_await read_outcome(response_timeout);
}

asio::awaitable<sql::Outcome> Connection::run_transaction(std::span<const Statement> statements,
                                                          TransactionOptions options) {
  require_success(PQenterPipelineMode(handle_.get()) == 1);
  send_transaction(statements, options);
  sql::Outcome outcome = co_await read_outcome(options.response_timeout);
  require_success(PQexitPipelineMode(handle_.get()) == 1);
  // The server skips whatever follows a violation, including the COMMIT.
  if (outcome.violation != sql::Violation::none) co_await run_script("ROLLBACK", options.response_timeout);
  co_return outcome;
}

void Connection::send_transaction(std::span<const Statement> statements, const TransactionOptions& options) {
  static constexpr Statement begin{"BEGIN ISOLATION LEVEL READ COMMITTED"};
  static constexpr Statement commit{"COMMIT"};
  const std::vector<sql::Value> settings = make_settings_values(options);
  // Preparing a query takes a snapshot, after which the isolation level cannot change.
  for (const Statement& statement : {begin, Statement{get_settings_text(), settings}}) {
    send_preparation(statement);
    send_execution(statement);
  }
  // These precede the executions, so that no violation makes the server skip one.
  for (const Statement& statement : statements) send_preparation(statement);
  send_preparation(commit);
  for (const Statement& statement : statements) send_execution(statement);
  send_execution(commit);
  require_success(PQpipelineSync(handle_.get()) == 1);
}

void Connection::send_preparation(const Statement& statement) {
  if (has_pooler_ || prepared_names_.contains(statement.text)) return;
  const std::string name = "libagent_" + std::to_string(prepared_names_.size());
  prepared_names_.emplace(statement.text, name);
  const std::vector<Oid> types = get_parameter_types(statement);
  const int count = static_cast<int>(types.size());
  require_success(PQsendPrepare(handle_.get(), name.c_str(), statement.text, count, types.data()) == 1);
}

// In binary, so that a text with a NUL is rejected, where libpq would truncate it and so name another log.
void Connection::send_execution(const Statement& statement) {
  const std::size_t size = statement.values.size();
  std::vector<std::int64_t> numbers(size);
  std::vector<const char*> values(size);
  std::vector<int> lengths(size, sizeof(std::int64_t));
  const std::vector<int> formats(size, 1);
  for (std::size_t i = 0; i < size; ++i) {
    if (const auto* text = std::get_if<std::string>(&statement.values[i])) {
      constexpr std::size_t max_text_size = 1'000'000'000;
      if (text->size() > max_text_size) throw Failure(Failure::Kind::permanent, "a text is longer than 1 GB");
      values[i] = text->data();
      lengths[i] = static_cast<int>(text->size());
    } else {
      numbers[i] = boost::endian::native_to_big(std::get<std::int64_t>(statement.values[i]));
      values[i] = reinterpret_cast<const char*>(&numbers[i]);
    }
  }
  const int count = static_cast<int>(size);
  if (has_pooler_) {
    require_success(PQsendQueryParams(handle_.get(), statement.text, count, get_parameter_types(statement).data(),
                                      values.data(), lengths.data(), formats.data(), 0) == 1);
  } else {
    require_success(PQsendQueryPrepared(handle_.get(), prepared_names_.at(statement.text).c_str(), count, values.data(),
                                        lengths.data(), formats.data(), 0) == 1);
  }
}

// libpq can leave the end of a long TLS record unread with nothing more to come on the socket, so each wait is short.
// Silence is the sum of the waits that timed out, and so excludes the time for which this process was suspended.
asio::awaitable<void> Connection::wait_for_result(Duration response_timeout) {
  const Duration max_wait = std::min(Duration(100), response_timeout);
  PGconn* const connection = handle_.get();
  for (Duration silence{}; PQisBusy(connection) != 0;) {
    if (silence >= response_timeout) {
      disable_linger(connection);
      throw Failure(Failure::Kind::unresponsive, "the connection gave " + format_timeout_message(response_timeout));
    }
    const int flush_status = PQflush(connection);
    require_success(flush_status >= 0);
    if (PQisBusy(connection) == 0) break;  // Flushing also reads.
    const bool is_ready = co_await wait_for_socket(connection, true, flush_status == 1, max_wait);
    silence = is_ready ? Duration::zero() : silence + max_wait;
    require_success(PQconsumeInput(connection) == 1);
  }
}

asio::awaitable<sql::Outcome> Connection::read_outcome(Duration response_timeout) {
  PGconn* const connection = handle_.get();
  const bool is_pipelined = PQpipelineStatus(connection) != PQ_PIPELINE_OFF;
  sql::Outcome outcome;
  for (;;) {
    if (PQisBusy(connection) != 0) co_await wait_for_result(response_timeout);
    const Result result(PQgetResult(connection), PQclear);
    if (result) add_result(result.get(), outcome);
    require_success(PQstatus(connection) == CONNECTION_OK);
    if (result ? PQresultStatus(result.get()) == PGRES_PIPELINE_SYNC : !is_pipelined) co_return outcome;
  }
}

asio::awaitable<void> Connection::wait_for_notification(Duration timeout) {
  PGconn* const connection = handle_.get();
  if (discard_notifications(connection)) co_return;
  co_await wait_for_socket(connection, true, false, timeout);
  require_success(PQconsumeInput(connection) == 1);
  discard_notifications(connection);
}

}  // namespace libagent::postgresql
