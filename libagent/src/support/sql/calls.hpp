#pragma once

#include "support/namespace.hpp"
#include "support/sql/driver.hpp"

#include <boost/describe/enum_to_string.hpp>

/// Encodes the parameters of statements.
namespace libagent::sql {

/// Clamps `duration`, so that a statement's sums cannot overflow.
std::int64_t to_microseconds(Duration duration);
/// Returns a random number above 0.
std::int64_t make_random_number();

void add_value(std::vector<Value>& values, const std::string& text);
void add_value(std::vector<Value>& values, std::int64_t number);
void add_value(std::vector<Value>& values, bool flag);
void add_value(std::vector<Value>& values, std::size_t count);
void add_value(std::vector<Value>& values, const LogKey& key);
void add_value(std::vector<Value>& values, const Lease& lease);

template <class Enum>
  requires std::is_enum_v<Enum>
void add_value(std::vector<Value>& values, Enum value) {
  values.emplace_back(std::string(boost::describe::enum_to_string(value, "")));
}

template <class... Parts>
void add_call(Transaction& transaction, Query query, const Parts&... parts) {
  transaction.push_back({query, {}});
  transaction.back().values.reserve(sizeof...(parts) + 3);  // A key is three values, and a lease two.
  (add_value(transaction.back().values, parts), ...);
}

/// Adds the call that gives the status `queued` to the runs of `agent` whose delay has passed. Only a claim does that,
/// so that a paused run whose agent has no worker stays paused, and can expire.
void add_promotion(Transaction& transaction, const std::string& agent);

/// Throws if the transaction violates a constraint, which only a commit does on purpose.
asio::awaitable<Outcome> run_transaction(Driver& driver, Transaction transaction);

template <class... Parts>
asio::awaitable<Outcome> run_query(Driver& driver, Query query, const Parts&... parts) {
  Transaction transaction;
  add_call(transaction, query, parts...);
  return run_transaction(driver, std::move(transaction));
}

}  // namespace libagent::sql
