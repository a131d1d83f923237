#pragma once

#include <array>
#include <chrono>
#include <string>
#include <string_view>
#include <sys/types.h>
#include <vector>

namespace libagent::testing {

struct ProcessResult {
  int status = 0;  ///< The exit status, or 128 plus the number of the signal that ended it.
  std::string out{};
  std::string err{};
};

struct ProcessOptions {
  std::vector<std::string> environment{};  ///< `NAME=value`, ahead of the test's own variables.
  std::string input_file = "/dev/null";
  std::chrono::seconds timeout{60};  ///< For all waits together. A wait past it throws.
};

/// A child process whose output is captured. The destructor kills it, by its id, if it still runs.
class Process {
 public:
  /// `command[0]` is the program's path. No shell is involved. Throws if it cannot start.
  explicit Process(std::vector<std::string> command, ProcessOptions options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  /// Blocks until standard output holds `text`. False if it ends first.
  bool wait_for_output(std::string_view text);
  void send_signal(int number) const;
  /// Closes our end of its standard output, as `head` would.
  void close_output();
  /// Reads to the end of its output, and waits for it to exit.
  ProcessResult finish();

 private:
  bool read_some();

  pid_t id_ = 0;
  std::array<int, 2> pipes_{-1, -1};  // Standard output and standard error; -1 once closed.
  std::chrono::steady_clock::time_point deadline_;
  ProcessResult result_;
};

inline ProcessResult run_process(std::vector<std::string> command, ProcessOptions options = {}) {
  return Process(std::move(command), std::move(options)).finish();
}

/// With 256 MiB of data and 40 s of CPU at most. A sanitizer needs more address space than that.
inline ProcessResult run_capped(std::vector<std::string> command) {
  command.insert(command.begin(), {"/bin/sh", "-c", R"(ulimit -d 262144; ulimit -t 40; exec "$@")", "-"});
  return run_process(std::move(command));
}

}  // namespace libagent::testing
