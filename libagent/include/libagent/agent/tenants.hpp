#pragma once

#include <libagent/core/coordinator.hpp>

namespace libagent {

/// Stops the tenant's executing runs, and removes all its sessions, runs and documents, shared ones included.
boost::asio::awaitable<void> remove_tenant(Memory memory, std::string tenant);

/// `Sessions::expire` or `Runs::expire`, by `kind`, for every tenant.
boost::asio::awaitable<std::size_t> expire_all_tenants(Memory memory, LogKind kind, Duration age);

/// `Runs::get_queue_status` for all tenants together.
boost::asio::awaitable<QueueStatus> get_queue_status(Memory memory);

}  // namespace libagent
