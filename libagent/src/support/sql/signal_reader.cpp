#include "support/sql/signal_reader.hpp"

#include "support/sql/calls.hpp"
#include "support/sql/rows.hpp"
#include "support/sql/signal_batch.hpp"

#include <libagent/core/text.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

namespace libagent::sql {

void SignalReader::start() {
  if (is_reading_.exchange(true)) return;
  asio::co_spawn(driver_.get_background_thread().get_executor(), read_while_subscribed(), asio::detached);
}

asio::awaitable<void> SignalReader::read_while_subscribed() {
  constexpr Duration retry_delay(250);
  for (bool has_unread_rows = false;;) {
    bool has_failed = false;
    try {
      if (!has_unread_rows) co_await driver_.wait_for_signals();
      has_unread_rows = co_await read_rows();
    } catch (const std::exception&) {
      has_failed = true;
    }
    if (has_failed) {
      has_unread_rows = !has_unread_rows;  // Alternate, so that either step is still tried if the other keeps failing.
      co_await sleep_until_real_time(Clock::now() + retry_delay);
    }
    if (hub_.get_active_since()) continue;
    is_reading_ = false;
    // A subscription between the check and the store did not start another coroutine.
    if (!hub_.get_active_since() || is_reading_.exchange(true)) co_return;
  }
}

asio::awaitable<bool> SignalReader::read_rows() {
  constexpr std::size_t max_rows = 16;
  constexpr Duration max_query_delay(500);
  const auto active_since = hub_.get_active_since();
  if (!active_since) co_return false;
  const Duration max_age = std::chrono::ceil<Duration>(Clock::now() - *active_since) + max_query_delay;
  const Outcome outcome =
      co_await run_query(driver_, Query::read_signals, own_sender_, last_number_, to_microseconds(max_age), max_rows);
  const auto read_time = Clock::now();
  for (const Row& row : outcome.rows) deliver_row(row, read_time);
  co_return outcome.rows.size() == max_rows;
}

void SignalReader::deliver_row(const Row& row, Clock::time_point read_time) {
  last_number_ = parse_number(row[0]);
  if (!record_sequence(parse_number(row[1]), parse_number(row[2]), read_time)) return;
  // The row's age comes from the database's clock alone, so the machines' clocks need not agree.
  const auto publish_time = read_time - std::chrono::microseconds(std::max<std::int64_t>(parse_number(row[3]), 0));
  const std::string batch = base64_decode(row[4]).value_or("");
  for (std::string_view rest = batch;;) {
    const auto topic = take_field(rest);
    const auto payload = take_field(rest);
    if (!topic || !payload) return;
    hub_.deliver(*topic, *payload, publish_time);
  }
}

// Returns false for a batch that the sender's driver has inserted twice, or late.
bool SignalReader::record_sequence(std::int64_t sender, std::int64_t sequence, Clock::time_point read_time) {
  constexpr auto sender_lifetime = std::chrono::minutes(5);
  if (!senders_.contains(sender)) {
    std::erase_if(senders_,
                  [&](const auto& known) { return read_time - known.second.last_read_time > sender_lifetime; });
  }
  Sender& known = senders_[sender];
  if (sequence <= known.sequence) return false;
  known = {sequence, read_time};
  return true;
}

}  // namespace libagent::sql
