#pragma once

#include <libagent/core/memory.hpp>

namespace libagent {

/// A store that lasts as long as its handles. It never drops anything by itself: a write that would take it past about
/// `max_bytes` is refused with `limit_exceeded`.
Memory make_in_memory_store(std::size_t max_bytes = std::size_t{256} << 20);

}  // namespace libagent
