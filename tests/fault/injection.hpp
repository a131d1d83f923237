#pragma once

#include "support/running_server.hpp"

/// Fails, stalls and cancels a piece of work at each of its I/O steps.
namespace libagent::testing {

BOOST_DEFINE_ENUM_CLASS(Fault, fail, stall, cancel)

/// Does the work once and checks its result. It holds the handles that it uses.
using Attempt = std::function<asio::awaitable<void>()>;

/// Makes an attempt that reaches its server at `port`, and gives up on a silent one after `patience`.
using AttemptAt = std::function<Attempt(unsigned short port, Duration patience)>;

/// Runs `attempt` on `io` to its end. False if it threw a typed error or, if `cancellable`, Asio's cancellation; any
/// other exception fails the test, and so does taking too long. `meanwhile` is called once it is started, and may run
/// `io`; its argument turns true at the end.
bool succeeds(asio::io_context& io, const Attempt& attempt, asio::cancellation_slot cancellable = {},
              const std::function<void(const bool& ended)>& meanwhile = nullptr);

/// Expects that, after a fault, repeating the attempt with the same handles soon succeeds.
void expect_recovery(asio::io_context& io, const Attempt& attempt);

/// Puts a `Relay` before `server_port` and strikes at each step in turn. After each, expects recovery, and that no
/// connection, descriptor or child is left once the handles are gone. A cancelled attempt has deadlines too far off to
/// end it, and may go on waiting only if `uncancellable` was set at the strike.
void inject_at_every_step(Fault fault, unsigned short server_port, const AttemptAt& make_attempt,
                          const std::atomic<bool>& uncancellable = false);

}  // namespace libagent::testing
