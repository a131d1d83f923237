#pragma once

#include "support/posix/random.hpp"

#include <libagent/core/memory.hpp>

#include <functional>

namespace libagent::testing::memory_checks {

using Texts = std::vector<std::string>;
using Writes = std::vector<LogWrite>;

inline constexpr Duration long_lease = std::chrono::hours(1);
inline constexpr Duration short_lease(1);
inline constexpr Duration release = Duration::zero();
/// Enough for a short lease to end, and for a coarse clock to move.
inline constexpr Duration a_while(25);
inline constexpr std::size_t no_limit = static_cast<std::size_t>(-1);

/// One check's way to the store, in a tenant of its own. It spells calls so that GCC 12 can compile them inside
/// `co_await`: a list of texts is one text, with a character for each.
class Probe {
 public:
  Probe(BaseMemory& memory, Texts& broken) : store(memory), broken_(broken) {}

  void expect(bool holds, std::string_view contract);

  LogKey session(std::string id) const { return {tenant, LogKind::session, std::move(id)}; }
  LogKey run(std::string id) const { return {tenant, LogKind::run, std::move(id)}; }
  LogKey foreign(LogKey key) const { return {tenant + "2", key.kind, std::move(key.id)}; }

  asio::awaitable<std::optional<LogInfo>> claim(LogKey key, std::string owner, Duration time = long_lease);
  asio::awaitable<bool> commit(Writes writes, std::string owner, Duration time = long_lease);
  /// Makes a log with these entries and status, for the agent named as the tenant is, and releases it.
  asio::awaitable<void> make(LogKey key, std::string entries, RunStatus status = RunStatus::none);
  /// The entries, joined.
  asio::awaitable<std::string> read(LogKey key, std::size_t position = 0, std::size_t limit = no_limit);
  asio::awaitable<bool> exists(LogKey key);
  /// The ids, joined.
  asio::awaitable<std::string> list(LogKey after, std::size_t limit = no_limit);
  asio::awaitable<std::string> claim_runs(std::string owner, std::size_t limit, Duration time = long_lease);

  asio::awaitable<void> put(LogKey scope, std::string key, std::string value, std::string space = "space");
  /// "none" if there is none.
  asio::awaitable<std::string> get(LogKey scope, std::string key, std::string space = "space");
  asio::awaitable<bool> erase(LogKey scope, std::string key);
  /// The keys and values, joined.
  asio::awaitable<std::string> scan(LogKey scope, std::string after, std::size_t limit = no_limit);

  BaseMemory& store;
  const std::string tenant = make_random_id("check_");

 private:
  Texts& broken_;
};

Writes write(const LogKey& key, std::size_t position, std::string_view entries);
Writes write(const LogKey& key, std::size_t position, std::string_view entries, const LogState& state);
Writes both(Writes first, const Writes& second);

/// Runs `count` coroutines at once, on one strand, and throws what the first to fail threw.
asio::awaitable<void> together(std::size_t count, std::function<asio::awaitable<void>(std::size_t)> work);

struct Check {
  std::string_view subject;
  asio::awaitable<void> (*run)(Probe&);
};

std::vector<Check> lease_checks();
std::vector<Check> log_checks();
std::vector<Check> data_checks();

}  // namespace libagent::testing::memory_checks
