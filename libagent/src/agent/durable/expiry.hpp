#pragma once

#include "support/namespace.hpp"

#include <libagent/core/memory.hpp>

/// `BaseMemory::expire` for one tenant, extended to the runs that await approval and to their sessions.
namespace libagent::detail {

/// Expires those of `logs` that are paused runs or their sessions, and returns how many it removed.
asio::awaitable<std::size_t> expire_paused_logs(Memory memory, const std::vector<LogInfo>& logs, Duration age);

/// See `Runs::expire`.
asio::awaitable<std::size_t> expire_runs(Memory memory, std::string tenant, Duration age);
/// See `Sessions::expire`.
asio::awaitable<std::size_t> expire_sessions(Memory memory, std::string tenant, Duration age);

}  // namespace libagent::detail
