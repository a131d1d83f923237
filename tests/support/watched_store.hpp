#pragma once

#include <libagent/core/memory.hpp>

#include <functional>

namespace libagent::testing {

/// Just before or just after an operation on a log.
struct StoreMoment {
  bool writes = false;
  bool after = false;
  bool releases = false;  ///< A commit that gives up its leases, as the last of a run does.
};

using StoreWatcher = std::function<boost::asio::awaitable<void>(StoreMoment)>;

/// `store`, but awaiting `watcher` around each claim, commit, read and find. The watcher may throw or never return.
Memory watched_store(Memory store, StoreWatcher watcher);

}  // namespace libagent::testing
