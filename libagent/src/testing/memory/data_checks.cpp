#include "testing/memory/probe.hpp"

namespace libagent::testing::memory_checks {
namespace {

// Random, so that a store cannot fit it by compressing it.
std::string longest_id() {
  std::string id;
  while (id.size() < max_id_bytes) id += make_random_id("");
  return id.substr(0, max_id_bytes);
}

// Pairs of these are the same to a store that folds case, trims, normalises, matches patterns or reads numbers.
Texts odd_texts() {
  return {"",   "a",  "A",  "a ",   "%",  "_",  "é",    "e\xcc\x81", "😀", "1", "01", "1.0", "'; DROP TABLE x; --",
          "\"", "\\", "\n", "../a", "$1", "?1", "NULL", longest_id()};
}

// Each differs from the first in one part, or only in where one part ends and the next begins.
std::vector<LogKey> neighbours(const Probe& p) {
  return {p.session("2x"),
          p.run("2x"),
          p.session("2"),
          p.foreign(p.session("2x")),
          p.foreign(p.session("x")),
          p.session("session/x"),
          {p.tenant + "/session", LogKind::session, "x"}};
}

asio::awaitable<void> check_documents(Probe& p) {
  const LogKey scope = p.session("s");
  p.expect(co_await p.get(scope, "a") == "none", "get gives nothing for a missing document.");
  for (const char key : std::string_view("bZa_")) co_await p.put(scope, std::string(1, key), "1");
  co_await p.put(scope, "é", "1");
  co_await p.put(scope, "a", "2");
  co_await p.put(scope, "a", "3", "space2");
  p.expect(co_await p.get(scope, "a") == "2", "put replaces the document of that space and key, and no other.");
  p.expect(co_await p.scan(scope, "") == "Z1_1a2b1é1", "scan gives one space's documents in the byte order of keys.");
  p.expect(co_await p.scan(scope, "_", 2) == "a2b1", "scan gives up to `limit` documents that follow the given key.");
  p.expect(co_await p.erase(scope, "a"), "erase returns true if there was a document.");
  p.expect(!co_await p.erase(scope, "a"), "erase returns false if there was none.");
  p.expect(co_await p.scan(scope, "") == "Z1_1b1é1", "erase removes one document.");
  p.expect(co_await p.get(scope, "a", "space2") == "3", "erase leaves other spaces alone.");
  p.expect(!co_await p.exists(scope), "Documents make no log.");
}

asio::awaitable<void> check_isolation(Probe& p) {
  const std::vector<LogKey> keys = neighbours(p);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    co_await p.make(keys[i], std::to_string(i));
    co_await p.put(keys[i], "k", std::to_string(i));
  }
  co_await p.erase(keys.front(), "k");
  co_await p.store.remove(keys.front());
  co_await p.claim(keys.front(), "A");
  for (std::size_t i = 1; i < keys.size(); ++i) {
    const std::string own = std::to_string(i);
    p.expect(co_await p.read(keys[i]) == own, "Keys that differ in any part share no entries.");
    p.expect(co_await p.scan(keys[i], "") == "k" + own, "Keys that differ in any part share no documents.");
    const auto log = co_await p.claim(keys[i], own);
    p.expect(log.has_value(), "Keys that differ in any part share no lease.");
  }
}

asio::awaitable<void> check_odd_texts(Probe& p) {
  const Texts texts = odd_texts();
  for (const auto& text : texts) {
    const LogState state{RunStatus::paused, text, text};
    Writes writes = write(p.run(text), 0, "a", state);
    writes.front().entries.front() = text;
    co_await p.claim(p.run(text), "A" + text);
    co_await p.commit(writes, "A" + text);
    co_await p.put(p.run(""), text, text);
    co_await p.put(p.session(""), "k", text, text);
  }
  const std::string_view exact = "Any UTF-8 text without NUL is kept exactly, and ids and keys compare by their bytes.";
  for (const auto& text : texts) {
    const auto log = co_await p.store.find(p.run(text));
    p.expect(log && log->key.id == text && log->state.agent == text && log->state.meta == text, exact);
    p.expect(co_await p.read(p.run(text)) == text, exact);
    p.expect(co_await p.get(p.run(""), text) == text, exact);
    p.expect(co_await p.get(p.session(""), "k", text) == text, exact);
  }
}

asio::awaitable<void> check_sizes(Probe& p) {
  const std::string id = longest_id();
  const std::string large(std::size_t{1} << 20, 'x');
  const LogKey key{longest_id(), LogKind::session, longest_id()};
  Writes writes = write(key, 0, std::string(300, 'a'));
  writes.front().entries.back() = large;
  co_await p.claim(key, "A");
  co_await p.commit(writes, "A", release);
  p.expect(co_await p.read(key, 298) == "a" + large, "A commit can hold hundreds of entries, and one of a megabyte.");
  co_await p.put(key, id, large, id);
  p.expect(co_await p.get(key, id, id) == large, "Every part of a key can have `max_id_bytes`, all at once.");

  const LogKey of_no_tenant{"", LogKind::session, p.tenant};
  const std::optional<std::string> no_tenant = "";
  co_await p.make(of_no_tenant, "a");
  co_await sleep_for(a_while);
  co_await p.store.expire(LogKind::session, Duration::zero(), no_tenant);
  p.expect(!co_await p.exists(of_no_tenant), "The empty tenant is a tenant like any other.");
  p.expect(co_await p.exists(key), "The empty tenant is a tenant like any other.");
}

// Half of the commits are refused, so a store that groups them must undo each by itself.
asio::awaitable<void> check_concurrent_writers(Probe& p) {
  const std::string entries = "abcd";
  const auto append = [&](std::size_t writer) -> asio::awaitable<void> {
    const LogKey key = p.session(std::to_string(writer));
    co_await p.claim(key, key.id);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      co_await p.commit(both(write(key, i, "x"), write(p.session("gone"), 0, "x")), key.id);
      co_await p.commit(write(key, i, entries.substr(i, 1)), key.id);
    }
    p.expect(co_await p.read(key) == entries, "Commits made at the same time succeed or fail each by itself.");
    co_await p.put(p.run("r"), "k", key.id);
  };
  co_await together(16, append);
  p.expect(co_await p.get(p.run("r"), "k") != "none", "Of puts to one key at the same time, one stays.");
}

}  // namespace

std::vector<Check> data_checks() {
  return {{"documents", check_documents},
          {"isolation", check_isolation},
          {"odd texts", check_odd_texts},
          {"sizes", check_sizes},
          {"concurrent writers", check_concurrent_writers}};
}

}  // namespace libagent::testing::memory_checks
