#pragma once

#include "support/sql/background_thread.hpp"
#include "support/sql/statements.hpp"

#include <libagent/core/memory.hpp>

#include <algorithm>
#include <cstdint>
#include <variant>

namespace libagent::sql {

/// A query's parameters have the same types in every call.
using Value = std::variant<std::int64_t, std::string>;

struct Call {
  Query query;
  std::vector<Value> values;
};

using Transaction = std::vector<Call>;
using Row = std::vector<std::string>;

/// Whether the transaction touches only `libagent_signals`, and so needs no sync. Such a transaction is only ever run
/// from the driver's background thread.
inline bool is_signal_transaction(const Transaction& transaction) {
  return !transaction.empty() && std::ranges::all_of(transaction, [](const Call& call) {
    return call.query >= Query::lock_signals && call.query <= Query::drop_old_signals;
  });
}

/// The kind of constraint that undid a transaction.
enum class Violation { none, not_null, check };

struct Outcome {
  Violation violation = Violation::none;
  std::vector<Row> rows{};  ///< Of all the calls, in order, as text.
};

/// What an engine gives the store. It keeps `BaseMemory`'s rules on threads, durability and errors.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  /// Runs all of the calls or none. It may run them again if it cannot tell whether they ran.
  virtual boost::asio::awaitable<Outcome> run(Transaction transaction) = 0;

  /// The driver's destructor must stop this thread before it destroys anything that `run` uses.
  virtual BackgroundThread& get_background_thread() = 0;
  /// Returns when another handle may have published signals since this last returned. One coroutine on the background
  /// thread awaits it before each read. It may return spuriously, and may throw. It must not use `sleep_for` or
  /// `get_current_time`, which a `ManualClock` stops.
  virtual boost::asio::awaitable<void> wait_for_signals() = 0;
};

Memory make_store(std::unique_ptr<Driver> driver);

}  // namespace libagent::sql
