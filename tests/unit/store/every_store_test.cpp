#include "store_support.hpp"
#include "support/forwarding_store.hpp"

#include <thread>

namespace libagent::testing {
namespace {

class EveryStore : public ::testing::TestWithParam<std::string> {
 protected:
  std::string url() const {
    if (GetParam() == "sqlite") return "sqlite:" + folder_ / "store.db";
    // A collation that is not the order of bytes, as most real databases have.
    const std::string english = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'";
    return GetParam() == "memory" ? "memory:" : PostgresServer::shared().fresh_database(english);
  }

 private:
  TemporaryDirectory folder_;
};

TEST_P(EveryStore, KeepsEveryContract) { EXPECT_THAT(wait(check_memory(open_memory(url()))), IsEmpty()); }

TEST_P(EveryStore, ServesManyThreadsAndContextsAtOnce) {
  const Memory store = open_memory(url());
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (const char* id : {"a", "b", "c", "d"}) {
      threads.emplace_back([&store, id] { EXPECT_TRUE(wait(append_entries(store, id, 20))); });
    }
  }
  const auto logs = wait(store->list(session_key(""), 10));
  EXPECT_THAT(logs, AllOf(SizeIs(4), ::testing::Each(::testing::Field(&LogInfo::length, 20))));
}

TEST_P(EveryStore, OutlivesAContextThatIsDestroyedDuringACall) {
  const Memory store = open_memory(url());
  for (int steps = 1; steps < 40; steps += 3) {
    asio::io_context context;
    asio::co_spawn(context, append_entries(store, "dropped", 1000), [](std::exception_ptr, bool) {});
    for (int i = 0; i < steps; ++i) context.run_one();
  }
  EXPECT_TRUE(wait(append_entries(store, "later", 2)));
}

TEST_P(EveryStore, ExpiresMoreLogsThanOneBatchHolds) {
  const Memory store = open_memory(url());
  std::vector<LogWrite> writes;
  for (int i = 0; i < 150; ++i) {
    writes.push_back({session_key(std::to_string(i)), 0, {"entry"}});
    wait(store->claim(writes.back().key, hour_lease("A")));
  }
  ASSERT_TRUE(wait(store->commit(writes, {"A", 0ms})));
  EXPECT_EQ(wait(store->expire(LogKind::session, 0ms, std::nullopt)), 150);
  EXPECT_THAT(wait(store->list(session_key(""), 1)), IsEmpty());
}

TEST_P(EveryStore, RefusesTwoWritesToOneLog) {
  const std::vector<LogWrite> writes(2, {session_key("s")});
  EXPECT_THAT(failure_of<Error>(open_memory(url())->commit(writes, hour_lease("A"))).what(), HasSubstr("two writes"));
}

INSTANTIATE_TEST_SUITE_P(Stores, EveryStore, ::testing::Values("memory", "sqlite", "postgresql"),
                         [](const auto& info) { return info.param; });

// The in-memory store, with one fault.
class FaultyStore final : public ForwardingStore {
 public:
  enum class Fault { no_fencing, piecemeal_commits, one_tenant, unordered_scan, throwing_erase };
  explicit FaultyStore(Fault fault) : ForwardingStore(make_in_memory_store()), fault_(fault) {}

  asio::awaitable<bool> commit(const std::vector<LogWrite>& writes, const Lease& lease) override {
    if (fault_ == Fault::piecemeal_commits && !writes.empty()) {
      const std::vector<LogWrite> first(1, writes.front());
      co_await ForwardingStore::commit(first, lease);
    }
    const bool held = co_await ForwardingStore::commit(writes, lease);
    co_return held || fault_ == Fault::no_fencing;
  }
  asio::awaitable<void> put(const DocumentKey& key, const std::string& value) override {
    DocumentKey place = key;
    if (fault_ == Fault::one_tenant && place.scope.tenant.ends_with('2')) place.scope.tenant.pop_back();
    co_await ForwardingStore::put(place, value);
  }
  asio::awaitable<std::vector<Document>> scan(const DocumentKey& after, std::size_t limit) override {
    auto documents = co_await ForwardingStore::scan(after, limit);
    if (fault_ == Fault::unordered_scan) std::ranges::reverse(documents);
    co_return documents;
  }
  asio::awaitable<bool> erase(const DocumentKey& key) override {
    if (fault_ == Fault::throwing_erase) throw std::runtime_error("not written yet");
    return ForwardingStore::erase(key);
  }

