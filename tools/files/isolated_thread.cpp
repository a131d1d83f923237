#include "files/isolated_thread.hpp"

#include <cerrno>
#include <climits>
#include <csignal>
#include <exception>
#include <linux/close_range.h>
#include <sys/syscall.h>
#include <system_error>
#include <thread>
#include <unistd.h>

namespace libagent::files {
namespace {

// Blocks all signals on the calling thread for its lifetime.
class SignalBlocker {
 public:
  SignalBlocker() {
    sigset_t all_signals;
    ::sigfillset(&all_signals);
    ::pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask_);
  }
  SignalBlocker(const SignalBlocker&) = delete;
  SignalBlocker& operator=(const SignalBlocker&) = delete;
  ~SignalBlocker() { ::pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }

 private:
  sigset_t previous_mask_{};
};

// Docker's default seccomp profile allows close_range(2), but not unshare(2).
void unshare_and_close_range(unsigned first, unsigned last) {
  if (::syscall(SYS_close_range, first, last, CLOSE_RANGE_UNSHARE) == 0) return;
  throw std::system_error(errno, std::generic_category(),
                          "the file tools need close_range(2), from Linux 5.9, to preserve the process's file locks");
}

// A copy of another descriptor would keep the host's socket, pipe or flock(2) lock open after the host closed it.
void isolate_descriptor_table(unsigned inherited_descriptor) {
  unshare_and_close_range(inherited_descriptor + 1, UINT_MAX);
  if (inherited_descriptor > 0) unshare_and_close_range(0, inherited_descriptor - 1);
}

// The thread inherits the signal mask. A signal handler must not run on it, because handlers, such as Asio's, write to
// the host's descriptors.
std::thread start_thread_without_signals(const std::function<void()>& body) {
  const SignalBlocker blocker;
  return std::thread(body);
}

}  // namespace

void run_on_isolated_thread(int inherited_descriptor, const std::function<void()>& work) {
  std::exception_ptr error;
  start_thread_without_signals([&] {
    try {
      isolate_descriptor_table(static_cast<unsigned>(inherited_descriptor));
      work();
    } catch (...) {
      error = std::current_exception();
    }
  }).join();
  if (error) std::rethrow_exception(error);
}

}  // namespace libagent::files
