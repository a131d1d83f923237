#pragma once

#include "support/namespace.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/memory.hpp>

namespace libagent::detail {

/// Removes what a run that has ended no longer needs. A store's failure must not undo that run, so it is ignored, and
/// what stays behind is left to expiry.
inline boost::asio::awaitable<void> try_remove_log(Memory memory, LogKey key) {
  try {
    co_await memory->remove(key);
  } catch (const std::exception&) {
    co_return;
  }
}

}  // namespace libagent::detail
