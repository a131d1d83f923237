#include "sqlite/catalog.hpp"

#include <libagent/core/text.hpp>

#include <boost/algorithm/string/replace.hpp>

#include <set>

namespace libagent::sqlite {
namespace {

constexpr std::size_t max_table_names_bytes = 2048;

std::vector<Column> columns_of(Database& database, const std::string& table) {
  Statement rows = database.prepare(R"(SELECT name, type, "notnull", pk FROM pragma_table_xinfo(?) WHERE hidden != 1)");
  rows.bind(1, table);
  std::vector<Column> columns;
  try {
    while (rows.step()) {
      columns.push_back(
          {std::string(rows.text(0)), std::string(rows.text(1)), rows.integer(2) != 0, rows.integer(3) != 0});
    }
  } catch (const Failure& failure) {
    // One broken view, or one table of a module that is not loaded, must not hide all the others.
    if (failure.result() != SQLITE_ERROR) throw;
  }
  return columns;
}

// Given a table's name, `index_info` returns rows only for a `WITHOUT ROWID` table: those of its primary key.
bool is_without_rowid(Database& database, const std::string& table) {
  Statement rows = database.prepare("SELECT 1 FROM pragma_index_info(?)");
  rows.bind(1, table);
  return rows.step();
}

std::string name_in_sql(const std::string& name) {
  const bool plain =
      !name.empty() && (name[0] < '0' || name[0] > '9') &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == std::string::npos &&
      sqlite3_keyword_check(name.c_str(), static_cast<int>(name.size())) == 0;
  return plain ? name : quote_name(name);
}

std::map<std::string, std::string, NameOrder> references_of(Database& database, const Catalog& catalog,
                                                            const std::string& table) {
  Statement rows = database.prepare(R"(SELECT "from", "table", "to" FROM pragma_foreign_key_list(?))");
  rows.bind(1, table);
  std::map<std::string, std::string, NameOrder> references;
  while (rows.step()) {
    const std::string parent(rows.text(1));
    if (!catalog.contains(parent)) continue;
    const std::string key = rows.is_null(2) ? "" : "(" + name_in_sql(std::string(rows.text(2))) + ")";
    references[std::string(rows.text(0))] = " REFERENCES " + name_in_sql(parent) + key;
  }
  return references;
}

std::string describe_table(Database& database, const Catalog& catalog, const std::string& name, const Table& table) {
  auto references = references_of(database, catalog, name);
  std::string columns;
  for (const Column& column : table.columns) {
    columns.append(columns.empty() ? "" : ", ").append(name_in_sql(column.name));
    if (!column.type.empty()) columns.append(" ").append(column.type);
    if (column.primary_key) columns += " PRIMARY KEY";
    if (column.not_null) columns += " NOT NULL";
    columns += references[column.name];
  }
  return (table.view ? "VIEW " : "TABLE ") + name_in_sql(name) + "(" + columns + ")\n";
}

}  // namespace

std::string quote_name(std::string_view name) {
  return '"' + boost::algorithm::replace_all_copy(std::string(name), "\"", "\"\"") + '"';
}

Catalog read_catalog(Database& database, const SqlTables& allowed) {
  std::set<std::string, NameOrder> named;
  if (allowed.names()) named.insert(allowed.names()->begin(), allowed.names()->end());
  Statement rows = database.prepare(R"(
      SELECT name, type = 'view', CASE WHEN type = 'table' AND rootpage = 0 THEN sql END FROM sqlite_master
      WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\')");
  Catalog catalog;
  while (rows.step()) {
    std::string name(rows.text(0));
    if (allowed.names() && !named.contains(name)) continue;
    Table table{rows.integer(1) != 0, std::string(rows.text(2)), columns_of(database, name)};
    if (table.columns.empty()) continue;
    table.has_rowid = !table.view && !is_without_rowid(database, name);
    catalog.emplace(std::move(name), std::move(table));
  }
  return catalog;
}

std::string name_tables(const Catalog& catalog) {
  std::string names;
  for (const auto& [name, table] : catalog) names.append(names.empty() ? "" : ", ").append(name_in_sql(name));
  return names.empty() ? " There are no tables."
                       : " The tables are: " + clip(to_valid_utf8(names), max_table_names_bytes) + ".";
}

std::string describe_tables(Database& database, const Catalog& catalog, const std::optional<std::string>& only) {
  if (only && !only->empty()) {
    const auto found = catalog.find(*only);
    if (found == catalog.end()) throw ToolError("That table does not exist or is not allowed." + name_tables(catalog));
    return describe_table(database, catalog, found->first, found->second);
  }
  std::string text;
  for (const auto& [name, table] : catalog) text += describe_table(database, catalog, name, table);
  return text.empty() ? "There are no tables." : text;
}

}  // namespace libagent::sqlite
