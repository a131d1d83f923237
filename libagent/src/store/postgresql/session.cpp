#include "store/postgresql/session.hpp"

#include "store/postgresql/failure.hpp"

#include <libagent/store/postgresql.hpp>

namespace libagent {

namespace postgresql {
namespace {

// PostgreSQL skips a schema of the search_path that is missing, and finds tables in any later one. Either would let a
// tenant's schema fall back to another's tables. Once the first schema has the tables, unqualified names find them.
// Format 1 did fall back, and such a store must not be replaced by an empty one without notice.
constexpr std::string_view schema_selection = R"(
SELECT schema_name INTO libagent_schema FROM (
    SELECT item_index, CASE WHEN item[1] LIKE '"%' THEN replace(substr(item[1], 2, length(item[1]) - 2), '""', '"')
                            ELSE lower(item[1]) END AS item_name
    FROM regexp_matches(current_setting('search_path'), '(?:"[^"]*")+|[^,[:space:]]+', 'g')
      WITH ORDINALITY AS items(item, item_index)) AS parsed_items,
    CAST(CASE WHEN item_name = '$user' THEN current_user ELSE item_name END AS name) AS schema_name
  WHERE item_name NOT IN ('pg_catalog', 'pg_temp')
    AND (item_name <> '$user' OR current_user = ANY (current_schemas(false)))
  ORDER BY item_index LIMIT 1;
IF NOT coalesce(libagent_schema = ANY (current_schemas(false)), false) THEN
  RAISE invalid_schema_name USING MESSAGE = format(
    'the first schema of search_path, %I, does not exist, or the role lacks USAGE on it', coalesce(libagent_schema, ''));
END IF;
IF to_regclass(format('%I.libagent_format', libagent_schema)) IS NULL
    AND has_table_privilege(to_regclass('libagent_format'), 'SELECT') THEN
  IF (SELECT max(version) FROM libagent_format) = 1 THEN
    RAISE invalid_schema_name USING MESSAGE = format('a later schema of search_path than %I has a store of format 1; '
      || 'put that schema first to keep its data, or remove it from search_path to start a new store', libagent_schema);
  END IF;
END IF;
PERFORM set_config('search_path', quote_ident(libagent_schema), true);
)";

// Unlike `to_regclass`, this query sees a table that was created while the transaction waited for the lock.
constexpr std::string_view version_lookup = R"(
IF EXISTS (SELECT FROM pg_tables WHERE schemaname = libagent_schema AND tablename = 'libagent_format') THEN
  SELECT coalesce(max(version), 0) INTO libagent_version FROM libagent_format;
END IF;
)";

// The lock's number is "libagent" in ASCII.
constexpr std::string_view schema_lock = "PERFORM pg_advisory_xact_lock(x'6c69626167656e74'::bigint);";

constexpr std::string_view privilege_handler = R"(
EXCEPTION WHEN insufficient_privilege THEN
  RAISE insufficient_privilege USING MESSAGE = SQLERRM
    || '; an administrator can run the SQL that `libagent schema` prints, and grant this role access to the tables';
)";

// It runs on the server, because a pooler reports the `in_hot_standby` of the first server that it connected to.
constexpr std::string_view writability_check = R"(
IF current_setting('transaction_read_only') = 'on' THEN
  RAISE read_only_sql_transaction USING MESSAGE = 'the server is read-only, and target_session_attrs is not set';
END IF;)";

constexpr std::string_view version_query = "SELECT coalesce(max(version), 0) FROM libagent_format;";

// Returns the backend's process id, and whether the schema has the tables.
std::string make_probe_statements(bool requires_writable) {
  return std::string("DO $$ DECLARE libagent_schema name; BEGIN")
      .append(requires_writable ? writability_check : "")
      .append(schema_selection)
      .append("END $$; SELECT pg_backend_pid(), to_regclass('libagent_format') IS NOT NULL;");
}

// One message, so that a client that stalls cannot keep a lock, and a migration that outlasts its client completes.
boost::asio::awaitable<sql::Row> fetch_row(Connection& connection, std::string statements, Duration response_timeout) {
  std::string script =
      "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = ";
  script.append(std::to_string(get_lock_timeout(response_timeout))).append(";").append(statements).append("COMMIT");
  sql::Outcome outcome = co_await connection.run_script(std::move(script), response_timeout);
  if (outcome.rows.empty()) throw Failure(Failure::Kind::permanent, "migrating the tables violated a constraint");
  co_return std::move(outcome.rows.front());
}

}  // namespace

boost::asio::awaitable<void> start_session(Connection& connection, Duration response_timeout, bool requires_writable) {
  const std::string encoding(connection.get_setting("server_encoding"));
  if (encoding != "UTF8" && encoding != "SQL_ASCII") {
    throw Failure(Failure::Kind::permanent, "the database's encoding is " + encoding + ", and must be UTF8");
  }
  const sql::Row probe = co_await fetch_row(connection, make_probe_statements(requires_writable), response_timeout);
  connection.detect_pooler(probe.at(0));
  sql::Row version;
  if (probe.at(1) == "t") version = co_await fetch_row(connection, std::string(version_query), response_timeout);
  if (version.empty() || version.front() == "1") {
    std::string upgrade = get_postgresql_schema().append(version_query);
    version = co_await fetch_row(connection, std::move(upgrade), response_timeout);
  }
  const std::string problem = sql::format_problem(version.at(0));
  if (!problem.empty()) throw Failure(Failure::Kind::permanent, problem);
}

}  // namespace postgresql

std::string get_postgresql_schema() {
  const std::string version = std::to_string(sql::format_version);
  return std::string("DO $libagent$ DECLARE libagent_schema name; libagent_version integer; BEGIN")
      .append(postgresql::schema_selection)
      .append(postgresql::schema_lock)
      .append(postgresql::version_lookup)
      .append("IF libagent_version IS NULL THEN")
      .append(sql::schema_text(postgresql::dialect))
      .append("CREATE TABLE libagent_format (version INTEGER NOT NULL);\n")
      .append("INSERT INTO libagent_format VALUES (" + version + ");\n")
      .append("ELSIF libagent_version = 1 THEN")
      .append(sql::migration_text(postgresql::dialect))
      .append("\nUPDATE libagent_format SET version = " + version + ";\nEND IF;")
      .append(postgresql::privilege_handler)
      .append("END $libagent$;\n");
}

}  // namespace libagent
