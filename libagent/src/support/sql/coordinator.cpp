#include "support/sql/coordinator.hpp"

#include "support/sql/calls.hpp"
#include "support/sql/rows.hpp"
#include "support/store/tenant_ranges.hpp"

namespace libagent::sql {
namespace {

ClaimedRun take_claimed_run(Row& row) { return {take_log_key(row), static_cast<std::size_t>(parse_number(row[3]))}; }

QueueStatus parse_queue_status(const Row& row) {
  const std::chrono::microseconds age(std::max<std::int64_t>(parse_number(row[1]), 0));
  return {static_cast<std::size_t>(parse_number(row[0])), std::chrono::floor<Duration>(age)};
}

Transaction make_claim(const RunClaimFilter& filter, const Lease& lease) {
  Transaction transaction;
  add_promotion(transaction, filter.agent);
  add_call(transaction, Query::claim_next_run, filter.agent, lease, make_random_number(), filter.max_claim_count);
  for (const TenantRange& range : get_tenant_ranges(filter)) {
    add_value(transaction.back().values, range.begin);
    add_value(transaction.back().values, range.end);
  }
  return transaction;
}

}  // namespace

SqlCoordinator::SqlCoordinator(Driver& driver)
    : driver_(driver),
      sender_(make_random_number()),
      writer_(driver, sender_),
      reader_(driver, hub_, sender_),
      remover_(driver, writer_) {}

asio::awaitable<std::optional<ClaimedRun>> SqlCoordinator::claim_next_run(const RunClaimFilter& filter,
                                                                          const Lease& lease) {
  Outcome outcome = co_await run_transaction(driver_, make_claim(filter, lease));
  co_return decode_first_row(std::move(outcome), take_claimed_run);
}

asio::awaitable<std::optional<LogInfo>> SqlCoordinator::find_next_run(const LogKey& session) {
  Outcome outcome = co_await run_query(driver_, Query::find_next_run, session.tenant, session.id);
  co_return decode_first_row(std::move(outcome), take_log_info);
}

asio::awaitable<void> SqlCoordinator::seize_run(const LogKey& run, const Lease& lease) {
  Transaction transaction;
  // The session is locked before the run, as in a commit.
  add_call(transaction, Query::release_seized_session, run, lease.owner);
  add_call(transaction, Query::seize_run, run, lease);
  co_await run_transaction(driver_, std::move(transaction));
}

asio::awaitable<std::vector<LogInfo>> SqlCoordinator::list_by_status(const LogKey& after, RunStatus status,
                                                                     std::size_t limit) {
  auto query = status == RunStatus::none ? run_query(driver_, Query::list_without_status, after, limit)
                                         : run_query(driver_, Query::list_by_status, after, limit, status);
  Outcome outcome = co_await std::move(query);
  co_return decode_rows(std::move(outcome), take_log_info);
}

asio::awaitable<QueueStatus> SqlCoordinator::get_queue_status(const std::optional<std::string>& tenant) {
  auto query = tenant ? run_query(driver_, Query::get_queue_status_of_tenant, *tenant)
                      : run_query(driver_, Query::get_queue_status);
  const Outcome outcome = co_await std::move(query);
  co_return parse_queue_status(outcome.rows.at(0));
}

asio::awaitable<bool> SqlCoordinator::append_to_inbox(const LogKey& run, const std::string& message_id,
                                                      const std::string& message) {
  if (run.kind != LogKind::run) co_return false;
  Transaction transaction;
  add_call(transaction, Query::insert_inbox_message, run, message_id, message);
  add_call(transaction, Query::count_inbox_message, run, message_id);
  add_call(transaction, Query::find_inbox_message, run, message_id);
  const Outcome outcome = co_await run_transaction(driver_, std::move(transaction));
  co_return !outcome.rows.empty();
}

asio::awaitable<std::vector<std::string>> SqlCoordinator::read_inbox(const LogKey& run, std::size_t position,
                                                                     std::size_t limit) {
  Outcome outcome = co_await run_query(driver_, Query::read_inbox, run, position, limit);
  co_return decode_rows(std::move(outcome), take_text);
}

asio::awaitable<bool> SqlCoordinator::truncate_log(const LogKey& key, std::size_t length, const std::string& meta,
                                                   const std::string& owner) {
  return remover_.truncate_log(key, length, meta, owner);
}

asio::awaitable<bool> SqlCoordinator::put_if_owned(const DocumentKey& key, const std::string& value, const LogKey& log,
                                                   const std::string& owner) {
  Transaction transaction;
  add_call(transaction, Query::lock_owned_log, log, owner);
  add_call(transaction, Query::put, key.scope, key.space, key.key, value);
  const Outcome outcome = co_await driver_.run(std::move(transaction));
  co_return outcome.violation == Violation::none;
}

asio::awaitable<std::optional<bool>> SqlCoordinator::erase_if_owned(const DocumentKey& key, const LogKey& log,
                                                                    const std::string& owner) {
  Transaction transaction;
  add_call(transaction, Query::lock_owned_log, log, owner);
  add_call(transaction, Query::erase, key.scope, key.space, key.key);
  const Outcome outcome = co_await driver_.run(std::move(transaction));
  if (outcome.violation != Violation::none) co_return std::nullopt;
  co_return !outcome.rows.empty();
}

asio::awaitable<void> SqlCoordinator::copy_documents(const LogKey& source, const LogKey& target) {
  co_await run_query(driver_, Query::copy_documents, source, target);
}

asio::awaitable<void> SqlCoordinator::remove_tenant(const std::string& tenant) {
  return remover_.remove_tenant(tenant);
}

void SqlCoordinator::publish(std::string_view topic, std::string_view payload) {
  // Buffer it first, so that a signal that a local subscriber causes cannot overtake it.
  writer_.push(topic, payload);
  hub_.deliver(topic, payload);
}

Subscription SqlCoordinator::subscribe(std::string topic, SignalHandler handler) {
  Subscription subscription = hub_.subscribe(std::move(topic), std::move(handler));
  reader_.start();
  return subscription;
}

}  // namespace libagent::sql
