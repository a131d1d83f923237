#pragma once

#include "mcp/client/settings.hpp"
#include "support/posix/descriptor.hpp"

#include <sys/types.h>

namespace libagent::mcp {

/// A server's process, which leads a process group of its own.
///
/// This uses posix_spawn, because Boost.Process 1.81 forks the whole host, leaves a zombie when exec fails, and reaps
/// the leader as it waits, after which the group's number could be another's by the time that it is signalled.
class Child {
 public:
  /// Throws `Error` with `invalid_config` if the program cannot be started.
  explicit Child(const ClientSettings& settings);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { kill_and_reap(); }

  /// How it ended, such as "exited with status 1"; nothing while it runs. It is not reaped.
  std::optional<std::string> ending() const;
  void signal_group(int signal) const;
  /// Kills what is left of the group. Does not block once there is an `ending`.
  void kill_and_reap();

  // Our ends of its standard streams.
  Descriptor input;
  Descriptor output;
  Descriptor errors;

 private:
  pid_t pid_ = 0;
};

}  // namespace libagent::mcp
