#include "testing/memory/probe.hpp"

#include <libagent/core/error.hpp>

namespace libagent::testing::memory_checks {
namespace {

asio::awaitable<void> check_entries(Probe& p) {
  const LogKey key = p.session("s");
  co_await p.claim(key, "A");
  co_await p.commit(write(key, 0, "abc"), "A");
  p.expect(co_await p.commit(write(key, 0, "abc"), "A"), "A write may be repeated.");
  co_await p.commit(write(key, 2, "Xdefghijkl"), "A");
  co_await p.commit(write(key, 0, "Y"), "A");
  p.expect(co_await p.read(key) == "abcdefghijkl", "Entries keep their order, and one that is there already stays.");
  p.expect(co_await p.read(key, 9, 2) == "jk", "read gives up to `limit` entries from `position` on.");
  p.expect((co_await p.read(key, 0, 0)).empty(), "read keeps to a limit of 0.");
  p.expect((co_await p.read(key, no_limit)).empty(), "read gives nothing past a log's end.");
  p.expect((co_await p.read(p.session("none"))).empty(), "read gives nothing for a missing log.");

  bool refused = false;
  try {
    co_await p.commit(write(key, 13, "x"), "A");
  } catch (const Error& error) {
    refused = error.code() == ErrorCode::store;
  }
  p.expect(refused, "A write past a log's end throws an Error with the code `store`.");
  const auto log = co_await p.store.find(key);
  p.expect(log && log->key == key && log->length == 12, "A log's length counts each of its entries once.");
}

asio::awaitable<void> check_state(Probe& p) {
  const LogKey key = p.run("r");
  p.expect(!co_await p.exists(key), "find gives nothing for a missing log.");
  co_await p.claim(key, "A");
  p.expect(!co_await p.exists(key), "find gives nothing for an empty log.");
  LogState state{RunStatus::none, "agent", ""};
  for (int status = 0; status <= static_cast<int>(RunStatus::failed); ++status) {
    state.status = static_cast<RunStatus>(status);
    state.meta += "not JSON ";
    co_await p.commit(write(key, 0, "a", state), "A");
    co_await p.commit(write(key, 1, "b"), "A");
    const auto log = co_await p.store.find(key);
    p.expect(log && log->state == state, "A log keeps the last state that it was given.");
  }
}

asio::awaitable<void> check_updated(Probe& p) {
  const LogKey key = p.run("r");
  const LogState state{RunStatus::running, "agent", ""};
  const auto updated = [&]() -> asio::awaitable<std::chrono::system_clock::time_point> {
    const auto log = co_await p.claim(key, "A");
    co_await sleep_for(a_while);
    co_return log.value().updated;
  };
  const auto made = co_await updated();
  p.expect(std::chrono::abs(made - std::chrono::system_clock::now()) < std::chrono::hours(1),
           "`updated` starts as the time when the log was made.");
  co_await p.commit(write(key, 0, "a"), "A");
  const auto written = co_await updated();
  p.expect(written > made, "Entries move `updated`.");
  co_await p.commit(write(key, 1, ""), "A");
  const auto renewed = co_await updated();
  p.expect(renewed == written, "A claim or a renewal leaves `updated` alone.");
  co_await p.commit(write(key, 1, "", state), "A");
  const auto restated = co_await updated();
  p.expect(restated > written, "A state moves `updated`.");
}

asio::awaitable<void> check_listing(Probe& p) {
  for (const char id : std::string_view("bZa_")) co_await p.make(p.session(std::string(1, id)), "a");
  co_await p.make(p.session("é"), "a");
  co_await p.make(p.run("r"), "a");
  co_await p.make(p.foreign(p.session("f")), "a");
  co_await p.claim(p.session("empty"), "A");
  p.expect(co_await p.list(p.session("")) == "Z_abé",
           "list gives one tenant's logs of one kind that are not empty, in the byte order of their ids.");
  p.expect(co_await p.list(p.session("_"), 2) == "ab", "list gives up to `limit` logs whose ids follow the given one.");
}

asio::awaitable<void> check_removal(Probe& p) {
  const LogKey key = p.session("s");
  co_await p.claim(key, "A");
  co_await p.commit(write(key, 0, "ab"), "A");
  co_await p.put(key, "k", "v");
  p.expect(!co_await p.store.remove(key), "remove returns false while a lease runs.");
  p.expect(co_await p.read(key) == "ab", "remove leaves a log whose lease runs.");
  p.expect(co_await p.get(key, "k") == "v", "remove leaves the documents of a log whose lease runs.");
  co_await p.commit(write(key, 2, ""), "A", short_lease);
  co_await sleep_for(a_while);
  p.expect(co_await p.store.remove(key), "remove returns true once the lease has expired.");
  p.expect(!co_await p.exists(key), "remove removes the log.");
  p.expect(co_await p.get(key, "k") == "none", "remove removes the log's documents.");
  p.expect(!co_await p.commit(write(key, 2, "c"), "A"), "A commit returns false once its log has been removed.");
  co_await p.make(key, "x");
  p.expect(co_await p.read(key) == "x", "A log that is made again has none of its old entries.");

  const LogKey shared{p.tenant, LogKind::shared, "s"};
  co_await p.put(shared, "k", "v");
  p.expect(co_await p.store.remove(shared), "remove returns true for a key without a log.");
  p.expect(co_await p.get(shared, "k") == "none", "remove removes the documents of a key without a log.");
}

asio::awaitable<void> check_expiry(Probe& p) {
  const std::optional<std::string> own = p.tenant;
  const std::optional<std::string> every;
  const LogKey foreign = p.foreign(p.run("f"));
  for (int status = 0; status <= static_cast<int>(RunStatus::failed); ++status) {
    co_await p.make(p.run(std::to_string(status)), "a", static_cast<RunStatus>(status));
  }
  co_await p.put(p.run("0"), "k", "v");
  co_await p.put(p.run("1"), "k", "v");
  co_await p.make(p.run("leased"), "a", RunStatus::finished);
  co_await p.claim(p.run("leased"), "A");
  co_await p.make(p.session("s"), "a");
  co_await p.make(foreign, "a", RunStatus::finished);
  co_await sleep_for(a_while);

  p.expect(co_await p.store.expire(LogKind::run, long_lease, own) == 0, "expire spares logs younger than `age`.");
  p.expect(co_await p.store.expire(LogKind::run, Duration::max(), own) == 0, "An age can be Duration::max().");
  p.expect(co_await p.store.expire(LogKind::run, Duration(1), own) == 3, "expire returns how many logs it removed.");
  p.expect(co_await p.list(p.run("")) == "123leased",
           "expire removes old logs, except those that are leased, queued, running or paused.");
  p.expect(co_await p.get(p.run("0"), "k") == "none", "expire removes a log's documents with it.");
  p.expect(co_await p.get(p.run("1"), "k") == "v", "expire leaves the documents of a log that it spares.");
  p.expect(co_await p.exists(p.session("s")), "expire leaves logs of another kind.");
  p.expect(co_await p.exists(foreign), "expire keeps to the tenant that it is given.");
  co_await p.store.expire(LogKind::run, Duration::zero(), every);
  p.expect(!co_await p.exists(foreign), "expire covers every tenant if it is given none.");
}

}  // namespace

std::vector<Check> log_checks() {
  return {{"entries", check_entries}, {"states", check_state},   {"`updated`", check_updated},
          {"list", check_listing},    {"remove", check_removal}, {"expire", check_expiry}};
}

}  // namespace libagent::testing::memory_checks
