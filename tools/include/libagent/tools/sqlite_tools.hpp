#pragma once

// Needs the component `libagent::sqlite`.

#include <libagent/core/blocking.hpp>
#include <libagent/core/tool.hpp>

#include <initializer_list>

namespace libagent {

/// The tables and views that a model may read. Case does not matter. Naming a view does not open the tables behind it.
class SqlTables {
 public:
  /// An empty list is an error, and never stands for all.
  SqlTables(std::initializer_list<std::string> names) : names_(names) {}
  SqlTables(std::vector<std::string> names) : names_(std::move(names)) {}
  /// Every table and view that the database has at the time of a call, except SQLite's own.
  static SqlTables all() { return SqlTables(std::nullopt); }

  /// Nothing for `all`.
  const std::optional<std::vector<std::string>>& names() const { return names_; }

 private:
  explicit SqlTables(std::nullopt_t /*all*/) {}

  std::optional<std::vector<std::string>> names_;
};

struct SqliteToolOptions {
  std::string name_prefix{};  ///< Before each tool's name, for an agent that has several databases.
  std::string description{};  ///< Tells the model what the data is. It follows `sql_query`'s own description.
  std::size_t max_rows = 200;
  std::size_t max_bytes = 65536;  ///< Of a result.
  /// Roughly, for the values of a running query: it is divided among the query's instructions, and caps each value.
  std::size_t max_memory_bytes = std::size_t{128} << 20;
  Duration timeout = std::chrono::seconds(5);
  BlockingExecutor blocking = detail::get_sql_tool_pool();
};

/// `sql_query` and `sql_describe`, in this order, which read the existing database `file` on a connection for each
/// call. The file is opened once now, on this thread, to check it and the tables' names. Throws `Error` with
/// `invalid_config`.
std::vector<Tool> make_sqlite_tools(const std::string& file, const SqlTables& tables);
std::vector<Tool> make_sqlite_tools(const std::string& file, const SqlTables& tables, SqliteToolOptions options);

/// Caps the memory of all SQLite connections in the process, the host's own too; 0 lifts the cap. Only this bounds what
/// SQLite spends on compiling a query, which a short text can make huge. The library never calls it by itself.
void limit_sqlite_memory(std::size_t bytes);

}  // namespace libagent
