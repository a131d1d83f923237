#pragma once

#include "support/sqlite/database.hpp"

#include <libagent/tools/sqlite_tools.hpp>

#include <map>

namespace libagent::sqlite {

struct Column {
  std::string name;
  std::string type;
  bool not_null = false;
  bool primary_key = false;
};

struct Table {
  bool view = false;
  std::string virtual_definition{};  ///< The statement that made a virtual table; empty for others.
  std::vector<Column> columns{};
  bool has_rowid = true;  ///< False for a view and a `WITHOUT ROWID` table.
};

/// Orders names as SQLite compares them.
struct NameOrder {
  bool operator()(const std::string& a, const std::string& b) const {
    return sqlite3_stricmp(a.c_str(), b.c_str()) < 0;
  }
};

/// The allowed tables and views.
using Catalog = std::map<std::string, Table, NameOrder>;

/// Leaves out what does not exist or cannot be read, such as a view whose table is gone.
Catalog read_catalog(Database& database, const SqlTables& allowed);

/// " The tables are: a, b.", cut if there are very many.
std::string name_tables(const Catalog& catalog);

/// A line for each table, or for `only`, with its columns and its references to other allowed tables. It does not quote
/// definitions, which may name what is hidden. Throws `ToolError` if `only` is not in `catalog`.
std::string describe_tables(Database& database, const Catalog& catalog, const std::optional<std::string>& only);

/// `name` as an identifier in SQL.
std::string quote_name(std::string_view name);

}  // namespace libagent::sqlite
