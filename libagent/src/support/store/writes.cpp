#include "support/store/writes.hpp"

#include <libagent/core/error.hpp>

#include <algorithm>

namespace libagent::detail {

std::vector<const LogWrite*> sort_writes_by_key(const std::vector<LogWrite>& writes) {
  std::vector<const LogWrite*> ordered;
  ordered.reserve(writes.size());
  for (const auto& write : writes) ordered.push_back(&write);
  std::ranges::sort(ordered, {}, &LogWrite::key);
  if (std::ranges::adjacent_find(ordered, {}, &LogWrite::key) != ordered.end()) {
    throw Error(ErrorCode::store, "a commit has two writes for one log");
  }
  return ordered;
}

bool may_remove_log(const LogWrite& write, const Lease& lease) {
  return lease.time <= Duration::zero() && write.position == 0 && write.entries.empty();
}

std::optional<Duration> get_delay(const LogWrite& write) {
  if (!write.delay || !write.state) return std::nullopt;
  if (write.state->status != RunStatus::queued && write.state->status != RunStatus::paused) return std::nullopt;
  return std::max(*write.delay, Duration::zero());
}

void throw_write_past_end() { throw Error(ErrorCode::store, "a write starts past the end of its log"); }

}  // namespace libagent::detail
