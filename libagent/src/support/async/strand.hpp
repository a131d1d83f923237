#pragma once

#include "support/namespace.hpp"

#include <libagent/core/async.hpp>

namespace libagent::detail {

/// Returns `executor` without its strands and work tracking, for sockets, timers and work that must run concurrently.
/// A strand on an executor type that is not Asio's own cannot be unwrapped, and is returned.
boost::asio::any_io_executor get_io_executor(const boost::asio::any_io_executor& executor);

/// Returns `executor` if it is an `asio::strand` of any type, and a new strand on it otherwise.
boost::asio::any_io_executor ensure_strand(const boost::asio::any_io_executor& executor);

}  // namespace libagent::detail
