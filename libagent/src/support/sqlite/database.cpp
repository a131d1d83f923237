#include "support/sqlite/database.hpp"

#include <utility>

namespace libagent::sqlite {
namespace {

void check_result(sqlite3* connection, int result) {
  if (result != SQLITE_OK) throw Failure(result, sqlite3_errmsg(connection));
}

// SQLite takes a null pointer, which an empty view may hold, for NULL.
const char* characters_of(std::string_view text) { return text.empty() ? "" : text.data(); }

}  // namespace

void Statement::check(int result) const { check_result(sqlite3_db_handle(get()), result); }

void Statement::bind(int index, std::nullptr_t) { check(sqlite3_bind_null(get(), index)); }
void Statement::bind(int index, std::int64_t value) { check(sqlite3_bind_int64(get(), index, value)); }
void Statement::bind(int index, double value) { check(sqlite3_bind_double(get(), index, value)); }

void Statement::bind(int index, std::string_view text) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT
  check(sqlite3_bind_text64(get(), index, characters_of(text), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

bool Statement::step() {
  const int result = sqlite3_step(get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) check(result);
  return result == SQLITE_ROW;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the statement
void Statement::reset() noexcept {
  sqlite3_reset(get());
  sqlite3_clear_bindings(get());
}

std::string_view Statement::text(int column) const {
  const auto* characters = reinterpret_cast<const char*>(sqlite3_column_text(get(), column));
  if (characters == nullptr) return {};
  return {characters, static_cast<std::size_t>(sqlite3_column_bytes(get(), column))};
}

Database::Database(const std::string& path, int flags) {
  // Some builds of SQLite, Debian's among them, read URIs without being asked to.
  const std::string name = path.starts_with("file:") ? "./" + path : path;
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(name.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  check_result(get(), result);
  sqlite3_extended_result_codes(get(), 1);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the database
void Database::execute(const std::string& sql) {
  check_result(get(), sqlite3_exec(get(), sql.c_str(), nullptr, nullptr, nullptr));
}

// NOLINTNEXTLINE(readability-make-member-function-const): the statement may change the database
Statement Database::prepare(std::string_view sql, std::string_view* rest) {
  if (!std::in_range<int>(sql.size())) throw Failure(SQLITE_TOOBIG, "statement too long");
  const char* start = characters_of(sql);
  const char* tail = start;
  sqlite3_stmt* prepared = nullptr;
  check_result(get(), sqlite3_prepare_v2(get(), start, static_cast<int>(sql.size()), &prepared, &tail));
  if (rest != nullptr) *rest = sql.substr(static_cast<std::size_t>(tail - start));
  return Statement(prepared);
}

}  // namespace libagent::sqlite
