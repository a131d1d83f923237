#pragma once

#include "core/store/in_memory_tables.hpp"

#include <libagent/core/coordinator.hpp>

namespace libagent::in_memory {

/// `tables` must outlive the result.
std::unique_ptr<BaseCoordinator> make_coordinator(Tables& tables);

}  // namespace libagent::in_memory
