#include "testing/memory/coordinator_probe.hpp"

namespace libagent::testing::memory_checks {

asio::awaitable<void> CoordinatorProbe::store_run(LogKey key, RunSpec spec) {
  const LogState state{spec.status, probe_.tenant, "", std::string(spec.session_id), spec.has_session};
  Writes writes = write(key, 0, "a", state);
  writes.front().delay = spec.delay;
  co_await probe_.claim(key, "maker");
  const bool is_stored = co_await probe_.commit(writes, "maker", release);
  probe_.expect(is_stored, "The owner of a run can write its state and release it in one commit.");
}

asio::awaitable<std::string> CoordinatorProbe::claim_next(RunClaimFilter filter, std::string owner, Duration time) {
  const Lease lease{std::move(owner), time};
  const auto run = co_await coordinator.claim_next_run(filter, lease);
  if (!run) co_return "";
  co_return run->key.id + std::to_string(run->claim_count);
}

asio::awaitable<std::string> CoordinatorProbe::claim_all(RunClaimFilter filter) {
  constexpr std::size_t max_claims = 64;  // Ends the check of a store that returns a run repeatedly.
  const Lease lease{"W", long_lease};
  std::string ids;
  for (std::size_t i = 0; i < max_claims; ++i) {
    const auto run = co_await coordinator.claim_next_run(filter, lease);
    if (!run) break;
    ids += run->key.id;
  }
  co_return ids;
}

asio::awaitable<std::string> CoordinatorProbe::find_next(LogKey session) {
  const auto run = co_await coordinator.find_next_run(session);
  if (!run) co_return "";
  co_return run->key.id;
}

asio::awaitable<std::string> CoordinatorProbe::list_by_status(LogKey after, RunStatus status, std::size_t limit) {
  const auto logs = co_await coordinator.list_by_status(after, status, limit);
  std::string ids;
  for (const auto& log : logs) {
    if (log.key.tenant.starts_with(probe_.tenant)) ids += log.key.id;
  }
  co_return ids;
}

asio::awaitable<bool> CoordinatorProbe::append_message(LogKey run, std::string message_id, std::string message) {
  co_return co_await coordinator.append_to_inbox(run, message_id, message);
}

asio::awaitable<std::string> CoordinatorProbe::read_inbox(LogKey run, std::size_t position, std::size_t limit) {
  const Texts messages = co_await coordinator.read_inbox(run, position, limit);
  std::string joined;
  for (const auto& message : messages) joined += message;
  co_return joined;
}

asio::awaitable<bool> CoordinatorProbe::truncate_log(LogKey key, std::size_t length, std::string meta,
                                                     std::string owner) {
  co_return co_await coordinator.truncate_log(key, length, meta, owner);
}

}  // namespace libagent::testing::memory_checks