 private:
  Fault fault_;
};

TEST(CheckMemory, NamesTheContractThatAStoreBreaks) {
  using enum FaultyStore::Fault;
  for (const auto& [fault, sentence] : {std::pair(no_fencing, "once another owner has claimed"),
                                        {piecemeal_commits, "applies none of its writes"},
                                        {one_tenant, "share no documents"},
                                        {unordered_scan, "byte order of keys"},
                                        {throwing_erase, "ended in an error: not written yet"}}) {
    EXPECT_THAT(wait(check_memory(std::make_shared<FaultyStore>(fault))), Contains(HasSubstr(sentence)));
  }
}

TEST(InMemoryStore, RefusesAWriteWhenFullAndDropsNothing) {
  const Memory store = open_memory("memory:?max_bytes=4000");
  const std::string large(2000, 'x');
  wait(store->put(document_key("a"), large));
  wait(store->claim(session_key("s"), hour_lease("A")));
  EXPECT_EQ(failure_of<Error>(store->put(document_key("b"), large)).code(), ErrorCode::limit_exceeded);
  const auto writes = one_entry(session_key("s"), 0, large);
  EXPECT_EQ(failure_of<Error>(store->commit(writes, hour_lease("A"))).code(), ErrorCode::limit_exceeded);
  EXPECT_EQ(wait(store->get(document_key("a"))), large);
  EXPECT_FALSE(wait(store->find(session_key("s"))));

  wait(store->erase(document_key("a")));
  for (int i = 0; i < 100; ++i) {
    wait(store->claim(session_key("s"), hour_lease("A")));
    ASSERT_TRUE(wait(store->commit(writes, {"A", 0ms})));
    ASSERT_TRUE(wait(store->remove(session_key("s"))));
  }
}

TEST(OpenMemory, RefusesABadUrlWithoutQuotingIt) {
  for (const char* url : {"", "hunter2", "mysql://u:hunter2@127.0.0.1/d", "memory:?max_bytes=hunter2", "memory:hunter2",
                          "memory:?max_bytes=0", "memory:?max_bytes=-1", "memory:?max_bytes=99999999999999999999999",
                          "sqlite:", "sqlite::memory:", "postgresql://u:hunter2%zz@127.0.0.1/d",
                          "postgresql://u:a@hunter2@127.0.0.1/d", "postgres://u:hunter2/a@127.0.0.1/d",
                          "postgres://u:hunter2@127.0.0.1/d?nonsense=1", "postgres://u:hunter2@[::1/d"}) {
    const Error error = thrown_by([&] { open_memory(url); });
    EXPECT_EQ(error.code(), ErrorCode::invalid_config) << url;
    EXPECT_THAT(error.what(), Not(HasSubstr("hunter2")));
  }
}

TEST(OpenMemory, OnlyASqliteUrlHasAPath) {
  EXPECT_EQ(sqlite_path("sqlite:a.db"), "a.db");
  EXPECT_EQ(sqlite_path("sqlite:///data/a.db"), "/data/a.db");
  EXPECT_EQ(sqlite_path("memory:"), std::nullopt);
}

TEST(OpenMemory, NamesTheComponentThatIsNotLinked) {
  EXPECT_THAT(thrown_by([] { detail::open_linked_store("sqlite:a.db", {}); }).what(), HasSubstr("libagent::sqlite"));
  EXPECT_THAT(thrown_by([] { detail::open_linked_store("postgres://u:hunter2@127.0.0.1/d", {}); }).what(),
              AllOf(HasSubstr("libagent::postgresql"), Not(HasSubstr("hunter2"))));
}

}  // namespace
}  // namespace libagent::testing
