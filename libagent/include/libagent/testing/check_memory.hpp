#pragma once

#include <libagent/core/memory.hpp>

namespace libagent::testing {

/// Tests a store against the contracts of `BaseMemory`, and gives a sentence for each that it breaks. Give it a store
/// made for the test: it leaves data behind, and expires that of every tenant.
///
/// It cannot see whether a write would survive a crash, or whether a call blocks its thread.
boost::asio::awaitable<std::vector<std::string>> check_memory(Memory memory);

}  // namespace libagent::testing
