#include "support/sql/removal.hpp"

#include "support/sql/calls.hpp"
#include "support/sql/rows.hpp"

namespace libagent::sql {
namespace {

// Returns one row if the log was condemned.
void add_log_removal(Transaction& transaction, const LogKey& key) {
  add_call(transaction, Query::drop_condemned_entries, key);
  if (key.kind == LogKind::run) add_call(transaction, Query::drop_condemned_inbox, key);
  add_call(transaction, Query::drop_condemned_log, key);
}

// As `add_log_removal`, with the log's documents and the runs that it owns.
void add_scope_removal(Transaction& transaction, const LogKey& key) {
  if (key.kind == LogKind::session) {
    for (const Query query : {Query::lock_owned_runs, Query::drop_owned_entries, Query::drop_owned_inboxes,
                              Query::drop_owned_documents, Query::drop_owned_runs}) {
      add_call(transaction, query, key);
    }
  }
  add_call(transaction, Query::drop_condemned_documents, key);
  add_call(transaction, Query::drop_condemned_signals, key);
  add_log_removal(transaction, key);
}

Transaction make_forced_removal(const std::string& tenant, const std::vector<Row>& logs) {
  std::vector<LogKey> keys;
  keys.reserve(logs.size());
  for (const Row& log : logs) keys.push_back({tenant, parse_log_kind(log[0]), log[1]});
  std::ranges::sort(keys);  // The order in which a commit locks them.
  Transaction transaction;
  for (const LogKey& key : keys) {
    add_call(transaction, Query::condemn_under_lease, key);
    add_log_removal(transaction, key);
  }
  return transaction;
}

}  // namespace

asio::awaitable<Outcome> Remover::run_removal(Transaction transaction) {
  co_await signals_.wait_until_flushed();
  co_return co_await run_transaction(driver_, std::move(transaction));
}

asio::awaitable<bool> Remover::remove_log(const LogKey& key) {
  Transaction transaction;
  add_call(transaction, Query::condemn, key);
  add_scope_removal(transaction, key);
  const Outcome outcome = co_await run_removal(std::move(transaction));
  co_return !outcome.rows.empty();
}

// In batches, so that no transaction keeps other writers waiting for long.
asio::awaitable<std::size_t> Remover::expire_logs(LogKind kind, Duration age,
                                                  const std::optional<std::string>& tenant) {
  constexpr std::size_t batch_size = 64;
  const Outcome clock = co_await run_query(driver_, Query::now);
  const std::int64_t cutoff = parse_number(clock.rows.at(0).at(0)) - to_microseconds(age);
  for (std::size_t removed_count = 0;;) {
    auto search = tenant ? run_query(driver_, Query::find_idle_of_tenant, kind, cutoff, batch_size, *tenant)
                         : run_query(driver_, Query::find_idle, kind, cutoff, batch_size);
    Outcome idle = co_await std::move(search);
    if (idle.rows.empty()) co_return removed_count;
    std::ranges::sort(idle.rows);
    Transaction transaction;
    for (const Row& row : idle.rows) {
      const LogKey key{row[0], kind, row[1]};
      add_call(transaction, Query::condemn_if_idle, key, cutoff);
      add_scope_removal(transaction, key);
    }
    const Outcome outcome = co_await run_removal(std::move(transaction));
    removed_count += outcome.rows.size();
  }
}

asio::awaitable<bool> Remover::truncate_log(const LogKey& key, std::size_t length, const std::string& meta,
                                            const std::string& owner) {
  Transaction transaction;
  add_call(transaction, Query::truncate_log, key, owner, length, meta);
  add_call(transaction, Query::drop_truncated_entries, key, owner, length);
  add_call(transaction, Query::drop_all_signals);
  const Outcome outcome = co_await run_removal(std::move(transaction));
  co_return !outcome.rows.empty();
}

// The logs go first, which fences their owners.
asio::awaitable<void> Remover::remove_tenant(const std::string& tenant) {
  constexpr std::size_t log_batch_size = 128;
  constexpr std::size_t document_batch_size = 1024;
  for (;;) {
    const Outcome logs = co_await run_query(driver_, Query::find_logs_of_tenant, tenant, log_batch_size);
    if (logs.rows.empty()) break;
    co_await run_transaction(driver_, make_forced_removal(tenant, logs.rows));
  }
  for (;;) {
    Transaction transaction;
    add_call(transaction, Query::drop_documents_of_tenant, tenant, document_batch_size);
    add_call(transaction, Query::drop_all_signals);
    add_call(transaction, Query::find_document_of_tenant, tenant);
    const Outcome remaining = co_await run_removal(std::move(transaction));
    if (remaining.rows.empty()) co_return;
  }
}

}  // namespace libagent::sql
