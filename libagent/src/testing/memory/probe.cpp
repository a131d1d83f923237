#include "testing/memory/probe.hpp"

#include "support/async/cancellable_task.hpp"
#include "testing/memory/coordinator_probe.hpp"

#include <libagent/core/error.hpp>
#include <libagent/testing/check_memory.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <algorithm>

namespace libagent::testing {
namespace memory_checks {
namespace {

std::string joined_ids(const std::vector<LogInfo>& logs) {
  std::string ids;
  for (const auto& log : logs) ids += log.key.id;
  return ids;
}

std::vector<Check> get_checks(BaseMemory& memory) {
  std::vector<std::vector<Check>> groups = {lease_checks(), log_checks(), data_checks()};
  if (memory.get_coordinator() != nullptr) {
    groups.insert(groups.end(), {get_queue_checks(), get_control_checks(), get_signal_checks()});
  }
  std::vector<Check> checks;
  for (const auto& group : groups) checks.insert(checks.end(), group.begin(), group.end());
  return checks;
}

asio::awaitable<void> run_checks(BaseMemory& memory, Texts& broken) {
  const auto cancellation = co_await asio::this_coro::cancellation_state;
  const std::vector<Check> checks = get_checks(memory);
  for (const Check& check : checks) {
    Probe probe(memory, broken);
    try {
      co_await check.run(probe);
    } catch (const std::exception& error) {
      if (cancellation.cancelled() != asio::cancellation_type::none) throw;
      probe.expect(false, "The check of " + std::string(check.subject) + " ended in an error: " + error.what() + ".");
    }
  }
}

}  // namespace

void Probe::expect(bool holds, std::string_view contract) {
  if (!holds && std::ranges::find(broken_, contract) == broken_.end()) broken_.emplace_back(contract);
}

asio::awaitable<std::optional<LogInfo>> Probe::claim(LogKey key, std::string owner, Duration time) {
  const Lease lease{std::move(owner), time};
  co_return co_await store.claim(key, lease);
}

asio::awaitable<bool> Probe::commit(Writes writes, std::string owner, Duration time) {
  const Lease lease{std::move(owner), time};
  co_return co_await store.commit(writes, lease);
}

asio::awaitable<void> Probe::make(LogKey key, std::string entries, RunStatus status) {
  const LogState state{status, tenant, ""};
  co_await claim(key, "maker");
  const bool made = co_await commit(write(key, 0, entries, state), "maker", release);
  expect(made, "The owner of a new log can write and release it in one commit.");
}

asio::awaitable<std::string> Probe::read(LogKey key, std::size_t position, std::size_t limit) {
  const Texts entries = co_await store.read(key, position, limit);
  std::string joined;
  for (const auto& entry : entries) joined += entry;
  co_return joined;
}

asio::awaitable<bool> Probe::exists(LogKey key) {
  const auto found = co_await store.find(key);
  co_return found.has_value();
}

asio::awaitable<std::string> Probe::list(LogKey after, std::size_t limit) {
  const auto logs = co_await store.list(after, limit);
  co_return joined_ids(logs);
}

asio::awaitable<std::string> Probe::claim_runs(std::string owner, std::size_t limit, Duration time) {
  const Lease lease{std::move(owner), time};
  const auto logs = co_await store.claim_runs(tenant, lease, limit);
  co_return joined_ids(logs);
}

asio::awaitable<void> Probe::put(LogKey scope, std::string key, std::string value, std::string space) {
  const DocumentKey place{std::move(scope), std::move(space), std::move(key)};
  co_await store.put(place, value);
}

asio::awaitable<std::string> Probe::get(LogKey scope, std::string key, std::string space) {
  const DocumentKey place{std::move(scope), std::move(space), std::move(key)};
  const auto value = co_await store.get(place);
  co_return value.value_or("none");
}

asio::awaitable<bool> Probe::erase(LogKey scope, std::string key) {
  const DocumentKey place{std::move(scope), "space", std::move(key)};
  co_return co_await store.erase(place);
}

asio::awaitable<std::string> Probe::scan(LogKey scope, std::string after, std::size_t limit) {
  const DocumentKey place{std::move(scope), "space", std::move(after)};
  const auto documents = co_await store.scan(place, limit);
  std::string joined;
  for (const auto& document : documents) joined += document.key + document.value;
  co_return joined;
}

Writes write(const LogKey& key, std::size_t position, std::string_view entries) {
  LogWrite one{key, position};
  for (const char entry : entries) one.entries.emplace_back(1, entry);
  return {std::move(one)};
}

Writes write(const LogKey& key, std::size_t position, std::string_view entries, const LogState& state) {
  Writes writes = write(key, position, entries);
  writes.front().state = state;
  return writes;
}

Writes both(Writes first, const Writes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

asio::awaitable<void> together(std::size_t count, std::function<asio::awaitable<void>(std::size_t)> work) {
  const auto executor = co_await asio::this_coro::executor;
  std::vector<decltype(asio::co_spawn(executor, work(0), asio::deferred))> children;
  children.reserve(count);
  for (std::size_t i = 0; i < count; ++i) children.push_back(asio::co_spawn(executor, work(i), asio::deferred));
  auto group = asio::experimental::make_parallel_group(std::move(children));
  const auto [order, errors] = co_await group.async_wait(asio::experimental::wait_for_all(), asio::use_awaitable);
  for (const std::size_t child : order) {
    if (errors[child]) std::rethrow_exception(errors[child]);
  }
}

}  // namespace memory_checks

boost::asio::awaitable<std::vector<std::string>> check_memory(Memory memory) {
  if (!memory) throw Error(ErrorCode::invalid_config, "check_memory needs a store");
  const auto executor = co_await boost::asio::this_coro::executor;
  const auto on_one_strand = std::make_shared<CancellableTask>(executor);
  std::vector<std::string> broken;
  co_await on_one_strand->run(memory_checks::run_checks(*memory, broken));
  co_return broken;
}

}  // namespace libagent::testing
