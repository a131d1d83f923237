#include "support/server_directory.hpp"

#include <array>
#include <fcntl.h>
#include <fstream>
#include <grp.h>
#include <pwd.h>
#include <sstream>
#include <sys/wait.h>
#include <tuple>
#include <unistd.h>

namespace libagent::testing {
namespace {

std::pair<uid_t, gid_t> find_server_account() {
  if (geteuid() != 0) return {geteuid(), getegid()};
  for (const char* name : {"postgres", "nobody"}) {
    passwd account{};
    passwd* found = nullptr;
    std::array<char, 4096> texts{};
    getpwnam_r(name, &account, texts.data(), texts.size(), &found);
    if (found != nullptr) return {account.pw_uid, account.pw_gid};
  }
  throw std::runtime_error("there is no unprivileged account for a server to run as");
}

int wait_for_exit_status(pid_t child) {
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

}  // namespace

ServerDirectory::ServerDirectory(const std::string& stop_command)
    : path_("/tmp/libagent-postgres-XXXXXX") {  // Not TMPDIR, which the server's account may be unable to enter.
  std::tie(user_, group_) = find_server_account();
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create a directory for a server");
  write_file("log", "");
  change_owner(path_);
  // The watchdog waits for the end of a pipe that only this process holds.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot create a pipe");
  watchdog_ = spawn_process({"/bin/sh", "-c", "read -r _; " + stop_command + R"(; rm -rf "$0")", path_}, ends[0]);
  close(ends[0]);
  watchdog_pipe_ = ends[1];
}

ServerDirectory::~ServerDirectory() {
  // A line as well as the end, since a forked child of the test may still hold the pipe.
  std::ignore = write(watchdog_pipe_, "\n", 1);
  close(watchdog_pipe_);
  wait_for_exit_status(watchdog_);
}

void ServerDirectory::change_owner(const std::string& path) const {
  if (chown(path.c_str(), user_, group_) != 0) throw std::runtime_error("cannot change the owner of " + path);
}

void ServerDirectory::write_file(const std::string& name, const std::string& text, std::ios::openmode mode) const {
  std::ofstream(path_ + "/" + name, mode) << text;
  change_owner(path_ + "/" + name);
}

pid_t ServerDirectory::spawn_process(std::vector<std::string> command, int input) const {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (auto& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  std::string path = "PATH=/usr/bin:/bin";
  const std::array<char*, 2> environment = {path.data(), nullptr};
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot start " + command.front());
  if (child > 0) return child;
  setsid();  // Out of reach of a signal to the test's group, so that the watchdog outlives it.
  if (geteuid() == 0 && (setgroups(0, nullptr) != 0 || setgid(group_) != 0 || setuid(user_) != 0)) _exit(126);
  if (chdir(path_.c_str()) != 0) _exit(126);
  const int log = open("log", O_WRONLY | O_APPEND);
  dup2(input, STDIN_FILENO);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  execve(words.front(), words.data(), environment.data());
  _exit(127);
}

void ServerDirectory::run_command(const std::vector<std::string>& command) const {
  if (wait_for_exit_status(spawn_process(command, STDIN_FILENO)) == 0) return;
  std::ostringstream log;
  log << std::ifstream(path_ + "/log").rdbuf();
  throw std::runtime_error(command.front() + " failed:\n" + log.str());
}

}  // namespace libagent::testing
