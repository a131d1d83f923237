#pragma once

#include <fcntl.h>
#include <span>
#include <string>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utility>

namespace libagent::files {

/// Owns a descriptor in the private table of `run_on_isolated_thread`, and must not leave that thread.
///
/// It makes system calls directly. Sanitizers and tracers intercept the C library's wrappers and track descriptors by
/// number for the whole process, so they would confuse this one with the host's descriptor of the same number.
/// Failures are reported as by the system calls, with -1 and `errno`.
class IsolatedDescriptor {
 public:
  /// Opens `name` in `directory`. The number is -1 on failure.
  IsolatedDescriptor(int directory, const std::string& name, int flags)
      : number_(static_cast<int>(::syscall(SYS_openat, directory, name.c_str(), flags | O_LARGEFILE, 0))) {}
  IsolatedDescriptor(IsolatedDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  IsolatedDescriptor& operator=(IsolatedDescriptor&&) = delete;
  ~IsolatedDescriptor() {
    if (number_ >= 0) ::syscall(SYS_close, number_);
  }

  int get() const { return number_; }

  long get_status(struct statx& status) const {
    return ::syscall(SYS_statx, number_, "", AT_EMPTY_PATH, STATX_TYPE | STATX_SIZE, &status);
  }
  long read_bytes(std::span<char> buffer) const { return ::syscall(SYS_read, number_, buffer.data(), buffer.size()); }
  long read_link(std::span<char> buffer) const {
    return ::syscall(SYS_readlinkat, number_, "", buffer.data(), buffer.size());
  }
  /// Fills `buffer` with `dirent64` records.
  long read_directory(std::span<char> buffer) const {
    return ::syscall(SYS_getdents64, number_, buffer.data(), buffer.size());
  }

 private:
  int number_;
};

}  // namespace libagent::files
