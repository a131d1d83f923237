#pragma once

#include <libagent/core/error.hpp>

#include <cstdint>
#include <memory>
#include <sqlite3.h>
#include <string>
#include <string_view>

/// SQLite's handles, owned. Every call blocks, and a connection with its statements serves one thread at a time.
namespace libagent::sqlite {

/// An `internal` error that holds SQLite's own message.
class Failure : public Error {
 public:
  Failure(int result, std::string message) : Error(ErrorCode::internal, std::move(message)), result_(result) {}

  /// The primary result code, such as `SQLITE_BUSY`.
  int result() const noexcept { return result_ & 0xff; }
  int extended_result() const noexcept { return result_; }

 private:
  int result_;
};

/// A prepared statement. It must not outlive its `Database`.
class Statement {
 public:
  /// False for text that held only white space and comments.
  explicit operator bool() const { return handle_ != nullptr; }
  sqlite3_stmt* get() const { return handle_.get(); }

  /// Parameters count from 1. Values are copied.
  void bind(int index, std::nullptr_t);
  void bind(int index, std::int64_t value);
  void bind(int index, double value);
  void bind(int index, std::string_view text);

  /// True if there is a row to read.
  bool step();
  /// Readies the statement to run again, with no parameter bound.
  void reset() noexcept;

  /// Columns count from 0. A view lasts until the next `step` or `reset`.
  bool is_null(int column) const { return sqlite3_column_type(get(), column) == SQLITE_NULL; }
  std::int64_t integer(int column) const { return sqlite3_column_int64(get(), column); }
  double real(int column) const { return sqlite3_column_double(get(), column); }
  std::string_view text(int column) const;

 private:
  friend class Database;
  explicit Statement(sqlite3_stmt* handle) : handle_(handle, sqlite3_finalize) {}
  void check(int result) const;

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

/// A connection. It and its statements throw `Failure`.
class Database {
 public:
  /// `flags` are `SQLITE_OPEN_*`. `path` is a file's name or ":memory:", and is never read as a URI.
  Database(const std::string& path, int flags);

  sqlite3* get() const { return handle_.get(); }

  /// Runs any number of statements, and drops their rows.
  void execute(const std::string& sql);
  /// Prepares the first statement of `sql`, and sets `rest` to what follows it.
  Statement prepare(std::string_view sql, std::string_view* rest = nullptr);

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close_v2};
};

}  // namespace libagent::sqlite
