#pragma once

#include <libagent/core/context.hpp>

#include <functional>
#include <variant>
#include <vector>

namespace libagent {

/// Who shares documents. No scope reaches beyond the run's tenant.
enum class DataScope {
  session,  ///< The run's session, or the run if it has none.
  run,
  tenant,
};

/// Names a scope within the tenant, such as a user's. An empty name fails the call.
using DataScopeName = std::function<std::string(const AgentContext&)>;

struct StructuredDataOptions {
  std::variant<DataScope, DataScopeName> scope = DataScope::session;
  /// As compact JSON.
  std::size_t max_document_bytes = std::size_t{64} << 10;
  /// Of the keys and documents on one page. A page has room for one, whatever its size.
  std::size_t max_reply_bytes = std::size_t{64} << 10;
  /// What one query may read.
  std::size_t max_scanned_documents = 10'000;
  std::size_t max_scanned_bytes = std::size_t{32} << 20;
};

/// `structured_data_save`, `_get`, `_query`, `_delete` and `_list_keys`: JSON documents in the agent's store, within a
/// scope that the model cannot leave. All are idempotent. Throws `Error` with `invalid_config` for a limit of 0 or an
/// empty function.
std::vector<Tool> structured_data_tools();
std::vector<Tool> structured_data_tools(const StructuredDataOptions& options);

}  // namespace libagent
