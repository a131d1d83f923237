#include "support/sql/dialect.hpp"

#include <libagent/core/memory.hpp>

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace libagent::sql {
namespace {

// The SET clause of `Query::advance`, whose enumerator lists the parameters.
constexpr std::string_view advance_assignments = R"(
  length = CASE WHEN $6 > length THEN -1 WHEN $7 > length THEN $7 ELSE length END,
  updated = CASE WHEN $7 > $6 OR $8 = 1 THEN {now} ELSE updated END,
  status = CASE WHEN $8 = 1 THEN $9 ELSE status END,
  agent = CASE WHEN $8 = 1 THEN $10 ELSE agent END,
  meta = CASE WHEN $8 = 1 THEN $11 ELSE meta END,
  session_id = CASE WHEN $8 = 1 THEN $12 ELSE session_id END,
  turn = CASE WHEN $8 = 0 THEN turn WHEN $13 = 1 THEN 0 WHEN $12 <> '' THEN number END,
  due = CASE WHEN $8 = 0 THEN due WHEN $14 >= 0 THEN {now} + $14 END,
  claim_count = CASE WHEN $5 = 0 THEN 0 ELSE claim_count END,
  commit_number = CASE WHEN $16 = 0 THEN commit_number ELSE $16 END,
  holder = {holder},
  leased_until = CASE WHEN $5 = 0 THEN 0 ELSE {now} + $5 END)";

// The subquery of `Query::claim_next_run`, up to its range of tenants. A repetition of the call finds its own claim.
constexpr std::string_view claimable_runs = R"(
  SELECT number FROM libagent_logs run WHERE agent = $1 AND {runnable}
    AND ((claim_id = $4 AND owner = $2) OR ({free} AND claim_count < $5))
    AND (session_id = '' OR (
      number = (SELECT number FROM libagent_logs WHERE tenant = run.tenant AND session_id = run.session_id
                AND {in_session_order})
      AND coalesce((SELECT {free} FROM libagent_logs
                    WHERE tenant = run.tenant AND kind = 'session' AND id = run.session_id), true))))";

}  // namespace

std::string expand_phrases(std::string_view pattern, const Dialect& dialect) {
  // A phrase may use those below it.
  const std::initializer_list<std::pair<std::string_view, std::string_view>> phrases = {
      {"{advance_assignments}", advance_assignments},
      {"{advance_condition}", "{held} AND {is_current} AND $6 <= length"},
      {"{is_current}", "{inbox_is_read} AND ($16 = 0 OR $16 >= commit_number)"},
      // The second term accepts the repetition of a release.
      {"{inbox_is_read}", "(inbox_length <= $15 OR leased_until = 0)"},
      {"{claimable_runs}", claimable_runs},
      {"{first_claimable}", "ORDER BY tenant, number LIMIT 1 {skip_locked}"},
      {"{in_session_order}", "session_id <> '' ORDER BY turn, number LIMIT 1"},
      {"{is_owned_document}", dialect.is_owned_document},
      {"{among_owned_runs}", "{among} SELECT (SELECT number FROM libagent_logs WHERE {run_key}) {owned} {among_end}"},
      {"{run_key}", "tenant = $1 AND kind = 'run' AND id = owned.key"},
      {"{owned}", R"(FROM libagent_documents owned
                     WHERE {key} AND space = '{owned_runs_space}' AND EXISTS (SELECT 1 FROM {condemned}))"},
      {"{owned_runs_space}", owned_runs_space},
      {"{condemned}", "libagent_logs WHERE {key} AND leased_until = -1"},
      {"{log_number}", "(SELECT number FROM libagent_logs WHERE {key})"},
      {"{key}", "tenant = $1 AND kind = $2 AND id = $3"},
      {"{held}", "owner = $4 AND (leased_until > 0 OR $5 = 0)"},
      {"{free}", "(leased_until <= {now} OR NOT {holder_lives})"},
      {"{existing_is_free}", "(libagent_logs.leased_until <= {now} OR NOT {holder_lives})"},  // For ON CONFLICT.
      {"{runnable}", "status IN ('queued', 'running') AND due IS NULL"},
      {"{unfinished}", "status IN ('queued', 'running', 'paused')"},
      {"{queue_status}", R"(SELECT count(*), coalesce({now} - min(updated), 0) FROM libagent_logs
                            WHERE status <> 'none' AND status = 'queued' AND kind = 'run' AND length > 0)"},
      {"{info}",
       "tenant, kind, id, length, status, agent, meta, updated, session_id, CASE WHEN turn = 0 THEN 1 ELSE 0 END"},
      {"{row_number}", dialect.row_number},
      {"{row_id}", dialect.row_id},
      {"{id}", dialect.id},
      {"{now}", dialect.now},
      {"{greatest}", dialect.greatest},
      {"{holder}", dialect.holder},
      {"{holder_lives}", dialect.holder_lives},
      {"{for_update}", dialect.for_update},
      {"{skip_locked}", dialect.skip_locked},
      {"{among}", dialect.among},
      {"{among_end}", dialect.among_end},
      {"{unlogged}", dialect.unlogged},
      {"{lock_signals}", dialect.lock_signals},
      {"{notify_signals}", dialect.notify_signals}};
  std::string text(pattern);
  for (const auto& [name, phrase] : phrases) {
    for (auto index = text.find(name); index != std::string::npos; index = text.find(name, index)) {
      text.replace(index, name.size(), phrase);
    }
  }
  std::ranges::replace(text, '$', dialect.parameter);
  return text;
}

}  // namespace libagent::sql
