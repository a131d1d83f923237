#pragma once

#include "support/namespace.hpp"

#include <libagent/core/async.hpp>

namespace libagent::detail {

/// A burst of run starts or TLS handshakes would fill an event loop's queue and delay the host's timers and sockets. So
/// each execution context admits, in FIFO order, about a millisecond of such work per loop iteration, or an eighth of a
/// long iteration.
using EstimatedCpuTime = std::chrono::microseconds;

/// Waits until work that holds the thread for `cost` is admitted. Cancellable.
boost::asio::awaitable<void> wait_for_start_permit(EstimatedCpuTime cost);

}  // namespace libagent::detail
