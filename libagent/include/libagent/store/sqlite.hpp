#pragma once

#include <libagent/core/blocking.hpp>
#include <libagent/core/memory.hpp>

#include <cstdint>

namespace libagent {

struct SqliteStoreOptions {
  /// Where SQLite runs. The store uses one thread at a time.
  BlockingExecutor executor{};
  /// For each operation, with its wait for a thread and for other processes.
  Duration timeout = std::chrono::seconds(30);
  /// A file up to this size is checked whole when it is opened. In a larger one, damage is found when it is read.
  std::uintmax_t max_checked_bytes = std::uintmax_t{64} << 20;
};

/// Opens the store in a file, which is made if it is missing. Any number of processes on one machine may share it.
/// Needs `libagent::sqlite`.
///
/// Opening blocks, and so does closing, which the last handle does. Throws `Error` with `store` for a file that is not
/// a sound store of a known format, and leaves that file as it was.
Memory open_sqlite_store(const std::string& path);
Memory open_sqlite_store(const std::string& path, const SqliteStoreOptions& options);

}  // namespace libagent
