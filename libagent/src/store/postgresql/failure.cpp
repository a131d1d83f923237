#include "store/postgresql/failure.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>
#include <array>
#include <sstream>

namespace libagent::postgresql {
namespace {

// Omits the locations in the server's source, which verbose errors include.
std::string join_lines(const char* message) {
  std::istringstream lines(message);
  std::string joined;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("LOCATION:")) joined.append(trim(line)).append(" ");
  }
  return std::string(trim(joined));
}

}  // namespace

std::string_view get_sqlstate(const PGresult* result) {
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  return state != nullptr ? state : "";
}

std::string format_timeout_message(Duration timeout) {
  return "no answer within " + std::to_string(timeout.count()) + " ms";
}

Failure Failure::from_connection_attempt(const PGconn* connection) {
  const std::string message = join_lines(PQerrorMessage(connection));
  const auto is_in_message = [&](const char* text) { return message.find(text) != std::string::npos; };
  // A bad password, a rejected user, no such database, no right to it. PgBouncer has one SQLSTATE for all its errors.
  const std::array rejections = {" 28P01: ", " 28000: ", " 3D000: ", " 42501: ", " authentication failed"};
  // Starting or stopping, too many connections.
  const std::array delays = {" 57P03: ", " 53300: "};
  if (PQconnectionNeedsPassword(connection) != 0 || std::ranges::any_of(rejections, is_in_message)) {
    return {Kind::permanent, message};
  }
  return {std::ranges::any_of(delays, is_in_message) ? Kind::transient : Kind::unreachable, message};
}

Failure Failure::from_lost_connection(const PGconn* connection) {
  return {Kind::transient, "the connection was lost: " + join_lines(PQerrorMessage(connection))};
}

Failure Failure::from_result(const PGresult* result) {
  const std::string_view state = get_sqlstate(result);
  // The primary message alone: the details quote rows.
  const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const std::string message = join_lines(primary != nullptr ? primary : PQresultErrorMessage(result));
  if (state == "55P03" || state.starts_with("40")) return {Kind::lock_conflict, message};
  // A broken connection, a shutdown, a standby.
  if (state.empty() || state.starts_with("08") || state.starts_with("57P") || state == "25006") {
    return {Kind::transient, message};
  }
  return {state == "53100" ? Kind::full : Kind::permanent, message};
}

}  // namespace libagent::postgresql
