#pragma once

#include <ios>
#include <string>
#include <sys/types.h>
#include <vector>

namespace libagent::testing {

/// A temporary directory for a server that does not run as root. When this is destroyed, or the process ends in any
/// way, a watchdog process stops the server and removes the directory. Every call blocks, and throws if it fails.
class ServerDirectory {
 public:
  /// `stop_command` is a shell command, which runs in the directory.
  explicit ServerDirectory(const std::string& stop_command);
  ServerDirectory(const ServerDirectory&) = delete;
  ServerDirectory& operator=(const ServerDirectory&) = delete;
  ~ServerDirectory();

  void write_file(const std::string& name, const std::string& text, std::ios::openmode mode = std::ios::trunc) const;
  /// Runs `command` in the directory, under the server's account. Its output goes to the file `log`.
  void run_command(const std::vector<std::string>& command) const;

 private:
  pid_t spawn_process(std::vector<std::string> command, int input) const;
  void change_owner(const std::string& path) const;

  std::string path_;
  uid_t user_;
  gid_t group_;
  pid_t watchdog_ = 0;
  int watchdog_pipe_ = -1;
};

}  // namespace libagent::testing
