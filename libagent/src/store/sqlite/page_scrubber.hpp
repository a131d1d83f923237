#pragma once

#include "support/sqlite/database.hpp"

namespace libagent::sqlite {

/// Zeroes the unallocated region of each B-tree leaf that a connection writes to its database file, as in a checkpoint.
/// When SQLite moves rows between pages it leaves copies in that region, which `secure_delete` does not overwrite when
/// the rows are later deleted. The region has no meaning to SQLite.
class PageScrubber {
 public:
  PageScrubber() = default;
  PageScrubber(const PageScrubber&) = delete;
  PageScrubber& operator=(const PageScrubber&) = delete;
  ~PageScrubber() = default;

  /// Call it once. The scrubber must outlive `database`.
  void attach(const Database& database);

 private:
  static int write_scrubbed(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset);

  sqlite3_io_methods methods_{};  // First, so that a file's `pMethods` is also the address of its scrubber.
  const sqlite3_io_methods* original_methods_ = nullptr;
};

}  // namespace libagent::sqlite
