#include "builtin.hpp"
#include "sqlite/guard.hpp"
#include "sqlite/rows.hpp"

#include <libagent/core/text.hpp>

#include <filesystem>

namespace libagent {
namespace {

constexpr std::size_t max_sql_length = 32768;

struct SqlSource {
  std::string file;
  SqlTables tables;
  SqliteToolOptions options;
};

// A read-only connection in one transaction, so that the tables that were checked are the ones that are read.
class SqlReading {
 public:
  SqlReading(const SqlSource& source, std::stop_token stop)
      : stop_(std::move(stop)),
        // Half, so that a lock is reported as one and not as a slow query.
        lock_deadline_(deadline_after(source.options.timeout / 2)),
        database_(source.file, SQLITE_OPEN_READONLY) {
    sqlite3_progress_handler(database_.get(), 16, stopped, this);
    sqlite3_busy_handler(database_.get(), wait_for_lock, this);
    database_.execute("PRAGMA query_only = ON; PRAGMA temp_store = FILE; BEGIN");
    catalog_ = sqlite::read_catalog(database_, source.tables);
  }
  SqlReading(const SqlReading&) = delete;
  SqlReading& operator=(const SqlReading&) = delete;
  ~SqlReading() = default;

  sqlite::Database& database() { return database_; }
  const sqlite::Catalog& catalog() const { return catalog_; }

 private:
  static int stopped(void* self) { return static_cast<SqlReading*>(self)->stop_.stop_requested() ? 1 : 0; }

  static int wait_for_lock(void* self, int /*attempts*/) {
    if (stopped(self) != 0 || get_current_time() >= static_cast<SqlReading*>(self)->lock_deadline_) return 0;
    sqlite3_sleep(2);
    return 1;
  }

  std::stop_token stop_;
  Clock::time_point lock_deadline_;
  sqlite::Database database_;
  sqlite::Catalog catalog_;
};

using SqlWork = std::function<ToolOutput(SqlReading&, const SqliteToolOptions&)>;

boost::asio::awaitable<ToolOutput> read_database(const std::shared_ptr<const SqlSource>& source, SqlWork work) {
  auto perform = [source, work = std::move(work)](std::stop_token stop) {
    try {
      SqlReading reading(*source, std::move(stop));
      return work(reading, source->options);
    } catch (const sqlite::Failure& failure) {
      const bool memory = failure.result() == SQLITE_TOOBIG || failure.result() == SQLITE_NOMEM;
      throw ToolError(std::string(memory ? "Stopped at the memory limit: " : "SQL error: ") + failure.what());
    }
  };
  return run_off_loop(source->options.blocking, source->options.timeout, std::move(perform));
}

std::shared_ptr<const SqlSource> checked_source(const std::string& file, const SqlTables& tables,
                                                SqliteToolOptions options) {
  require_positive(options.max_rows, "max_rows");
  require_positive(options.max_bytes, "max_bytes");
  require_positive(options.max_memory_bytes, "max_memory_bytes");
  require_positive(options.timeout, "timeout");
  if (tables.names()) require_positive(tables.names()->size(), "the number of allowed tables");
  const auto mistake = [&](const std::string& what) {
    return Error(ErrorCode::invalid_config, "cannot use the database '" + file + "': " + what);
  };
  std::error_code error;
  if (!std::filesystem::is_regular_file(file, error)) throw mistake(error ? error.message() : "it is not a file");
  auto source =
      std::make_shared<const SqlSource>(SqlSource{std::filesystem::absolute(file), tables, std::move(options)});
  try {
    const SqlReading reading(*source, std::stop_token());
    for (const auto& name : tables.names().value_or(std::vector<std::string>())) {
      if (!reading.catalog().contains(name)) throw mistake("it has no readable table or view '" + name + "'");
    }
  } catch (const sqlite::Failure& failure) {
    throw mistake(failure.what());
  }
  return source;
}

Tool make_sql_query(const std::shared_ptr<const SqlSource>& source) {
  const auto query = [source](std::string sql, std::optional<json::array> parameters) {
    return read_database(source, [sql = std::move(sql), values = std::move(parameters).value_or(json::array())](
                                     SqlReading& reading, const SqliteToolOptions& options) {
      json::value rows;
      sqlite::Guard(reading.database(), reading.catalog())
          .query(sql, options.max_memory_bytes, [&](sqlite::Statement& statement) {
            sqlite::bind_values(statement, values);
            rows = sqlite::read_rows(statement, options);
          });
      return ToolOutput(std::move(rows));
    });
  };
  const SqliteToolOptions& options = source->options;
  return make_reading_tool(
      options.name_prefix + "sql_query",
      "Run one SELECT on a read-only SQLite database, whose tables " + options.name_prefix +
          "sql_describe shows. Gives at most " + std::to_string(options.max_rows) + " rows." +
          (options.description.empty() ? "" : " ") + options.description,
      query,
      arg("sql", "The statement, with ? for each parameter and strings in single quotes").max_length(max_sql_length),
      arg("parameters", "The values for the placeholders, in order"));
}

Tool make_sql_describe(const std::shared_ptr<const SqlSource>& source) {
  const auto describe = [source](std::optional<std::string> table) {
    return read_database(source, [table = std::move(table)](SqlReading& reading, const SqliteToolOptions& options) {
      const std::string text = sqlite::describe_tables(reading.database(), reading.catalog(), table);
      return ToolOutput(clip(to_valid_utf8(text), options.max_bytes));
    });
  };
  return make_reading_tool(source->options.name_prefix + "sql_describe",
                           "Show the tables of the SQLite database, with their columns.", describe,
                           arg("table", "One table to show; leave it out for all"));
}

}  // namespace

std::vector<Tool> make_sqlite_tools(const std::string& file, const SqlTables& tables) {
  return make_sqlite_tools(file, tables, SqliteToolOptions());
}

std::vector<Tool> make_sqlite_tools(const std::string& file, const SqlTables& tables, SqliteToolOptions options) {
  const auto source = checked_source(file, tables, std::move(options));
  return {make_sql_query(source), make_sql_describe(source)};
}

void limit_sqlite_memory(std::size_t bytes) {
  sqlite3_hard_heap_limit64(static_cast<sqlite3_int64>(std::min<std::size_t>(bytes, INT64_MAX)));
}

}  // namespace libagent
