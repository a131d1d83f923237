#include "agent/control/signals.hpp"
#include "agent/durable/expiry.hpp"
#include "agent/durable/stored_logs.hpp"

#include <libagent/agent/tenants.hpp>

namespace libagent {

asio::awaitable<void> remove_tenant(Memory memory, std::string tenant) {
  constexpr std::size_t page_size = 1024;
  constexpr int signal_count = 4;
  check_store(memory, tenant);
  BaseCoordinator& coordinator = require_coordinator(*memory, "remove_tenant");
  std::vector<LogInfo> running;
  for (LogKey after{tenant, LogKind::run, ""};; after = running.back().key) {
    const auto page = co_await list_logs_by_status(memory, after, RunStatus::running, page_size);
    running.insert(running.end(), page.begin(), page.end());
    if (page.size() < page_size) break;
  }
  co_await coordinator.remove_tenant(tenant);
  if (running.empty()) co_return;
  // The running attempts can write nothing now. The signals stop them, and the second removal erases those signals.
  for (int count = 0; count < signal_count; ++count) {
    for (const LogInfo& run : running)
      publish_signal(coordinator, make_run_topic(run.key), RunSignal::cancel, std::to_string(run.length));
    co_await sleep_for(cancel_grace_period / signal_count);
  }
  co_await coordinator.remove_tenant(tenant);
}

asio::awaitable<std::size_t> expire_all_tenants(Memory memory, LogKind kind, Duration age) {
  check_store(memory, "");
  BaseCoordinator& coordinator = require_coordinator(*memory, "expire_all_tenants");
  const std::optional<std::string> every_tenant;
  std::size_t removed_count = co_await memory->expire(kind, age, every_tenant);
  constexpr std::size_t page_size = 1024;
  for (LogKey after{"", kind, ""};;) {
    const auto logs = co_await coordinator.list_by_status(after, RunStatus::paused, page_size);
    removed_count += co_await expire_paused_logs(memory, logs, age);
    if (logs.size() < page_size) co_return removed_count;
    after = logs.back().key;
  }
}

}  // namespace libagent
