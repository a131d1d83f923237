#pragma once

#include "support/posix/descriptor.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <sys/types.h>

namespace libagent::sqlite {

/// An empty file whose byte locks coordinate the connections to one store. The kernel drops the locks however a process
/// ends. They belong to the open file, not to the process, so two connections in one process also see each other's.
class OwnersFile {
 public:
  /// Creates the file with `mode` if it is missing, and locks this owner's byte. Throws `std::system_error`.
  OwnersFile(const std::string& path, mode_t mode);

  /// The offset of this owner's byte. It is random, so that no later process is taken for this one.
  std::int64_t get_number() const { return number_; }
  /// True unless it is certain that nobody has locked that byte.
  bool is_owner_alive(std::int64_t number) const;

  /// Takes the lock that keeps one connection's write from overlapping another's checkpoint. Before SQLite 3.51.3 that
  /// overlap can lose committed pages when the WAL is reset. `wait` sleeps between attempts, and returns false to give
  /// up, which makes this return false. Throws `std::system_error`.
  bool lock_writes(const std::function<bool()>& wait);
  void unlock_writes() noexcept;

 private:
  bool is_locked_by_another(std::int64_t offset) const;
  bool try_lock_writes();

  std::int64_t number_;
  Descriptor file_;
};

}  // namespace libagent::sqlite
