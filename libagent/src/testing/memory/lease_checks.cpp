#include "testing/memory/probe.hpp"

#include <algorithm>

namespace libagent::testing::memory_checks {
namespace {

asio::awaitable<void> check_claims(Probe& p) {
  const LogKey key = p.run("r");
  const LogState blank;
  const LogState state{RunStatus::running, "agent", "meta"};
  auto log = co_await p.claim(key, "A");
  p.expect(log && log->key == key && log->length == 0 && log->state == blank, "A first claim makes an empty log.");
  log = co_await p.claim(key, "B");
  p.expect(!log, "A claim gives nothing while another owner's lease runs.");
  co_await p.commit(write(key, 0, "ab", state), "A");
  log = co_await p.claim(key, "A", Duration::max());
  p.expect(log && log->length == 2 && log->state == state, "An owner can claim its log again, and learns its state.");
  log = co_await p.claim(key, "B");
  p.expect(!log, "A lease can be as long as Duration::max().");
}

asio::awaitable<void> check_fencing(Probe& p) {
  const LogKey key = p.session("s");
  co_await p.claim(key, "A", short_lease);
  co_await sleep_for(a_while);
  p.expect(co_await p.commit(write(key, 0, "a"), "A", short_lease), "An expired lease that nobody took still counts.");
  co_await p.commit(write(key, 1, ""), "A");
  co_await sleep_for(a_while);
  auto log = co_await p.claim(key, "B");
  p.expect(!log, "A commit renews the lease, even if it has no entries.");
  co_await p.commit(write(key, 1, ""), "A", short_lease);
  co_await sleep_for(a_while);
  log = co_await p.claim(key, "B");
  p.expect(log && log->length == 1, "Another owner can claim a log whose lease has expired.");

  const std::string_view fenced = "A commit returns false once another owner has claimed the log.";
  p.expect(!co_await p.commit(write(key, 1, "x"), "A"), fenced);
  p.expect(!co_await p.commit(write(key, 1, ""), "A"), fenced);
  p.expect(!co_await p.commit(write(key, 0, ""), "A", release), fenced);
  p.expect(co_await p.read(key) == "a", "A refused commit writes nothing.");
  p.expect(co_await p.commit(write(key, 1, "b"), "B"), "A refused commit leaves the new owner its lease.");
}

asio::awaitable<void> check_atomic_commits(Probe& p) {
  const LogKey mine = p.run("m");
  const LogKey other = p.session("o");
  const LogState state{RunStatus::failed, "agent", "meta"};
  co_await p.claim(mine, "A");
  co_await p.claim(other, "A");
  co_await p.commit(both(write(mine, 0, "a"), write(other, 0, "b")), "A");
  p.expect(co_await p.read(mine) == "a", "A commit applies all of its writes.");
  p.expect(co_await p.read(other) == "b", "A commit applies all of its writes.");

  // On both sides of `mine` in any order of keys, taken and missing.
  co_await p.claim(p.run("a"), "B");
  co_await p.claim(p.run("y"), "B");
  for (const char id : std::string_view("abyz")) {
    for (std::size_t entries = 0; entries < 2; ++entries) {
      const Writes lost = write(p.run(std::string(1, id)), 0, std::string(entries, 'x'));
      p.expect(!co_await p.commit(both(write(mine, 1, "x", state), lost), "A"),
               "A commit returns false if any of its logs is another's or is gone.");
    }
  }
  const auto log = co_await p.store.find(mine);
  p.expect(log && log->length == 1 && log->state != state, "A refused commit applies none of its writes.");
  p.expect(co_await p.read(mine) == "a", "A refused commit applies none of its writes.");
  p.expect(co_await p.commit(Writes(), "A"), "A commit of no writes succeeds.");
}

asio::awaitable<void> check_release(Probe& p) {
  const LogKey key = p.run("r");
  const LogKey empty = p.session("e");
  const Writes last = both(write(key, 0, "a"), write(empty, 0, ""));
  co_await p.claim(key, "A");
  co_await p.claim(empty, "A");
  p.expect(co_await p.commit(last, "A", release), "A commit with a lease of no time succeeds.");
  p.expect(co_await p.commit(last, "A", release), "A release can be repeated, even if it removed an empty log.");
  p.expect(!co_await p.commit(write(key, 1, "x"), "A"), "After a release the owner's other commits are refused.");
  p.expect(!co_await p.commit(write(key, 1, ""), "A"), "A renewal that comes after the release is refused.");
  auto log = co_await p.claim(key, "B");
  p.expect(log && log->length == 1, "A released log can be claimed at once, and has the release's entries once.");
  p.expect(!co_await p.commit(last, "A", release), "A release is refused once another owner has claimed the log.");

  const LogState state{RunStatus::failed, "agent", "meta"};
  co_await p.claim(p.run("e"), "A");
  co_await p.commit(write(p.run("e"), 0, "", state), "A", release);
  log = co_await p.claim(p.run("e"), "B");
  p.expect(log && log->state.meta.empty(), "A release removes a log that is empty.");
}

asio::awaitable<void> check_claiming_runs(Probe& p) {
  const LogState of_another_agent{RunStatus::queued, p.tenant + "2", ""};
  const LogState running{RunStatus::running, p.tenant, "meta"};
  co_await p.make(p.run("d"), "a", RunStatus::queued);
  co_await p.make(p.foreign(p.run("c")), "a", RunStatus::running);
  co_await p.make(p.run("b"), "a", RunStatus::queued);
  co_await p.make(p.run("p"), "a", RunStatus::paused);
  co_await p.make(p.run("f"), "a", RunStatus::finished);
  co_await p.make(p.run("x"), "a", RunStatus::failed);
  co_await p.claim(p.run("o"), "A");
  co_await p.commit(write(p.run("o"), 0, "a", of_another_agent), "A", release);
  co_await p.claim(p.run("l"), "A");
  co_await p.commit(write(p.run("l"), 0, "a", running), "A");

  std::string ids = co_await p.claim_runs("W", 0);
  p.expect(ids.empty(), "claim_runs keeps to its limit.");
  ids = co_await p.claim_runs("W", 2);
  p.expect(ids == "dc", "claim_runs takes queued and running runs of any tenant, oldest first, up to its limit.");
  ids = co_await p.claim_runs("V", no_limit, short_lease);
  p.expect(ids == "b", "claim_runs leaves runs that are leased, paused, over or another agent's.");
  p.expect(co_await p.commit(write(p.run("d"), 1, "b"), "W"), "claim_runs makes the caller the owner.");
  co_await sleep_for(a_while);
  p.expect(co_await p.claim_runs("U", no_limit) == "b", "claim_runs takes over a run whose lease has expired.");
  p.expect(!co_await p.commit(write(p.run("b"), 1, "x"), "V"), "claim_runs fences off the run's last owner.");
}

asio::awaitable<void> check_races(Probe& p) {
  constexpr std::size_t rivals = 8;
  const LogKey key = p.session("s");
  std::size_t winners = 0;
  const auto contend = [&](std::size_t rival) -> asio::awaitable<void> {
    const auto log = co_await p.claim(key, std::to_string(rival));
    if (log) ++winners;
  };
  co_await together(rivals, contend);
  p.expect(winners == 1, "Of claims made at the same time, exactly one succeeds.");

  const std::string runs = "abcdefghijklmnopqrstuvwx";
  const auto submit = [&](std::size_t run) { return p.make(p.run(runs.substr(run, 1)), "a", RunStatus::queued); };
  co_await together(runs.size(), submit);
  std::string taken;
  const auto work = [&](std::size_t rival) -> asio::awaitable<void> {
    for (std::size_t round = 0; round < runs.size(); ++round) {
      const std::string ids = co_await p.claim_runs(std::to_string(rival), 2);
      if (ids.empty()) break;
      taken += ids;
    }
  };
  co_await together(rivals, work);
  std::ranges::sort(taken);
  p.expect(taken == runs, "Workers that claim runs at the same time get each run exactly once.");
}

// The first owner's write races with a takeover, so it is either in the log that the second is shown, or refused.
asio::awaitable<void> check_takeovers(Probe& p) {
  const auto race = [&](std::size_t round) -> asio::awaitable<void> {
    const LogKey key = p.session(std::to_string(round));
    co_await p.claim(key, "A", short_lease);
    co_await sleep_for(a_while);
    bool written = false;
    std::optional<LogInfo> taken;
    const auto act = [&](std::size_t side) -> asio::awaitable<void> {
      if (side == round % 2) {
        written = co_await p.commit(write(key, 0, "a"), "A");
      } else {
        taken = co_await p.claim(key, "B");
      }
    };
    co_await together(2, act);
    p.expect(written != taken.has_value(), "Of a renewal and a takeover at the same time, exactly one succeeds.");
    const std::string entries = co_await p.read(key);
    p.expect(entries.empty() != written, "A commit that races with a takeover writes only if it returns true.");
  };
  co_await together(16, race);
}

}  // namespace

std::vector<Check> lease_checks() {
  return {{"claims", check_claims},
          {"fencing", check_fencing},
          {"commits to several logs", check_atomic_commits},
          {"releases", check_release},
          {"claim_runs", check_claiming_runs},
          {"concurrent claims", check_races},
          {"takeovers", check_takeovers}};
}

}  // namespace libagent::testing::memory_checks
