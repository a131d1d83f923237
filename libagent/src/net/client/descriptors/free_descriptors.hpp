#pragma once

#include <cstddef>

namespace libagent::detail {

/// The soft `RLIMIT_NOFILE`, which the host may change at any time.
std::size_t get_descriptor_limit();

/// Whether the process could open `count` more descriptors under `limit`. It takes one system call unless the highest
/// descriptor numbers are in use.
bool has_free_descriptors(std::size_t count, std::size_t limit);

}  // namespace libagent::detail
