#include "testing/memory/coordinator_probe.hpp"

#include <algorithm>

namespace libagent::testing::memory_checks {
namespace {

asio::awaitable<void> check_eligibility(Probe& p) {
  CoordinatorProbe c(p);
  RunClaimFilter filter = c.make_filter();
  for (int status = static_cast<int>(RunStatus::failed); status >= 0; --status) {
    co_await c.store_run(p.run(std::to_string(status)), {.status = static_cast<RunStatus>(status)});
  }
  co_await c.store_run(p.run("leased"));
  co_await p.claim(p.run("leased"), "A");
  filter.agent += "2";
  p.expect((co_await c.claim_all(filter)).empty(), "claim_next_run leaves the runs of other agents.");
  filter = c.make_filter();
  p.expect(co_await c.claim_all(filter) == "21",
           "claim_next_run takes the queued and running runs that have no running lease, oldest first.");
  p.expect(co_await p.commit(write(p.run("1"), 1, "b"), "W"), "claim_next_run makes the caller the owner.");
}

asio::awaitable<void> check_claim_counts(Probe& p) {
  CoordinatorProbe c(p);
  RunClaimFilter filter = c.make_filter();
  const LogKey key = p.run("r");
  co_await c.store_run(key);
  p.expect(co_await c.claim_next(filter, "A") == "r1", "The first claim_count of a run is 1.");
  co_await p.commit(write(key, 1, "b"), "A", short_lease);
  co_await sleep_for(a_while);
  filter.max_claim_count = 2;
  p.expect(co_await c.claim_next(filter, "B", short_lease) == "r2", "A takeover by claim_next_run raises claim_count.");
  p.expect(!co_await p.commit(write(key, 2, "x"), "A"), "claim_next_run fences off the run's last owner.");
  co_await sleep_for(a_while);
  p.expect((co_await c.claim_next(filter, "C")).empty(), "claim_next_run keeps to max_claim_count.");
  co_await p.commit(write(key, 2, ""), "B", release);
  p.expect(co_await c.claim_next(filter, "C") == "r1", "A release resets claim_count.");
}

asio::awaitable<void> check_tenant_order(Probe& p) {
  struct Case {
    const char* previous;
    const char* excluded;
    std::string_view expected_ids;
  };
  CoordinatorProbe c(p);
  std::size_t round = 0;
  const std::vector<Case> cases = {{"", nullptr, "abcd"},   {"b", nullptr, "cdab"}, {"d", nullptr, "abcd"},
                                   {"bb", nullptr, "cdab"}, {"b", "c", "dab"},      {"b", "a", "cdb"},
                                   {"b", "b", "cda"}};
  for (const Case& test : cases) {
    const std::string prefix = p.tenant + "/" + std::to_string(round++);
    for (const char id : std::string_view("dbac")) {
      const LogKey key{prefix + id, LogKind::run, std::string(1, id)};
      co_await c.store_run(key);
    }
    RunClaimFilter filter = c.make_filter();
    filter.previous_tenant = prefix + test.previous;
    if (test.excluded != nullptr) filter.excluded_tenant = prefix + test.excluded;
    p.expect(co_await c.claim_all(filter) == test.expected_ids,
             "claim_next_run starts after previous_tenant, wraps around, and skips excluded_tenant.");
    co_await c.claim_all(c.make_filter());
  }
  const LogKey of_default_tenant{"", LogKind::run, p.tenant};
  co_await c.store_run(of_default_tenant);
  co_await c.store_run(p.run("x"));
  p.expect(co_await c.claim_all(c.make_filter()) == "x" + p.tenant,
           "If previous_tenant is empty, claim_next_run tries the empty tenant last.");
}

asio::awaitable<void> check_session_order(Probe& p) {
  CoordinatorProbe c(p);
  const RunClaimFilter filter = c.make_filter();
  const LogKey session = p.session("s");
  const LogState finished{RunStatus::finished, p.tenant, ""};
  p.expect((co_await c.find_next(session)).empty(), "find_next_run returns std::nullopt for a session without runs.");
  for (const char id : std::string_view("cba")) co_await c.store_run(p.run(std::string(1, id)), {.session_id = "s"});
  co_await c.store_run(p.foreign(p.run("f")), {.session_id = "s"});
  p.expect(co_await c.find_next(session) == "c", "find_next_run returns the session's oldest run.");
  co_await c.store_run(p.run("b"), {.status = RunStatus::paused, .session_id = "s", .has_session = true});
  const auto next = co_await c.coordinator.find_next_run(session);
  p.expect(next && next->key.id == "b", "find_next_run prefers the run that has_session.");
  p.expect(next && next->state.session_id == "s" && next->state.has_session,
           "A store with a coordinator keeps session_id and has_session.");
  p.expect(co_await c.claim_all(filter) == "f", "A paused run that has a session holds up that session's runs alone.");

  co_await c.store_run(p.run("b"), {.status = RunStatus::finished});
  co_await p.claim(session, "A");
  p.expect((co_await c.claim_all(filter)).empty(), "claim_next_run leaves a run whose session has a running lease.");
  co_await p.commit(write(session, 0, "a"), "A", release);
  p.expect(co_await c.claim_all(filter) == "c", "claim_next_run takes only the next run of a session.");
  co_await p.commit(write(p.run("c"), 1, "", finished), "W", release);
  p.expect(co_await c.claim_all(filter) == "a", "A state without a session_id lets the session's next run be claimed.");
}

asio::awaitable<void> check_delays(Probe& p) {
  CoordinatorProbe c(p);
  const RunClaimFilter filter = c.make_filter();
  co_await c.store_run(p.run("q"), {.delay = long_lease});
  co_await c.store_run(p.run("p"), {.status = RunStatus::paused, .delay = Duration::max()});
  co_await c.store_run(p.run("1"), {.session_id = "s", .delay = long_lease});
  co_await c.store_run(p.run("2"), {.session_id = "s"});
  co_await p.claim(p.run("q"), "A");
  co_await p.commit(write(p.run("q"), 1, "b"), "A", release);
  p.expect((co_await c.claim_all(filter)).empty(), "claim_next_run leaves a delayed run, and those behind it.");
  p.expect(co_await p.claim_runs("W", no_limit) == "2", "claim_runs honours delays, and ignores sessions.");
  p.expect(co_await c.list_by_status(p.run(""), RunStatus::paused) == "p", "A delayed run keeps its status.");
  co_await c.store_run(p.run("q"));
  p.expect(co_await c.claim_all(filter) == "q", "A write that has a state replaces the delay.");

  co_await c.store_run(p.run("p"), {.status = RunStatus::paused, .delay = short_lease});
  co_await c.store_run(p.run("x"), {.status = RunStatus::failed, .delay = short_lease});
  co_await sleep_for(a_while);
  RunClaimFilter of_another_agent = filter;
  of_another_agent.agent += "2";
  co_await c.claim_all(of_another_agent);
  p.expect(co_await c.list_by_status(p.run(""), RunStatus::paused) == "p",
           "After its delay, a run stays paused until there is a claim for its agent.");
  p.expect(co_await c.claim_all(filter) == "p", "After its delay, a run that was queued or paused can be claimed.");
  const auto claimed = co_await p.store.find(p.run("p"));
  p.expect(claimed && claimed->state.status == RunStatus::queued, "A claim after its delay makes a paused run queued.");
  co_await c.store_run(p.run("r"), {.delay = short_lease});
  co_await sleep_for(a_while);
  p.expect(co_await p.claim_runs("W", no_limit) == "r", "claim_runs takes a run whose delay has passed.");
}

asio::awaitable<void> check_status_queries(Probe& p) {
  CoordinatorProbe c(p);
  const std::optional<std::string> own_tenant = p.tenant;
  const std::optional<std::string> every_tenant;
  QueueStatus queue = co_await c.coordinator.get_queue_status(own_tenant);
  p.expect(queue.depth == 0 && queue.oldest_age == Duration::zero(), "An empty queue has a depth and an age of 0.");
  co_await c.store_run(p.run("b"), {.delay = long_lease});
  co_await c.store_run(p.run("Z"));
  co_await sleep_for(2 * a_while);
  co_await c.store_run(p.run("c"), {.session_id = "s"});
  co_await c.store_run(p.run("r"), {.status = RunStatus::running});
  co_await c.store_run(p.foreign(p.run("a")));
  queue = co_await c.coordinator.get_queue_status(own_tenant);
  p.expect(queue.depth == 3, "A queue's depth counts the tenant's queued runs, including delayed ones.");
  p.expect(queue.oldest_age >= a_while && queue.oldest_age < long_lease,
           "oldest_age is that of the oldest queued run.");
  queue = co_await c.coordinator.get_queue_status(every_tenant);
  p.expect(queue.depth >= 4, "get_queue_status covers every tenant if it is given none.");

  co_await p.make(p.session("s"), "a");
  co_await p.make(p.foreign(p.session("f")), "a");
  co_await p.make(p.run("n"), "a");
  co_await p.claim(p.session("empty"), "A");
  p.expect(co_await c.list_by_status(p.run(""), RunStatus::queued) == "Zbca",
           "list_by_status returns the logs with a status in the order of tenant and id.");
  p.expect(co_await c.list_by_status(p.run("Z"), RunStatus::queued, 2) == "bc",
           "list_by_status returns up to `limit` logs that follow the given key.");
  p.expect(co_await c.list_by_status(p.session(""), RunStatus::none) == "sf",
           "list_by_status returns only logs of the given kind that are not empty.");
}

asio::awaitable<void> check_concurrent_workers(Probe& p) {
  CoordinatorProbe c(p);
  const std::string ids = "abcdefghijklmnop";
  const auto submit = [&](std::size_t index) { return c.store_run(p.run(ids.substr(index, 1))); };
  co_await together(ids.size(), submit);
  std::string claimed;
  const auto work = [&](std::size_t /*worker*/) -> asio::awaitable<void> {
    const std::string own_ids = co_await c.claim_all(c.make_filter());
    claimed += own_ids;
  };
  co_await together(4, work);
  std::ranges::sort(claimed);
  p.expect(claimed == ids, "Concurrent calls of claim_next_run return each run exactly once.");
}

}  // namespace

std::vector<Check> get_queue_checks() {
  return {{"claim_next_run", check_eligibility},
          {"claim_count", check_claim_counts},
          {"the order of tenants", check_tenant_order},
          {"the order of a session's runs", check_session_order},
          {"delays", check_delays},
          {"list_by_status and get_queue_status", check_status_queries},
          {"concurrent workers", check_concurrent_workers}};
}

}  // namespace libagent::testing::memory_checks
