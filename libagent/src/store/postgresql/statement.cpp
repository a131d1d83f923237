#include "store/postgresql/statement.hpp"

#include "store/postgresql/session.hpp"

#include <limits>

namespace libagent::postgresql {
namespace {

// The texts in this file are never destroyed, because a background thread may still use them while the process exits.
const char* get_query_text(sql::Query query) {
  static const auto* const texts = [] {
    auto* const all = new std::vector<std::string>(sql::query_count);
    for (std::size_t i = 0; i < all->size(); ++i) (*all)[i] = sql::query_text(static_cast<sql::Query>(i), dialect);
    return all;
  }();
  return (*texts)[static_cast<std::size_t>(query)].c_str();
}

std::int64_t to_timeout_setting(Duration timeout) {
  return std::clamp<std::int64_t>(timeout.count(), 1, std::numeric_limits<int>::max());
}

}  // namespace

std::vector<Statement> make_statements(const sql::Transaction& transaction) {
  std::vector<Statement> statements;
  statements.reserve(transaction.size());
  for (const sql::Call& call : transaction) statements.push_back({get_query_text(call.query), call.values});
  return statements;
}

const char* get_settings_text() {
  static const auto* const text = new std::string("SELECT WHERE concat(" + std::string(planner_settings) + R"(,
    set_config('statement_timeout', $1, true),
    CASE WHEN current_setting('lock_timeout') = '0' THEN set_config('lock_timeout', $2, true) END,
    CASE WHEN $3 = 0 THEN set_config('synchronous_commit', 'off', true)
         WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', true) END
    ) IS NULL)");
  return text->c_str();
}

std::vector<sql::Value> make_settings_values(const TransactionOptions& options) {
  std::vector<sql::Value> values;
  values.reserve(3);
  values.emplace_back(std::to_string(to_timeout_setting(options.statement_timeout)));
  values.emplace_back(std::to_string(get_lock_timeout(options.response_timeout)));
  values.emplace_back(std::int64_t{options.is_synced ? 1 : 0});
  return values;
}

std::int64_t get_lock_timeout(Duration response_timeout) { return to_timeout_setting(response_timeout / 2); }

}  // namespace libagent::postgresql
