#include "support/sql/statements.hpp"

namespace libagent::sql {
namespace {

// A running run changes no indexed column, so that PostgreSQL can update its row in place: hence `idle_since`.
constexpr std::string_view base_schema = R"(
CREATE TABLE libagent_logs (
  number {row_number},
  tenant {id} NOT NULL,
  kind {id} NOT NULL,
  id {id} NOT NULL,
  length BIGINT NOT NULL DEFAULT 0 CHECK (length >= 0),
  status TEXT NOT NULL DEFAULT 'none',
  agent {id} NOT NULL DEFAULT '',
  updated BIGINT NOT NULL,
  idle_since BIGINT GENERATED ALWAYS AS (CASE WHEN status IN ('none', 'finished', 'failed') THEN updated END) STORED,
  owner TEXT NOT NULL DEFAULT '',
  holder BIGINT NOT NULL DEFAULT 0,
  leased_until BIGINT NOT NULL,
  meta TEXT NOT NULL DEFAULT '',
  UNIQUE (tenant, kind, id));
CREATE INDEX libagent_logs_idle ON libagent_logs (kind, idle_since) WHERE idle_since IS NOT NULL;
CREATE INDEX libagent_logs_idle_of_tenant ON libagent_logs (tenant, kind, idle_since) WHERE idle_since IS NOT NULL;
CREATE TABLE libagent_entries (
  log BIGINT NOT NULL,
  position BIGINT NOT NULL,
  entry TEXT NOT NULL,
  PRIMARY KEY (log, position));
CREATE TABLE libagent_documents (
  tenant {id} NOT NULL,
  kind {id} NOT NULL,
  id {id} NOT NULL,
  space {id} NOT NULL,
  key {id} NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (tenant, kind, id, space, key));
)";

// A new store gets these in the same way as a migrated one, so the two cannot differ. Every index is partial, which
// also keeps the planner from choosing it for a statement that it was not made for.
constexpr std::string_view format_2_additions = R"(
ALTER TABLE libagent_logs ADD COLUMN session_id {id} NOT NULL DEFAULT '';
ALTER TABLE libagent_logs ADD COLUMN turn BIGINT;
ALTER TABLE libagent_logs ADD COLUMN due BIGINT;
ALTER TABLE libagent_logs ADD COLUMN commit_number BIGINT NOT NULL DEFAULT 0;
ALTER TABLE libagent_logs ADD COLUMN claim_count BIGINT NOT NULL DEFAULT 0;
ALTER TABLE libagent_logs ADD COLUMN claim_id BIGINT NOT NULL DEFAULT 0;
ALTER TABLE libagent_logs ADD COLUMN inbox_length BIGINT NOT NULL DEFAULT 0;
CREATE INDEX libagent_logs_runnable ON libagent_logs (agent, number) WHERE {runnable};
CREATE INDEX libagent_logs_runnable_of_tenant ON libagent_logs (agent, tenant, number) WHERE {runnable};
CREATE INDEX libagent_logs_delayed ON libagent_logs (agent, due) WHERE due IS NOT NULL;
CREATE INDEX libagent_logs_of_session ON libagent_logs (tenant, session_id, turn, number) WHERE session_id <> '';
CREATE INDEX libagent_logs_by_status ON libagent_logs (status, kind, tenant, id) WHERE status <> 'none';
CREATE TABLE libagent_inbox (
  log BIGINT NOT NULL,
  position BIGINT NOT NULL,
  message_id {id} NOT NULL,
  message TEXT NOT NULL,
  PRIMARY KEY (log, position),
  UNIQUE (log, message_id));
CREATE {unlogged} TABLE libagent_signals (
  number BIGINT PRIMARY KEY,
  sender BIGINT NOT NULL,
  sequence BIGINT NOT NULL,
  batch TEXT NOT NULL);
)";

// Format 1 has a run's session only in its first entry. A run has reserved the session if the session's `meta` names
// it. An `attached` entry does not prove that, because a run that failed and was queued again has one too.
//
// Only the journal of a turn that paused without a `run_id` has both a generated id and `attached` at position 1.
constexpr std::string_view format_2_backfill = R"(
UPDATE libagent_logs SET session_id = coalesce((
    SELECT substr(libagent_json_text(entry, 'data.session_id'), 1, 512) FROM libagent_entries
    WHERE log = libagent_logs.number AND position = 0), '')
  WHERE kind = 'run' AND {unfinished};
UPDATE libagent_logs SET turn = CASE WHEN id = (
    SELECT libagent_json_text(parent.meta, 'run') FROM libagent_logs parent
    WHERE parent.tenant = libagent_logs.tenant AND parent.kind = 'session' AND parent.id = libagent_logs.session_id)
    THEN 0 ELSE number END
  WHERE session_id <> '';
WITH turns AS MATERIALIZED (
  SELECT tenant, id, (SELECT libagent_json_text(entry, 'data.session_id') FROM libagent_entries
                      WHERE log = run.number AND position = 0) AS parent_id
  FROM libagent_logs run WHERE kind = 'run' AND length(id) = 28 AND substr(id, 1, 4) = 'run_'
    AND ltrim(substr(id, 5), '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ') = ''
    AND (SELECT libagent_json_text(entry, 'type') FROM libagent_entries
         WHERE log = run.number AND position = 1) = 'attached')
INSERT INTO libagent_documents (tenant, kind, id, space, key, value)
  SELECT tenant, 'session', parent_id, '{owned_runs_space}', id, 'true' FROM turns
  WHERE (SELECT parent.length FROM libagent_logs parent
         WHERE parent.tenant = turns.tenant AND parent.kind = 'session' AND parent.id = turns.parent_id) > 0
  ON CONFLICT DO NOTHING;
)";

}  // namespace

std::string schema_text(const Dialect& dialect) {
  return expand_phrases(std::string(base_schema).append(format_2_additions), dialect);
}

std::string migration_text(const Dialect& dialect) {
  return std::string(dialect.migration_prologue)
      .append("DROP INDEX libagent_logs_runnable;")
      .append(expand_phrases(format_2_additions, dialect))
      .append(expand_phrases(format_2_backfill, dialect))
      .append(dialect.migration_epilogue);
}

std::string format_problem(std::string_view version) {
  const std::string known = std::to_string(format_version);
  if (version == known) return "";
  return "it has format version " + std::string(version) + ", and this libagent reads versions up to " + known +
         "; a newer format needs a newer libagent";
}

}  // namespace libagent::sql
