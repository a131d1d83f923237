#pragma once

#include "support/sql/dialect.hpp"

#include <cstddef>

/// The store that SQLite and PostgreSQL share. docs/stores.md describes its tables.
namespace libagent::sql {

inline constexpr int format_version = 2;

enum class Query {
  claim,
  claim_runs,
  /// Takes a key ($1 to $3), a lease ($4, $5), the positions that the write covers ($6, $7), whether it has a state
  /// ($8), that state's status, agent, meta, session_id and has_session ($9 to $13), a delay or -1 ($14), the
  /// largest accepted `inbox_length` ($15) and a `commit_number` ($16). It succeeds on a row that meets
  /// `{advance_condition}`.
  advance,
  append,
  require_held,
  drop_if_empty,
  read,
  find,
  list,
  now,

  promote_due_runs,
  claim_next_run,
  find_next_run,
  release_seized_session,
  seize_run,
  list_by_status,
  list_without_status,
  get_queue_status,
  get_queue_status_of_tenant,
  insert_inbox_message,
  count_inbox_message,
  find_inbox_message,
  read_inbox,

  find_idle,
  find_idle_of_tenant,
  find_logs_of_tenant,
  find_document_of_tenant,
  condemn,
  condemn_if_idle,
  condemn_under_lease,
  lock_owned_runs,
  drop_owned_entries,
  drop_owned_inboxes,
  drop_owned_documents,
  drop_owned_runs,
  drop_condemned_entries,
  drop_condemned_inbox,
  drop_condemned_documents,
  drop_condemned_signals,
  drop_condemned_log,
  drop_documents_of_tenant,
  truncate_log,
  drop_truncated_entries,
  drop_all_signals,

  lock_signals,
  insert_signals,
  notify_signals,
  read_signals,
  drop_old_signals,

  copy_documents,
  lock_owned_log,
  put,
  get,
  erase,
  scan,
};
inline constexpr std::size_t query_count = static_cast<std::size_t>(Query::scan) + 1;

std::string query_text(Query query, const Dialect& dialect);
/// The statements that make the tables and indexes.
std::string schema_text(const Dialect& dialect);
/// The statements that convert the tables of format 1. The caller runs them in one transaction, under a lock that
/// excludes other openers, and stores the new version in it. None returns rows.
std::string migration_text(const Dialect& dialect);

/// Why a store of this format cannot be used; empty if it can. Migrate format 1 before calling it.
std::string format_problem(std::string_view version);

}  // namespace libagent::sql
