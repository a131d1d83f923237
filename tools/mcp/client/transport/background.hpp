#pragma once

#include "mcp/client/transport/link.hpp"

namespace libagent::mcp {

/// One thread for the process, started on first use. A connection outlives the run and the `io_context` that made it,
/// and its child's output must be drained all the while, so by default it is served here.
asio::any_io_executor background_executor();

/// When the process exits, closes `link`, which is served on that thread, and waits a bounded time for its end.
void close_at_exit(const std::shared_ptr<Link>& link, const ClientSettings& settings);

}  // namespace libagent::mcp
