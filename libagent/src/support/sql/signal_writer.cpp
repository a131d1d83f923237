#include "support/sql/signal_writer.hpp"

#include "support/sql/calls.hpp"
#include "support/sql/signal_batch.hpp"

#include <libagent/core/text.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

#include <future>

namespace libagent::sql {
namespace {

constexpr std::size_t max_pending_bytes = std::size_t{8} << 20;
constexpr Duration min_write_interval(5);
constexpr Duration row_lifetime(2000);
constexpr Duration row_lifetime_at_close(250);
constexpr Duration close_timeout(500);
constexpr std::int64_t any_sender = 0;

// A failure loses signals, or leaves rows for the next publisher to delete. The contract allows both.
asio::awaitable<void> try_run_transaction(Driver& driver, Transaction transaction) {
  try {
    co_await driver.run(std::move(transaction));
  } catch (const std::exception&) {
    co_return;
  }
}

asio::awaitable<void> try_delete_rows(Driver& driver, Duration min_age, std::int64_t sender) {
  Transaction transaction;
  add_call(transaction, Query::drop_old_signals, to_microseconds(min_age), sender);
  return try_run_transaction(driver, std::move(transaction));
}

}  // namespace

void SignalWriter::push(std::string_view topic, std::string_view payload) {
  {
    const std::scoped_lock lock(mutex_);
    if (pending_.signals.size() + topic.size() + payload.size() > max_pending_bytes) return;
    append_field(pending_.signals, topic);
    append_field(pending_.signals, payload);
    has_started_ = true;
    if (std::exchange(is_flushing_, true)) return;
  }
  asio::co_spawn(driver_.get_background_thread().get_executor(), flush_until_idle(), asio::detached);
}

asio::awaitable<void> SignalWriter::wait_until_flushed() {
  std::shared_ptr<AsyncEvent> flushed;
  {
    const std::scoped_lock lock(mutex_);
    if (is_flushing_) flushed = pending_.waiters.emplace_back(std::make_shared<AsyncEvent>());
  }
  if (flushed) co_await flushed->wait(deadline_after(std::chrono::seconds(1)));
}

void SignalWriter::close() {
  if (const std::scoped_lock lock(mutex_); !has_started_) return;
  const auto finished = std::make_shared<std::promise<void>>();
  const auto future = finished->get_future();
  asio::co_spawn(driver_.get_background_thread().get_executor(), finish(),
                 [finished](const std::exception_ptr& /*error*/) { finished->set_value(); });
  future.wait_for(close_timeout);
}

SignalWriter::Batch SignalWriter::take_batch() {
  const std::scoped_lock lock(mutex_);
  is_flushing_ = !pending_.signals.empty();
  return std::exchange(pending_, Batch());
}

asio::awaitable<void> SignalWriter::flush_until_idle() {
  for (;;) {
    Batch batch = take_batch();
    const bool is_idle = batch.signals.empty();
    const auto start_time = Clock::now();
    if (!is_idle) co_await write_batch(std::move(batch.signals));
    for (const auto& waiter : batch.waiters) waiter->notify();
    if (is_idle) co_return;
    // The pause bounds the rate of transactions, and leaves SQLite's write lock to others.
    co_await sleep_until_real_time(std::max(start_time + min_write_interval, Clock::now() + Duration(1)));
  }
}

asio::awaitable<void> SignalWriter::write_batch(std::string signals) {
  Transaction transaction;
  add_call(transaction, Query::lock_signals);
  add_call(transaction, Query::insert_signals, sender_, ++sequence_, base64_encode(signals));
  add_call(transaction, Query::notify_signals);
  add_call(transaction, Query::drop_old_signals, to_microseconds(row_lifetime), any_sender);
  co_await try_run_transaction(driver_, std::move(transaction));
  last_write_time_ = Clock::now();
  if (std::exchange(has_rows_, true)) co_return;
  asio::co_spawn(driver_.get_background_thread().get_executor(), delete_rows_when_idle(), asio::detached);
}

// While there are writes, each of them deletes the old rows.
asio::awaitable<void> SignalWriter::delete_rows_when_idle() {
  while (Clock::now() < last_write_time_ + row_lifetime)
    co_await sleep_until_real_time(last_write_time_ + row_lifetime);
  has_rows_ = false;
  co_await try_delete_rows(driver_, row_lifetime, any_sender);
}

asio::awaitable<void> SignalWriter::finish() {
  co_await wait_until_flushed();
  if (has_rows_) co_await try_delete_rows(driver_, row_lifetime_at_close, sender_);
}

}  // namespace libagent::sql
