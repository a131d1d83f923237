#pragma once

#include "support/sql/driver.hpp"

/// Decodes the rows of statements. Each function throws `Error` with `store` for a value that libagent never writes.
namespace libagent::sql {

std::int64_t parse_number(const std::string& text);
LogKind parse_log_kind(const std::string& text);

/// These move the cells out of `row`. A key is the first three columns of `{info}`.
LogKey take_log_key(Row& row);
LogInfo take_log_info(Row& row);
std::string take_text(Row& row);

template <class T>
std::vector<T> decode_rows(Outcome outcome, T (*decode)(Row&)) {
  std::vector<T> decoded;
  decoded.reserve(outcome.rows.size());
  for (auto& row : outcome.rows) decoded.push_back(decode(row));
  return decoded;
}

template <class T>
std::optional<T> decode_first_row(Outcome outcome, T (*decode)(Row&)) {
  if (outcome.rows.empty()) return std::nullopt;
  return decode(outcome.rows.front());
}

}  // namespace libagent::sql
