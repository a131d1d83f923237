#pragma once

#include "store/postgresql/connection.hpp"

namespace libagent::postgresql {

inline constexpr sql::Dialect dialect{.row_number = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
                                      .row_id = "ctid",
                                      .id = R"(TEXT COLLATE "C")",
                                      .now = "(date_part('epoch', clock_timestamp()) * 1000000)::bigint",
                                      .greatest = "greatest",
                                      .holder = "0",
                                      .holder_lives = "true",
                                      .for_update = "FOR UPDATE",
                                      .skip_locked = "FOR UPDATE SKIP LOCKED",
                                      .among = "= ANY (ARRAY(",
                                      .among_end = "))",
                                      .is_owned_document =
                                          "ctid = ANY (ARRAY(SELECT unnest(ARRAY("
                                          "SELECT ctid FROM libagent_documents WHERE {run_key})) {owned}))",
                                      .unlogged = "UNLOGGED",
                                      // The lock's number is "libagsig" in ASCII.
                                      .lock_signals = "SELECT pg_advisory_xact_lock(x'6c69626167736967'::bigint)",
                                      .notify_signals = "SELECT pg_notify('libagent_signals', '')",
                                      // The json type rejects an escaped NUL. Escaped backslashes are replaced first,
                                      // so that none is taken for its start.
                                      .migration_prologue = R"(
      CREATE FUNCTION libagent_json_text(document text, path text) RETURNS text LANGUAGE plpgsql AS $function$ BEGIN
        RETURN replace(replace(document, repeat(chr(92), 2), chr(92) || 'u005c'),
                       chr(92) || 'u0000', ' ')::json #>> string_to_array(path, '.');
      EXCEPTION WHEN data_exception OR feature_not_supported OR statement_too_complex THEN RETURN NULL;
      END $function$;)",
                                      .migration_epilogue = "DROP FUNCTION libagent_json_text(text, text);",
                                      .parameter = '$'};

/// Readies a new connection for the store's queries: creates or migrates the tables, checks their format and detects a
/// pooler. With `requires_writable`, throws a transient `Failure` if the server is read-only.
boost::asio::awaitable<void> start_session(Connection& connection, Duration response_timeout, bool requires_writable);

}  // namespace libagent::postgresql
