#pragma once

#include "support/namespace.hpp"

#include <libagent/core/memory.hpp>

/// The rules of `BaseMemory::commit` that do not depend on the store.
namespace libagent::detail {

/// Throws if two are for one log.
std::vector<const LogWrite*> sort_writes_by_key(const std::vector<LogWrite>& writes);

/// Whether this could be the release of an empty log, whose repetition finds the log gone.
bool may_remove_log(const LogWrite& write, const Lease& lease);

/// Returns `write.delay`, at least 0, if it applies: that is, with a state that is queued or paused.
std::optional<Duration> get_delay(const LogWrite& write);

[[noreturn]] void throw_write_past_end();

}  // namespace libagent::detail
