#include "mcp/client/transport/child.hpp"

#include <libagent/core/environment.hpp>

#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

namespace libagent::mcp {
namespace {

namespace fs = std::filesystem;

void check_call(int error) {
  if (error != 0) throw std::system_error(error, std::generic_category());
}

// Above the standard streams, so that putting one end in place cannot overwrite another in a host that closed its own.
void make_pipe(Descriptor& read_end, Descriptor& write_end) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) check_call(errno);
  read_end.reset(ends[0]);
  write_end.reset(ends[1]);
  for (Descriptor* end : {&read_end, &write_end}) {
    if (end->get() <= STDERR_FILENO) end->reset(fcntl(end->get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  }
}

std::map<std::string, std::string> child_environment(std::map<std::string, std::string> variables) {
  for (const char* name : {"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"}) {
    if (std::string value = first_variable({name}); !value.empty()) variables.emplace(name, std::move(value));
  }
  variables.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  return variables;
}

// posix_spawnp would search the host's PATH, not the one that the child is given.
std::string find_program(const std::string& command, const std::string& path) {
  if (command.find('/') != std::string::npos) return command;
  std::istringstream folders(path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path program = fs::path(folder) / command;
    if (!folder.empty() && access(program.c_str(), X_OK) == 0 && fs::is_regular_file(program)) {
      return fs::absolute(program);
    }
  }
  throw std::runtime_error("there is no such program on the PATH");
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

struct SpawnPlan {
  SpawnPlan() {
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;

  ~SpawnPlan() {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  }

  void close_the_rest() {
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
    check_call(posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1));
#else
    for (const auto& entry : fs::directory_iterator("/dev/fd")) {
      const int number = std::stoi(entry.path().filename());
      if (number > STDERR_FILENO) check_call(posix_spawn_file_actions_addclose(&actions, number));
    }
#endif
  }

  void start_in(const std::string& folder) {
    if (!fs::is_directory(folder)) throw std::runtime_error("its cwd, " + folder + ", is not a folder");
#if !defined(__GLIBC__) || __GLIBC_MINOR__ >= 29
    check_call(posix_spawn_file_actions_addchdir_np(&actions, folder.c_str()));
#else
    throw std::runtime_error("a cwd needs glibc 2.29");
#endif
  }

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
};

pid_t spawn(const MCPEndpoint& server, const std::array<Descriptor, 3>& streams) {
  SpawnPlan plan;
  int number = 0;
  for (const auto& stream : streams)
    check_call(posix_spawn_file_actions_adddup2(&plan.actions, stream.get(), number++));
  plan.close_the_rest();
  if (!server.cwd.empty()) plan.start_in(server.cwd);

  const auto environment = child_environment(server.env);
  std::vector<std::string> variables;
  variables.reserve(environment.size());
  for (const auto& [name, value] : environment) variables.emplace_back(name).append("=").append(value);
  std::vector<std::string> words = server.args;
  words.insert(words.begin(), server.command);

  pid_t pid = 0;
  check_call(posix_spawn(&pid, find_program(server.command, environment.at("PATH")).c_str(), &plan.actions,
                         &plan.attributes, pointers_to(words).data(), pointers_to(variables).data()));
  return pid;
}

}  // namespace

Child::Child(const ClientSettings& settings) {
  try {
    std::array<Descriptor, 3> streams;
    make_pipe(streams[0], input);
    make_pipe(output, streams[1]);
    make_pipe(errors, streams[2]);
    pid_ = spawn(settings.server, streams);
  } catch (const std::runtime_error& error) {
    throw settings.failure(ErrorCode::invalid_config,
                           "cannot start '" + settings.server.command + "': " + error.what());
  }
}

std::optional<std::string> Child::ending() const {
  siginfo_t info{};
  // It fails in a host that ignores SIGCHLD or reaps every child itself.
  if (pid_ == 0 || waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0) return "exited";
  if (info.si_pid == 0) return std::nullopt;
  return (info.si_code == CLD_EXITED ? "exited with status " : "was killed by signal ") +
         std::to_string(info.si_status);
}

void Child::signal_group(int signal) const {
  if (pid_ == 0) return;
  kill(-pid_, signal);
  if (!ending() && getpgid(pid_) != pid_) kill(pid_, signal);
}

void Child::kill_and_reap() {
  signal_group(SIGKILL);
  while (pid_ != 0 && waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
}

}  // namespace libagent::mcp
