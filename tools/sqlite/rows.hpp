#pragma once

#include "support/sqlite/database.hpp"

#include <libagent/tools/sqlite_tools.hpp>

/// Between a statement and JSON.
namespace libagent::sqlite {

/// Throws `ToolError` unless there is one value for each parameter, and each integer fits `std::int64_t`.
/// Lists and objects are bound as JSON text.
void bind_values(Statement& statement, const boost::json::array& values);

/// `{"columns": [...], "rows": [[...]], "truncated": bool}`, within the limits of `options`.
boost::json::object read_rows(Statement& statement, const SqliteToolOptions& options);

}  // namespace libagent::sqlite
