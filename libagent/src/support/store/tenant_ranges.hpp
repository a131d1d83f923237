#pragma once

#include "support/namespace.hpp"

#include <libagent/core/coordinator.hpp>

#include <array>

namespace libagent::detail {

/// The tenants from `begin` up to, but excluding, `end`.
struct TenantRange {
  std::string begin;
  std::string end;
};

/// The tenants that `claim_next_run` tries, in its order. With ranges, the excluded tenant's runs are never visited.
std::array<TenantRange, 3> get_tenant_ranges(const RunClaimFilter& filter);

}  // namespace libagent::detail
