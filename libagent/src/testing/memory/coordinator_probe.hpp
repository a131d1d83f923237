#pragma once

#include "testing/memory/probe.hpp"

#include <libagent/core/coordinator.hpp>

namespace libagent::testing::memory_checks {

/// Describes a run for `CoordinatorProbe::store_run`. It is trivially destructible, so GCC 12 compiles it in
/// `co_await`.
struct RunSpec {
  RunStatus status = RunStatus::queued;
  std::string_view session_id{};
  bool has_session = false;
  std::optional<Duration> delay{};
};

/// Calls the coordinator of a probe's store, which must have one, in the probe's spelling.
class CoordinatorProbe {
 public:
  explicit CoordinatorProbe(Probe& probe) : coordinator(*probe.store.get_coordinator()), probe_(probe) {}

  /// Creates the run, or replaces its state, and releases it. Its agent is named as the probe's tenant is.
  asio::awaitable<void> store_run(LogKey key, RunSpec spec = {});
  RunClaimFilter make_filter() const { return {probe_.tenant}; }
  /// Returns the run's id and its `claim_count`, joined, or "".
  asio::awaitable<std::string> claim_next(RunClaimFilter filter, std::string owner, Duration time = long_lease);
  /// Claims runs until none is eligible, and returns their ids, joined.
  asio::awaitable<std::string> claim_all(RunClaimFilter filter);
  /// Returns the run's id, or "".
  asio::awaitable<std::string> find_next(LogKey session);
  /// Returns the ids of the logs in the probe's tenants, joined.
  asio::awaitable<std::string> list_by_status(LogKey after, RunStatus status, std::size_t limit = 16);
  asio::awaitable<bool> append_message(LogKey run, std::string message_id, std::string message);
  /// Returns the messages, joined.
  asio::awaitable<std::string> read_inbox(LogKey run, std::size_t position = 0, std::size_t limit = no_limit);
  asio::awaitable<bool> truncate_log(LogKey key, std::size_t length, std::string meta, std::string owner);

  BaseCoordinator& coordinator;

 private:
  Probe& probe_;
};

std::vector<Check> get_queue_checks();
std::vector<Check> get_control_checks();
std::vector<Check> get_signal_checks();

}  // namespace libagent::testing::memory_checks
