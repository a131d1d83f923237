#pragma once

#include "support/async/async_event.hpp"
#include "support/sql/driver.hpp"

namespace libagent::sql {

/// Appends a handle's signals to `libagent_signals` in batches, from the driver's background thread, and deletes old
/// rows. Safe on any thread. That thread must stop before the writer is destroyed.
class SignalWriter {
 public:
  SignalWriter(Driver& driver, std::int64_t sender) : driver_(driver), sender_(sender) {}

  /// Drops the signal if the buffer is full.
  void push(std::string_view topic, std::string_view payload);
  /// Waits, for at most a second, until the signals pushed so far are written or lost.
  asio::awaitable<void> wait_until_flushed();
  /// Blocks briefly, to write the pending signals and to delete the rows that readers have had time to read.
  void close();

 private:
  struct Batch {
    std::string signals;
    std::vector<std::shared_ptr<AsyncEvent>> waiters;
  };

  Batch take_batch();
  asio::awaitable<void> flush_until_idle();
  asio::awaitable<void> write_batch(std::string signals);
  asio::awaitable<void> delete_rows_when_idle();
  asio::awaitable<void> finish();

  Driver& driver_;
  std::int64_t sender_;

  std::mutex mutex_;
  Batch pending_;
  bool is_flushing_ = false;
  bool has_started_ = false;

  // Only the background thread uses these.
  std::int64_t sequence_ = 0;
  Clock::time_point last_write_time_;
  bool has_rows_ = false;
};

}  // namespace libagent::sql
