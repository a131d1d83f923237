#pragma once

#include "support/fixtures.hpp"

namespace libagent::testing {

/// The agent "fleet". Its query starts with "query", and any other user message is steering. It calls `charge`, which
/// appends an `Effect` to the file; then, if the query contains "confirm", the external tool of that name; and then it
/// answers. Each reply streams a text that no other attempt repeats.
///
/// With `suspends_process`, it prints "suspending" and raises `SIGSTOP` once, in the middle of a reply to a query that
/// does not contain "cancel".
Agent make_fleet_agent(Memory memory, const std::string& effects_file, bool suspends_process);

}  // namespace libagent::testing
