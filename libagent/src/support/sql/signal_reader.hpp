#pragma once

#include "support/sql/driver.hpp"
#include "support/store/signal_hub.hpp"

#include <atomic>

namespace libagent::sql {

/// Reads other handles' signals from `libagent_signals` into a hub, on the driver's background thread, while the hub
/// has subscribers. That thread must stop before the reader is destroyed.
class SignalReader {
 public:
  /// Rows of `own_sender` are skipped, because the hub has delivered their signals.
  SignalReader(Driver& driver, SignalHub& hub, std::int64_t own_sender)
      : driver_(driver), hub_(hub), own_sender_(own_sender) {}

  /// Call it after each subscription. It does no I/O, and is safe on any thread.
  void start();

 private:
  struct Sender {
    std::int64_t sequence = 0;
    Clock::time_point last_read_time;
  };

  asio::awaitable<void> read_while_subscribed();
  /// Returns true if more rows may follow.
  asio::awaitable<bool> read_rows();
  void deliver_row(const Row& row, Clock::time_point read_time);
  bool record_sequence(std::int64_t sender, std::int64_t sequence, Clock::time_point read_time);

  Driver& driver_;
  SignalHub& hub_;
  std::int64_t own_sender_;
  std::atomic<bool> is_reading_ = false;

  // Only the background thread uses these.
  std::int64_t last_number_ = 0;
  std::map<std::int64_t, Sender> senders_;
};

}  // namespace libagent::sql
