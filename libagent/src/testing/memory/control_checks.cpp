#include "testing/memory/coordinator_probe.hpp"

#include <algorithm>

namespace libagent::testing::memory_checks {
namespace {

Writes with_inbox_length(Writes writes, std::size_t inbox_length) {
  writes.front().inbox_length = inbox_length;
  return writes;
}

asio::awaitable<void> check_seizure(Probe& p) {
  CoordinatorProbe c(p);
  const Lease lease{"B", long_lease};
  const LogKey session = p.session("s");
  const LogKey first = p.run("1");
  const LogKey second = p.run("2");
  co_await p.make(session, "a");
  co_await c.store_run(first, {.status = RunStatus::running, .session_id = "s", .has_session = true});
  co_await c.store_run(second, {.session_id = "s"});
  co_await p.claim(session, "A");
  co_await p.claim(first, "A");
  co_await c.coordinator.seize_run(second, lease);
  p.expect(co_await p.commit(write(session, 1, ""), "A"), "seize_run leaves a session that another run's owner has.");
  co_await c.coordinator.seize_run(first, lease);
  p.expect(!co_await p.commit(write(first, 1, "x"), "A"), "seize_run fences off the run's owner.");
  p.expect(!co_await p.commit(write(session, 1, "x"), "A", release), "seize_run takes the session from that owner.");
  p.expect(co_await p.commit(write(first, 1, "b"), "B"), "seize_run makes the caller the owner.");
  const auto claimed = co_await p.claim(session, "B");
  p.expect(claimed.has_value(), "After seize_run the session has no lease.");
  co_await c.coordinator.seize_run(first, lease);
  p.expect(co_await p.commit(write(session, 1, ""), "B"), "seize_run can be repeated.");
  const LogKey missing = p.run("missing");
  co_await c.coordinator.seize_run(missing, lease);
  p.expect(!co_await p.commit(write(missing, 0, "a"), "B"), "seize_run does not create a run.");
}

asio::awaitable<void> check_inboxes(Probe& p) {
  CoordinatorProbe c(p);
  std::string accepted;
  for (int status = 0; status <= static_cast<int>(RunStatus::failed); ++status) {
    const LogKey key = p.run(std::to_string(status));
    co_await c.store_run(key, {.status = static_cast<RunStatus>(status)});
    const bool is_accepted = co_await c.append_message(key, "id", key.id);
    p.expect(is_accepted == (status >= 1 && status <= 3), "Only a queued, running or paused run accepts a message.");
    accepted += co_await c.read_inbox(key);
  }
  p.expect(accepted == "123", "Each run has its own inbox, which holds only the messages that it accepted.");
  p.expect(!co_await c.append_message(p.run("missing"), "id", "x"), "A missing run accepts no message.");

  const LogKey key = p.run("r");
  const LogState finished{RunStatus::finished, p.tenant, ""};
  co_await c.store_run(key);
  co_await p.claim(key, "A");
  for (const char id : std::string_view("cba")) co_await c.append_message(key, std::string(1, id), std::string(1, id));
  p.expect(co_await c.append_message(key, "b", "x"), "append_to_inbox returns true for a repeated message_id.");
  p.expect(co_await c.read_inbox(key) == "cba", "An inbox keeps each message once, in order, under any lease.");
  p.expect(co_await c.read_inbox(key, 1, 1) == "b", "read_inbox returns up to `limit` messages from `position` on.");
  co_await p.commit(write(key, 1, "", finished), "A", release);
  p.expect(co_await c.append_message(key, "a", "x"), "A repeated message_id is accepted after the run has ended.");
  co_await p.store.remove(key);
  co_await c.store_run(key);
  co_await c.append_message(key, "b", "new");
  p.expect(co_await c.read_inbox(key) == "new", "An inbox is removed with its run.");
}

asio::awaitable<void> check_inbox_length(Probe& p) {
  CoordinatorProbe c(p);
  const LogKey key = p.run("r");
  const LogKey session = p.session("s");
  const LogState paused{RunStatus::paused, p.tenant, ""};
  co_await c.store_run(key);
  co_await p.claim(key, "A");
  co_await p.claim(session, "A");
  co_await c.append_message(key, "1", "m");
  const std::string_view rejected = "A commit returns false if the inbox has more messages than inbox_length.";
  const Writes stale = both(with_inbox_length(write(key, 1, "x", paused), 0), write(session, 0, "x"));
  p.expect(!co_await p.commit(stale, "A", release), rejected);
  p.expect(!co_await p.commit(with_inbox_length(write(key, 1, "", paused), 0), "A", release), rejected);
  p.expect(co_await p.read(key) == "a", "A commit that has unread messages writes nothing.");
  p.expect(!co_await p.exists(session), "A commit that has unread messages writes nothing.");
  const Writes current = with_inbox_length(write(key, 1, "b", paused), 1);
  p.expect(co_await p.commit(current, "A"), "A commit succeeds if inbox_length covers the inbox.");
  co_await c.append_message(key, "2", "m");
  p.expect(!co_await p.commit(current, "A", release), rejected);
  const Writes last = with_inbox_length(write(key, 2, "c", paused), 2);
  co_await p.commit(last, "A", release);
  co_await c.append_message(key, "3", "m");
  p.expect(co_await p.commit(last, "A", release), "A release can be repeated, even after a further message.");
}

asio::awaitable<void> check_inbox_races(Probe& p) {
  CoordinatorProbe c(p);
  const LogState finished{RunStatus::finished, p.tenant, ""};
  const auto race = [&](std::size_t round) -> asio::awaitable<void> {
    const LogKey key = p.run(std::to_string(round));
    co_await c.store_run(key);
    co_await p.claim(key, "A");
    bool is_finished = false;
    bool is_accepted = false;
    const auto act = [&](std::size_t side) -> asio::awaitable<void> {
      if (side == round % 2) {
        is_finished = co_await p.commit(with_inbox_length(write(key, 1, "b", finished), 0), "A", release);
      } else {
        is_accepted = co_await c.append_message(key, "id", "m");
      }
    };
    co_await together(2, act);
    p.expect(is_finished != is_accepted, "Of a run's last commit and a concurrent message, exactly one succeeds.");
  };
  co_await together(8, race);

  const LogKey key = p.run("r");
  co_await c.store_run(key);
  const auto send = [&](std::size_t index) -> asio::awaitable<void> {
    co_await c.append_message(key, std::to_string(index / 2), std::to_string(index / 2));
  };
  co_await together(12, send);
  std::string messages = co_await c.read_inbox(key);
  std::ranges::sort(messages);
  p.expect(messages == "012345", "Concurrent messages are each stored once.");
}

asio::awaitable<void> check_truncation(Probe& p) {
  CoordinatorProbe c(p);
  const LogKey key = p.session("s");
  co_await p.make(key, "abcd");
  co_await p.put(key, "k", "v");
  co_await p.claim(key, "A");
  p.expect(!co_await c.truncate_log(key, 1, "x", "B"), "truncate_log returns false for another owner's log.");
  p.expect(!co_await c.truncate_log(p.session("missing"), 0, "", "A"), "truncate_log returns false for a missing log.");
  p.expect(co_await p.read(key) == "abcd", "A rejected truncate_log removes nothing.");
  p.expect(co_await c.truncate_log(key, 2, "meta", "A"), "truncate_log returns true for the owner.");
  const auto log = co_await p.claim(key, "B");
  p.expect(log && log->length == 2 && log->state.meta == "meta",
           "truncate_log sets the length and meta, and releases.");
  co_await p.commit(write(key, 2, "x"), "B");
  co_await c.truncate_log(key, 9, "", "B");
  p.expect(co_await p.read(key) == "abx", "truncate_log removes the entries from `length` on, and no others.");

  co_await p.claim(key, "C");
  co_await c.truncate_log(key, 0, "", "C");
  p.expect(!co_await p.exists(key), "find returns std::nullopt for a log that was truncated to 0.");
  p.expect(co_await p.get(key, "k") == "v", "truncate_log leaves the documents.");
  co_await sleep_for(a_while);
  const std::optional<std::string> tenant = p.tenant;
  co_await p.store.expire(LogKind::session, Duration(1), tenant);
  p.expect(co_await p.get(key, "k") == "none", "The documents of a log that was truncated to 0 still expire.");
}

asio::awaitable<void> check_commit_numbers(Probe& p) {
  const LogKey key = p.session("s");
  const auto make_write = [&](std::size_t commit_number) {
    const LogState state{.meta = std::to_string(commit_number)};
    Writes writes = write(key, 0, "a", state);
    writes.front().commit_number = commit_number;
    return writes;
  };
  co_await p.claim(key, "A");
  co_await p.commit(make_write(5), "A");
  co_await p.commit(make_write(7), "A");
  p.expect(co_await p.commit(make_write(7), "A"), "The commit with the highest commit_number can be repeated.");
  p.expect(!co_await p.commit(make_write(5), "A"), "A commit with a lower commit_number is refused.");
  co_await p.claim(key, "A");
  p.expect(!co_await p.commit(make_write(5), "A", release), "An owner that claims again keeps its commit_number.");
  const auto log = co_await p.store.find(key);
  p.expect(log && log->state.meta == "7", "A commit with a lower commit_number changes no state.");
  p.expect(co_await p.commit(make_write(0), "A", release), "A commit_number of 0 is not checked.");
  co_await p.claim(key, "B");
  p.expect(co_await p.commit(make_write(1), "B"), "A new owner can start with any commit_number.");
}

asio::awaitable<void> check_owned_writes(Probe& p) {
  BaseCoordinator& coordinator = *p.store.get_coordinator();
  const LogKey log = p.run("r");
  const DocumentKey key{{p.tenant, LogKind::shared, ""}, "space", "k"};
  const std::string first = "A";
  const std::string second = "B";
  p.expect(!co_await coordinator.put_if_owned(key, first, log, first), "put_if_owned refuses a missing log.");
  co_await p.claim(log, first);
  p.expect(co_await coordinator.put_if_owned(key, first, log, first), "put_if_owned accepts the log's owner.");
  p.expect(!co_await coordinator.put_if_owned(key, second, log, second), "put_if_owned refuses another owner.");
  auto existed = co_await coordinator.erase_if_owned(key, log, second);
  p.expect(!existed, "erase_if_owned refuses another owner.");
  p.expect(co_await p.get(key.scope, "k") == first, "Only the log's owner changes the document.");
  for (const bool expected : {true, false}) {
    existed = co_await coordinator.erase_if_owned(key, log, first);
    p.expect(existed == expected, "erase_if_owned returns whether the document existed.");
  }
  co_await p.commit(write(log, 0, "a"), first, release);
  p.expect(!co_await coordinator.put_if_owned(key, first, log, first), "put_if_owned refuses a released log.");
}

asio::awaitable<void> check_copying(Probe& p) {
  const LogKey source = p.session("s");
  const LogKey target = p.session("t");
  co_await p.put(source, "a", "1");
  co_await p.put(source, "b", "1");
  co_await p.put(source, "a", "1", "libagent.window");
  co_await p.put(source, "a", "1", "libagentX");
  co_await p.put(target, "b", "2");
  co_await p.put(target, "c", "2");
  co_await p.store.get_coordinator()->copy_documents(source, target);
  p.expect(co_await p.scan(target, "") == "a1b1c2",
           "copy_documents adds to the target's documents, and replaces them.");
  p.expect(co_await p.scan(source, "") == "a1b1", "copy_documents leaves the source unchanged.");
  p.expect(co_await p.get(target, "a", "libagent.window") == "none", "copy_documents skips the `libagent.` spaces.");
  p.expect(co_await p.get(target, "a", "libagentX") == "1", "copy_documents copies every other space.");
}

asio::awaitable<void> check_tenant_removal(Probe& p) {
  CoordinatorProbe c(p);
  const LogKey run = p.run("r");
  const LogKey shared{p.tenant, LogKind::shared, "x"};
  const std::vector<LogKey> scopes = {run, p.session("s"), p.run("no log"), shared};
  for (const LogKey& scope : scopes) co_await p.put(scope, "k", "v");
  co_await p.make(p.session("s"), "a");
  co_await c.store_run(run);
  co_await c.append_message(run, "id", "m");
  co_await p.claim(run, "A");
  co_await c.store_run(p.foreign(run));
  co_await p.put(p.foreign(shared), "k", "v");
  co_await c.coordinator.remove_tenant(p.tenant);
  for (const LogKey& scope : scopes) {
    p.expect(!co_await p.exists(scope), "remove_tenant removes every log, even under a lease.");
    p.expect(co_await p.get(scope, "k") == "none", "remove_tenant removes every document, with or without a log.");
  }
  p.expect(!co_await p.commit(write(run, 1, "x"), "A"), "remove_tenant fences off the owners.");
  p.expect(co_await p.exists(p.foreign(run)), "remove_tenant leaves other tenants' logs.");
  p.expect(co_await p.get(p.foreign(shared), "k") == "v", "remove_tenant leaves other tenants' documents.");
  co_await c.store_run(run);
  p.expect((co_await c.read_inbox(run)).empty(), "remove_tenant removes every inbox.");
}

}  // namespace

std::vector<Check> get_control_checks() {
  return {{"seize_run", check_seizure},
          {"inboxes", check_inboxes},
          {"inbox_length", check_inbox_length},
          {"concurrent messages", check_inbox_races},
          {"truncate_log", check_truncation},
          {"copy_documents", check_copying},
          {"remove_tenant", check_tenant_removal},
          {"commit_number", check_commit_numbers},
          {"put_if_owned", check_owned_writes}};
}

}  // namespace libagent::testing::memory_checks
