#include "sqlite/rows.hpp"

#include "support/namespace.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>

#include <cmath>

namespace libagent::sqlite {
namespace {

void bind_value(Statement& statement, int index, const json::value& value) {
  if (value.is_null()) {
    statement.bind(index, nullptr);
  } else if (value.is_bool()) {
    statement.bind(index, static_cast<std::int64_t>(value.get_bool()));
  } else if (value.is_int64() || (value.is_uint64() && std::in_range<std::int64_t>(value.get_uint64()))) {
    statement.bind(index, value.to_number<std::int64_t>());
  } else if (value.is_uint64()) {
    throw ToolError(
        "parameters[" + std::to_string(index - 1) + "] is " + std::to_string(value.get_uint64()) +
        ", which does not fit SQLite's signed 64-bit integers. Pass it as a string if it is stored as text.");
  } else if (value.is_double()) {
    statement.bind(index, value.get_double());
  } else {
    statement.bind(index, detail::plain_text(value));
  }
}

// Reads a row, and notes its size as JSON and whether a text had to be cut.
struct RowReader {
  const Statement& statement;
  std::size_t room;
  std::size_t bytes = 2;
  bool cut = false;

  json::array read() {
    json::array row;
    for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
      row.push_back(cell(column));
      bytes += json_text(row.back()).size() + 1;
    }
    return row;
  }

  json::value cell(int column) {
    switch (sqlite3_column_type(statement.get(), column)) {
      case SQLITE_INTEGER:
        return statement.integer(column);
      case SQLITE_FLOAT:
        if (std::isfinite(statement.real(column))) return statement.real(column);
        return text(column);
      case SQLITE_TEXT:
        return text(column);
      case SQLITE_BLOB:
        return json::string("[blob of " + std::to_string(sqlite3_column_bytes(statement.get(), column)) + " bytes]");
      default:
        return nullptr;
    }
  }

  json::string text(int column) {
    const std::string_view whole = statement.text(column);
    const std::string_view kept = utf8_prefix(whole, room - std::min(room, bytes));
    if (kept.size() == whole.size()) return {to_valid_utf8(std::string(whole))};
    cut = true;
    return {to_valid_utf8(std::string(kept)) + "[cut from " + std::to_string(whole.size()) + " bytes]"};
  }
};

}  // namespace

void bind_values(Statement& statement, const json::array& values) {
  const int count = sqlite3_bind_parameter_count(statement.get());
  if (std::cmp_not_equal(count, values.size())) {
    throw ToolError("The number of placeholders is " + std::to_string(count) + ", but that of parameters is " +
                    std::to_string(values.size()) + ".");
  }
  int index = 0;
  for (const auto& value : values) bind_value(statement, ++index, value);
}

json::object read_rows(Statement& statement, const SqliteToolOptions& options) {
  json::array columns;
  for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
    const char* name = sqlite3_column_name(statement.get(), column);
    columns.emplace_back(to_valid_utf8(name != nullptr ? name : ""));
  }
  json::array rows;
  std::size_t room = options.max_bytes - std::min(options.max_bytes, json_text(columns).size());
  bool truncated = false;
  while (!truncated && statement.step()) {
    RowReader reader{statement, room};
    json::array row = reader.read();
    truncated = rows.size() == options.max_rows || reader.cut || reader.bytes > room;
    // A first row that is too large is shown in part, so that the model sees why.
    if (!truncated || rows.empty()) rows.push_back(std::move(row));
    room -= std::min(room, reader.bytes);
  }
  json::object result;
  result["columns"] = std::move(columns);
  result["rows"] = std::move(rows);
  result["truncated"] = truncated;
  return result;
}

}  // namespace libagent::sqlite
