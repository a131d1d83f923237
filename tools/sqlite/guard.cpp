#include "sqlite/guard.hpp"

#include <algorithm>
#include <array>
#include <climits>

namespace libagent::sqlite {
namespace {

bool same_name(const std::string& a, const char* b) { return sqlite3_stricmp(a.c_str(), b) == 0; }

// Functions that reach past their arguments.
bool is_unsafe_function(const std::string& name) {
  constexpr std::array unsafe{"load_extension", "fts3_tokenizer", "fts5", "rtreecheck", "sqlite_log"};
  return std::ranges::any_of(unsafe, [&](const char* other) { return same_name(name, other); });
}

void add_stand_in(Database& database, const std::string& name, const Table& table) {
  try {
    // A full-text table must be one here too, for MATCH and its hidden columns.
    if (!table.virtual_definition.empty()) database.prepare(table.virtual_definition).step();
  } catch (const Failure& failure) {
    if (failure.result() != SQLITE_ERROR) throw;
  }
  std::string columns;
  for (const Column& column : table.columns) columns.append(columns.empty() ? "" : ",").append(quote_name(column.name));
  // If only this table had a rowid, the real database would read "rowid" as a string literal.
  const std::string suffix =
      table.has_rowid ? ")" : ", PRIMARY KEY(" + quote_name(table.columns.front().name) + ")) WITHOUT ROWID";
  database.execute("CREATE TABLE IF NOT EXISTS " + quote_name(name) + "(" + columns + suffix);
}

// Sets whether a double-quoted name that matches no column is a string literal, or an error.
void set_double_quoted_strings(Database& database, bool enabled) {
  sqlite3_db_config(database.get(), SQLITE_DBCONFIG_DQS_DML, enabled ? 1 : 0, nullptr);
}

Database make_stand_in(const Catalog& catalog) {
  Database database(":memory:", SQLITE_OPEN_READWRITE);
  // Other modules, such as dbstat, offer tables that tell of the whole database.
  std::array<const char*, 8> kept{"json_each", "json_tree", "fts3", "fts4", "fts5", "rtree", "rtree_i32", nullptr};
  sqlite3_drop_modules(database.get(), kept.data());
  // In the order of names, a virtual table comes before the tables that it makes for itself.
  for (const auto& [name, table] : catalog) add_stand_in(database, name, table);
  // The setting also applies to the bodies of views, which may rely on such strings. Here views are plain tables, so it
  // affects only the model's statement.
  set_double_quoted_strings(database, false);
  return database;
}

struct Program {
  std::size_t instructions = 0;
  bool reads_schema = false;
};

Program program_of(Database& database, const std::string& statement) {
  constexpr int schema_root_page = 1;
  Program program;
  for (Statement rows = database.prepare("EXPLAIN " + statement); rows.step(); ++program.instructions) {
    if (rows.text(1) == "OpenRead" && rows.integer(3) == schema_root_page) program.reads_schema = true;
  }
  return program;
}

bool holds_statement(Database& database, std::string_view sql) {
  try {
    return static_cast<bool>(database.prepare(sql));
  } catch (const Failure&) {
    return true;
  }
}

[[noreturn]] void refuse(const Catalog& catalog, const std::string& detail) {
  throw ToolError("Not allowed: " + detail + ". Only SELECT on the allowed tables is." + name_tables(catalog));
}

}  // namespace

Guard::Guard(Database& database, const Catalog& catalog) : database_(database), catalog_(catalog) {
  restrict(database_);
}

Guard::~Guard() { sqlite3_set_authorizer(database_.get(), nullptr, nullptr); }

void Guard::restrict(Database& database) {
  // The first use of a table-valued function declares it, which the authorizer would take for a write.
  database.prepare("SELECT 1 FROM json_each, json_tree");
  sqlite3_limit(database.get(), SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_limit(database.get(), SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000);
  sqlite3_limit(database.get(), SQLITE_LIMIT_VDBE_OP, 100000);
  sqlite3_set_authorizer(database.get(), authorize, this);
}

int Guard::authorize(void* guard, int action, const char* first, const char* second, const char* /*database*/,
                     const char* view) noexcept {
  auto& self = *static_cast<Guard*>(guard);
  if (self.permits(action, first != nullptr ? first : "", second != nullptr ? second : "", view != nullptr))
    return SQLITE_OK;
  self.denied_ = true;
  return SQLITE_DENY;
}

bool Guard::permits(int action, const std::string& first, const std::string& second, bool in_view) const {
  // What is compiled while the statement runs is a virtual table's own work on its own storage.
  const bool internal = stage_ == Stage::running;
  switch (action) {
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE:
      return true;
    case SQLITE_FUNCTION:
      return !is_unsafe_function(second);
    case SQLITE_PRAGMA:
      return internal && second.empty() && (first == "data_version" || first == "page_size");
    case SQLITE_READ:
      // With no column, as in count(*), the name may be a WITH clause's. The stand-in refuses a hidden table's.
      return catalog_.contains(first) || same_name(first, "json_each") || same_name(first, "json_tree") ||
             second.empty() || (in_view && stage_ == Stage::compiling) || internal;
    default:
      return false;
  }
}

std::string Guard::rehearse(const std::string& sql) {
  if (sql.find('\0') != std::string::npos) throw ToolError("The SQL holds a null character.");
  Database stand_in = make_stand_in(catalog_);
  restrict(stand_in);
  std::string_view rest;
  const Statement statement = stand_in.prepare(sql, &rest);
  if (!statement) throw ToolError("The SQL holds no statement.");
  if (holds_statement(stand_in, rest)) throw ToolError("Not allowed: give one statement at a time.");
  if (sqlite3_stmt_readonly(statement.get()) == 0 || sqlite3_stmt_isexplain(statement.get()) != 0 ||
      sqlite3_column_count(statement.get()) == 0) {
    refuse(catalog_, "this is not a query");
  }
  std::string text = sqlite3_sql(statement.get());
  // The schema table is the one that the stand-in cannot be without.
  if (program_of(stand_in, text).reads_schema) refuse(catalog_, "this reads SQLite's schema table");
  return text;
}

void Guard::query(const std::string& sql, std::size_t max_memory_bytes, const std::function<void(Statement&)>& read) {
  try {
    const std::string text = rehearse(sql);
    stage_ = Stage::compiling;
    const std::size_t share = max_memory_bytes / std::max<std::size_t>(program_of(database_, text).instructions, 1);
    Statement statement = database_.prepare(text);
    sqlite3_limit(database_.get(), SQLITE_LIMIT_LENGTH, static_cast<int>(std::clamp<std::size_t>(share, 1, INT_MAX)));
    stage_ = Stage::running;
    read(statement);
  } catch (const Failure& failure) {
    if (denied_ || std::string_view(failure.what()).starts_with("no such table")) refuse(catalog_, failure.what());
    throw;
  }
}

}  // namespace libagent::sqlite
