#pragma once

#include <functional>

namespace libagent::files {

/// Runs `work` on a new thread that has a private file descriptor table, waits for it, and rethrows its exception.
///
/// Closing any descriptor of a file releases all POSIX locks that the descriptor table holds on that file. The private
/// table holds no locks, so `work` can open and close files that the host has locked.
///
/// The table starts with only `inherited_descriptor`, under the same number. `work` must not use any other descriptor
/// of the process (for example by posting to an Asio executor), and must do its I/O through `IsolatedDescriptor`.
/// Throws `std::system_error`, without running `work`, if the thread or its table cannot be created.
void run_on_isolated_thread(int inherited_descriptor, const std::function<void()>& work);

}  // namespace libagent::files
