#pragma once

#include <string>
#include <string_view>

namespace libagent::sql {

/// All that the engines spell differently.
struct Dialect {
  std::string_view row_number;    ///< The type of a primary key that counts up.
  std::string_view row_id;        ///< The system column that identifies a row of any table.
  std::string_view id;            ///< The type of a text that compares by its bytes.
  std::string_view now;           ///< Microseconds since 1970, by the database's clock.
  std::string_view greatest;      ///< The function that returns the largest of its arguments.
  std::string_view holder;        ///< A number for the process that takes a lease.
  std::string_view holder_lives;  ///< False if the `holder` column's process is known to be dead.
  std::string_view for_update;
  std::string_view skip_locked;
  std::string_view among;  ///< With `among_end`: `IN` around a subquery that must run exactly once.
  std::string_view among_end;
  /// Selects, through an index, the documents of the runs that `{owned}` lists.
  std::string_view is_owned_document;
  std::string_view unlogged;        ///< Precedes `TABLE` for a table whose rows need not survive a crash.
  std::string_view lock_signals;    ///< A statement that excludes other publishers until the transaction ends.
  std::string_view notify_signals;  ///< A statement that ends `Driver::wait_for_signals` in every process.
  /// Statements around the migration. Between them, `libagent_json_text(document, path)` must return the string at a
  /// dotted path of a JSON text, or NULL if the text is invalid or lacks that path.
  std::string_view migration_prologue;
  std::string_view migration_epilogue;
  char parameter;  ///< What precedes a parameter's number.
};

/// Replaces each `{phrase}` in `pattern` with its SQL, and each `$` with `dialect.parameter`.
std::string expand_phrases(std::string_view pattern, const Dialect& dialect);

}  // namespace libagent::sql
