#include "support/sql/statements.hpp"

namespace libagent::sql {
namespace {

// $1 to $3 are a log's key, and $4 and $5 a lease's owner and time, wherever a statement takes them.
//
// A transaction is sent whole, so it cannot branch. A commit that has lost a log gives up by putting NULL in an entry's
// `log`. A removal first locks and marks the log with a `leased_until` of -1, and the rest of it acts on that mark.
std::string_view get_query_pattern(Query query) {
  switch (query) {
    case Query::claim:
      return R"(INSERT INTO libagent_logs (tenant, kind, id, updated, owner, holder, leased_until)
                VALUES ($1, $2, $3, {now}, $4, {holder}, {now} + $5) ON CONFLICT (tenant, kind, id)
                DO UPDATE SET owner = $4, holder = {holder}, leased_until = {now} + $5,
                  commit_number = CASE WHEN libagent_logs.owner = $4 THEN libagent_logs.commit_number ELSE 0 END
                WHERE libagent_logs.owner = $4 OR {existing_is_free} RETURNING {info})";
    case Query::claim_runs:
      return R"(UPDATE libagent_logs SET owner = $3, holder = {holder}, leased_until = {now} + $4, commit_number = 0
                WHERE number {among}
                  SELECT number FROM libagent_logs WHERE agent = $1 AND {runnable} AND {free}
                  ORDER BY number LIMIT $2 {skip_locked}
                {among_end} RETURNING {info}, number)";
    case Query::advance:  // A write that is not current violates the NOT NULL of `owner`.
      return R"(UPDATE libagent_logs SET {advance_assignments}, owner = CASE WHEN {is_current} THEN owner END
                WHERE {key} AND {held})";
    case Query::append:
      return R"(INSERT INTO libagent_entries (log, position, entry)
                VALUES ((SELECT number FROM libagent_logs WHERE {key} AND {held}), $6, $7) ON CONFLICT DO NOTHING)";
    case Query::require_held:  // $6 says whether the log may be gone.
      return R"(INSERT INTO libagent_entries (log, position, entry) SELECT NULL, 0, ''
                WHERE NOT coalesce((SELECT {held} FROM libagent_logs WHERE {key}), $6 = 1))";
    case Query::drop_if_empty:
      return "DELETE FROM libagent_logs WHERE {key} AND owner = $4 AND length = 0";
    case Query::read:
      return R"(SELECT entry FROM libagent_entries WHERE log = {log_number}
                AND position >= $4 ORDER BY position LIMIT $5)";
    case Query::find:
      return "SELECT {info} FROM libagent_logs WHERE {key} AND length > 0";
    case Query::list:
      return R"(SELECT {info} FROM libagent_logs WHERE tenant = $1 AND kind = $2 AND id > $3 AND length > 0
                ORDER BY id LIMIT $4)";
    case Query::now:
      return "SELECT {now}";

    case Query::promote_due_runs:  // The subquery makes the time a constant, which can bound an index scan.
      return R"(UPDATE libagent_logs SET status = 'queued', due = NULL,
                  updated = CASE WHEN status = 'queued' THEN updated ELSE due END
                WHERE number {among}
                  SELECT number FROM libagent_logs WHERE agent = $1 AND due <= (SELECT {now})
                  ORDER BY due LIMIT $2 {skip_locked}
                {among_end})";
    case Query::claim_next_run:  // $4 identifies the call, $5 limits `claim_count`, and the rest are ranges of tenants.
      return R"(UPDATE libagent_logs SET owner = $2, holder = {holder}, leased_until = {now} + $3, claim_id = $4,
                  commit_number = CASE WHEN owner = $2 THEN commit_number ELSE 0 END,
                  claim_count = CASE WHEN claim_id = $4 THEN claim_count ELSE claim_count + 1 END
                WHERE number = (SELECT coalesce(
                  ({claimable_runs} AND tenant >= $6 AND tenant < $7 {first_claimable}),
                  ({claimable_runs} AND tenant >= $8 AND tenant < $9 {first_claimable}),
                  ({claimable_runs} AND tenant >= $10 AND tenant < $11 {first_claimable})))
                RETURNING tenant, kind, id, claim_count)";
    case Query::find_next_run:
      return "SELECT {info} FROM libagent_logs WHERE tenant = $1 AND session_id = $2 AND {in_session_order}";
    case Query::release_seized_session:
      return R"(UPDATE libagent_logs SET owner = '', leased_until = 0
                WHERE tenant = $1 AND kind = 'session' AND id = (SELECT session_id FROM libagent_logs WHERE {key})
                AND owner = (SELECT owner FROM libagent_logs WHERE {key} AND length > 0) AND owner <> $4)";
    case Query::seize_run:
      return R"(UPDATE libagent_logs SET owner = $4, holder = {holder}, leased_until = {now} + $5,
                  commit_number = CASE WHEN owner = $4 THEN commit_number ELSE 0 END
                WHERE {key} AND length > 0)";
    case Query::list_by_status:
      return R"(SELECT {info} FROM libagent_logs WHERE status <> 'none' AND status = $5 AND kind = $2
                AND (tenant, id) > ($1, $3) AND length > 0 ORDER BY tenant, id LIMIT $4)";
    case Query::list_without_status:  // The concatenation keeps `kind` in the order, which is the unique index's.
      return R"(SELECT {info} FROM libagent_logs WHERE (tenant, kind, id) > ($1, $2, $3) AND kind || '' = $2
                AND status = 'none' AND length > 0 ORDER BY tenant, kind, id LIMIT $4)";
    case Query::get_queue_status:
      return "{queue_status}";
    case Query::get_queue_status_of_tenant:
      return "{queue_status} AND tenant = $1";
    case Query::insert_inbox_message:  // The row lock orders it with other appends, and with commits.
      return R"(INSERT INTO libagent_inbox (log, position, message_id, message)
                SELECT number, inbox_length, $4, $5 FROM libagent_logs
                WHERE number = {log_number} AND {unfinished} AND length > 0 {for_update} ON CONFLICT DO NOTHING)";
    case Query::count_inbox_message:
      return R"(UPDATE libagent_logs SET inbox_length = inbox_length + 1 WHERE {key} AND inbox_length = (
                  SELECT position FROM libagent_inbox WHERE log = libagent_logs.number AND message_id = $4))";
    case Query::find_inbox_message:
      return "SELECT 1 FROM libagent_inbox WHERE log = {log_number} AND message_id = $4";
    case Query::read_inbox:
      return "SELECT message FROM libagent_inbox WHERE log = {log_number} AND position >= $4 ORDER BY position LIMIT "
             "$5";

    case Query::find_idle:
      return R"(SELECT tenant, id FROM libagent_logs WHERE kind = $1 AND idle_since <= $2 AND {free}
                ORDER BY idle_since LIMIT $3)";
    case Query::find_idle_of_tenant:
      return R"(SELECT tenant, id FROM libagent_logs WHERE tenant = $4 AND kind = $1 AND idle_since <= $2 AND {free}
                ORDER BY idle_since LIMIT $3)";
    case Query::find_logs_of_tenant:
      return "SELECT kind, id FROM libagent_logs WHERE tenant = $1 ORDER BY kind, id LIMIT $2";
    case Query::find_document_of_tenant:
      return "SELECT 1 FROM libagent_documents WHERE tenant = $1 LIMIT 1";
    case Query::condemn:
      return R"(INSERT INTO libagent_logs (tenant, kind, id, updated, leased_until) VALUES ($1, $2, $3, 0, -1)
                ON CONFLICT (tenant, kind, id) DO UPDATE SET leased_until = -1 WHERE {existing_is_free})";
    case Query::condemn_if_idle:  // `coalesce` keeps the planner off the indexes of `idle_since`.
      return "UPDATE libagent_logs SET leased_until = -1 WHERE {key} AND coalesce(idle_since, $4 + 1) <= $4 AND {free}";
    case Query::condemn_under_lease:
      return "UPDATE libagent_logs SET leased_until = -1 WHERE {key}";
    case Query::lock_owned_runs:
      return "UPDATE libagent_logs SET leased_until = -1 WHERE number {among_owned_runs}";
    case Query::drop_owned_entries:
      return "DELETE FROM libagent_entries WHERE log {among_owned_runs}";
    case Query::drop_owned_inboxes:
      return "DELETE FROM libagent_inbox WHERE log {among_owned_runs}";
    case Query::drop_owned_documents:
      return "DELETE FROM libagent_documents WHERE {is_owned_document}";
    case Query::drop_owned_runs:
      return "DELETE FROM libagent_logs WHERE number {among_owned_runs}";
    case Query::drop_condemned_entries:
      return "DELETE FROM libagent_entries WHERE log = (SELECT number FROM {condemned})";
    case Query::drop_condemned_inbox:
      return "DELETE FROM libagent_inbox WHERE log = (SELECT number FROM {condemned})";
    case Query::drop_condemned_documents:
      return "DELETE FROM libagent_documents WHERE {key} AND EXISTS (SELECT 1 FROM {condemned})";
    case Query::drop_condemned_signals:  // Any batch may hold text of the log, unless the log has no entries.
      return R"(DELETE FROM libagent_signals WHERE number {among}
                  SELECT number FROM libagent_signals WHERE number >= (SELECT 0 FROM {condemned} AND length > 0)
                  {skip_locked}
                {among_end})";
    case Query::drop_condemned_log:
      return "DELETE FROM {condemned} RETURNING 1";
    case Query::drop_documents_of_tenant:
      return R"(DELETE FROM libagent_documents WHERE {row_id} {among}
                  SELECT {row_id} FROM libagent_documents WHERE tenant = $1 LIMIT $2
                {among_end})";
    case Query::truncate_log:
      return R"(UPDATE libagent_logs SET length = CASE WHEN $5 < length THEN $5 ELSE length END, meta = $6,
                  updated = {now}, leased_until = 0, claim_count = 0
                WHERE {key} AND owner = $4 RETURNING 1)";
    case Query::drop_truncated_entries:
      return R"(DELETE FROM libagent_entries
                WHERE log = (SELECT number FROM libagent_logs WHERE {key} AND owner = $4) AND position >= $5)";
    case Query::drop_all_signals:  // A locked row is one that another transaction is deleting.
      return R"(DELETE FROM libagent_signals WHERE number {among}
                  SELECT number FROM libagent_signals WHERE number >= 0 {skip_locked}
                {among_end})";

    case Query::lock_signals:
      return "{lock_signals}";
    case Query::insert_signals:
      return R"(INSERT INTO libagent_signals (number, sender, sequence, batch)
                VALUES ({greatest}({now}, coalesce((SELECT max(number) FROM libagent_signals), 0) + 1), $1, $2, $3))";
    case Query::notify_signals:
      return "{notify_signals}";
    case Query::read_signals:  // Other senders' rows that follow number $2 and are at most $3 old, with their age.
      return R"(SELECT number, sender, sequence, {now} - number, batch FROM libagent_signals
                WHERE number > (SELECT {greatest}($2, {now} - $3)) AND sender <> $1 ORDER BY number LIMIT $4)";
    case Query::drop_old_signals:  // $2 is a sender, or 0 for all.
      return R"(DELETE FROM libagent_signals WHERE number {among}
                  SELECT number FROM libagent_signals WHERE number <= (SELECT {now} - $1) AND (sender = $2 OR $2 = 0)
                  {skip_locked}
                {among_end})";

    case Query::copy_documents:
      return R"(INSERT INTO libagent_documents (tenant, kind, id, space, key, value)
                SELECT $4, $5, $6, space, key, value FROM libagent_documents
                WHERE {key} AND substr(space, 1, 9) <> 'libagent.'
                ON CONFLICT (tenant, kind, id, space, key) DO UPDATE SET value = excluded.value)";
    case Query::lock_owned_log:
      return R"(INSERT INTO libagent_entries (log, position, entry) SELECT NULL, 0, '' WHERE NOT coalesce(
                  (SELECT owner = $4 AND leased_until > 0 FROM libagent_logs WHERE {key} {for_update}), false))";
    case Query::put:
      return R"(INSERT INTO libagent_documents (tenant, kind, id, space, key, value) VALUES ($1, $2, $3, $4, $5, $6)
                ON CONFLICT (tenant, kind, id, space, key) DO UPDATE SET value = excluded.value)";
    case Query::get:
      return "SELECT value FROM libagent_documents WHERE {key} AND space = $4 AND key = $5";
    case Query::erase:
      return "DELETE FROM libagent_documents WHERE {key} AND space = $4 AND key = $5 RETURNING 1";
    case Query::scan:
      return "SELECT key, value FROM libagent_documents WHERE {key} AND space = $4 AND key > $5 ORDER BY key LIMIT $6";
  }
  return {};
}

}  // namespace

std::string query_text(Query query, const Dialect& dialect) {
  return expand_phrases(get_query_pattern(query), dialect);
}

}  // namespace libagent::sql
