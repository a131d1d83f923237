#include "support/sql/calls.hpp"

#include "support/posix/random.hpp"

#include <libagent/core/error.hpp>

#include <limits>

namespace libagent::sql {
namespace {

constexpr std::int64_t max_parameter = std::numeric_limits<std::int64_t>::max() / 4;

}  // namespace

std::int64_t to_microseconds(Duration duration) {
  return std::clamp<std::int64_t>(duration.count(), 0, max_parameter / 1000) * 1000;
}

std::int64_t make_random_number() { return 1 + static_cast<std::int64_t>(get_random_uint64() % max_parameter); }

void add_value(std::vector<Value>& values, const std::string& text) { values.emplace_back(text); }
void add_value(std::vector<Value>& values, std::int64_t number) { values.emplace_back(number); }
void add_value(std::vector<Value>& values, bool flag) { values.emplace_back(std::int64_t{flag ? 1 : 0}); }

void add_value(std::vector<Value>& values, std::size_t count) {
  values.emplace_back(static_cast<std::int64_t>(std::min<std::size_t>(count, max_parameter)));
}

void add_value(std::vector<Value>& values, const LogKey& key) {
  add_value(values, key.tenant);
  add_value(values, key.kind);
  add_value(values, key.id);
}

void add_value(std::vector<Value>& values, const Lease& lease) {
  add_value(values, lease.owner);
  add_value(values, to_microseconds(lease.time));
}

void add_promotion(Transaction& transaction, const std::string& agent) {
  constexpr std::size_t max_promoted_runs = 10'000;  // Bounds the transaction after a long time without workers.
  add_call(transaction, Query::promote_due_runs, agent, max_promoted_runs);
}

asio::awaitable<Outcome> run_transaction(Driver& driver, Transaction transaction) {
  Outcome outcome = co_await driver.run(std::move(transaction));
  if (outcome.violation != Violation::none) {
    throw Error(ErrorCode::store, "the store's tables have a constraint that libagent did not make");
  }
  co_return outcome;
}

}  // namespace libagent::sql
