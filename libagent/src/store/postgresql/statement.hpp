#pragma once

#include "support/sql/driver.hpp"

#include <libpq-fe.h>
#include <span>

namespace libagent::postgresql {

/// A view of a statement and its parameters.
struct Statement {
  const char* text;  ///< Lives as long as the process. Its address identifies the prepared statement.
  std::span<const sql::Value> values{};
  /// If not empty, each value is the binary form of the type with its index. Otherwise it is a `bigint` or a `text`.
  std::span<const Oid> types{};
};

struct TransactionOptions {
  Duration response_timeout;
  Duration statement_timeout;
  bool is_synced = true;
};

inline constexpr Oid bigint_type = 20;
inline constexpr Oid text_type = 25;

/// Calls that last until the transaction ends. A plan is made once, perhaps while the tables are still small, and must
/// stay right as they grow.
inline constexpr std::string_view planner_settings = R"(
  set_config('plan_cache_mode', 'force_generic_plan', true), set_config('enable_seqscan', 'off', true),
  set_config('enable_bitmapscan', 'off', true), set_config('enable_sort', 'off', true), set_config('jit', 'off', true))";

std::vector<Statement> make_statements(const sql::Transaction& transaction);

/// The statement that follows `BEGIN`. It returns no row. Every setting is local to the transaction, because a pooler
/// passes the session on to other applications.
const char* get_settings_text();
std::vector<sql::Value> make_settings_values(const TransactionOptions& options);

/// The `lock_timeout` in milliseconds. It makes a server that waits for a lock answer before `response_timeout`, so
/// that the wait is not mistaken for a dead connection, and leaves no transaction behind.
std::int64_t get_lock_timeout(Duration response_timeout);

}  // namespace libagent::postgresql
