#include "support/process.hpp"

#include <algorithm>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace libagent::testing {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& string) { return string.data(); });
  return pointers;
}

void close_pipe(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

}  // namespace

Process::Process(std::vector<std::string> command, ProcessOptions options)
    : deadline_(std::chrono::steady_clock::now() + options.timeout) {
  for (char** variable = environ; *variable != nullptr; ++variable) options.environment.emplace_back(*variable);
  std::array<int, 2> out{};
  std::array<int, 2> err{};
  if (pipe2(out.data(), O_CLOEXEC) != 0 || pipe2(err.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  }
  pipes_ = {out[0], err[0]};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, options.input_file.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err[1], STDERR_FILENO);
  const int error = posix_spawn(&id_, command.at(0).c_str(), &actions, nullptr, null_terminated(command).data(),
                                null_terminated(options.environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close_pipe(out[1]);
  close_pipe(err[1]);
  if (error == 0) return;
  std::ranges::for_each(pipes_, close_pipe);
  throw std::system_error(error, std::generic_category(), "cannot start " + command[0]);
}

Process::~Process() {
  std::ranges::for_each(pipes_, close_pipe);
  send_signal(SIGKILL);
  if (id_ > 0) waitpid(id_, nullptr, 0);
}

void Process::send_signal(int number) const {
  if (id_ > 0) kill(id_, number);
}

void Process::close_output() { close_pipe(pipes_[0]); }

// False once both pipes have ended.
bool Process::read_some() {
  if (pipes_[0] < 0 && pipes_[1] < 0) return false;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - std::chrono::steady_clock::now());
  std::array<pollfd, 2> polled{{{pipes_[0], POLLIN, 0}, {pipes_[1], POLLIN, 0}}};
  if (left.count() <= 0 || poll(polled.data(), polled.size(), static_cast<int>(left.count())) == 0) {
    throw std::runtime_error("the process took too long. Its output:\n" + result_.out + result_.err);
  }
  for (std::size_t i = 0; i < polled.size(); ++i) {
    if (polled[i].revents == 0) continue;
    std::array<char, 16384> buffer{};
    const ssize_t size = read(pipes_[i], buffer.data(), buffer.size());
    if (size > 0) {
      (i == 0 ? result_.out : result_.err).append(buffer.data(), static_cast<std::size_t>(size));
    } else {
      close_pipe(pipes_[i]);
    }
  }
  return true;
}

bool Process::wait_for_output(std::string_view text) {
  while (result_.out.find(text) == std::string::npos) {
    if (!read_some()) return false;
  }
  return true;
}

ProcessResult Process::finish() {
  while (read_some()) {
  }
  if (int status = 0; id_ > 0 && waitpid(std::exchange(id_, 0), &status, 0) > 0) {
    result_.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return result_;
}

}  // namespace libagent::testing
