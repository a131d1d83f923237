#include "support/sql/rows.hpp"

#include <libagent/core/error.hpp>

#include <boost/describe/enum_from_string.hpp>

#include <charconv>

namespace libagent::sql {
namespace {

[[noreturn]] void throw_corrupt_row() {
  throw Error(ErrorCode::store,
              "the store is damaged: a row of libagent_logs holds a value that libagent never writes");
}

template <class Enum>
Enum parse_enumerator(const std::string& text) {
  Enum value{};
  if (!boost::describe::enum_from_string(text.c_str(), value)) throw_corrupt_row();
  return value;
}

}  // namespace

std::int64_t parse_number(const std::string& text) {
  std::int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) throw_corrupt_row();
  return number;
}

LogKind parse_log_kind(const std::string& text) { return parse_enumerator<LogKind>(text); }

LogKey take_log_key(Row& row) { return {std::move(row[0]), parse_log_kind(row[1]), std::move(row[2])}; }

LogInfo take_log_info(Row& row) {
  return {take_log_key(row),
          static_cast<std::size_t>(parse_number(row[3])),
          {parse_enumerator<RunStatus>(row[4]), std::move(row[5]), std::move(row[6]), std::move(row[8]), row[9] == "1"},
          std::chrono::system_clock::time_point(std::chrono::microseconds(parse_number(row[7])))};
}

std::string take_text(Row& row) { return std::move(row[0]); }

}  // namespace libagent::sql
