#include "store_support.hpp"
#include "support/forwarding_store.hpp"
#include "support/sqlite/database.hpp"

#include <libagent/core/coordinator.hpp>
#include <libagent/testing/manual_clock.hpp>

#include <filesystem>
#include <mutex>

namespace libagent::testing {
namespace {

LogKey make_run_key(std::string id, std::string tenant = "tenant") {
  return {std::move(tenant), LogKind::run, std::move(id)};
}

void store_run(const Memory& store, const LogKey& key, RunStatus status, std::optional<Duration> delay = {}) {
  wait(store->claim(key, hour_lease("A")));
  ASSERT_TRUE(wait(store->commit({{key, 0, {"entry"}, LogState{status, "agent"}, {}, delay}}, {"A", 0ms})));
}

class PayloadList {
 public:
  Subscription subscribe(const Memory& store, std::string topic) {
    return store->get_coordinator()->subscribe(std::move(topic), [this](std::string_view payload) {
      const std::scoped_lock lock(mutex_);
      payloads_.emplace_back(payload);
    });
  }

  std::vector<std::string> get_all() {
    const std::scoped_lock lock(mutex_);
    return payloads_;
  }

  bool wait_for_count(std::size_t count) {
    return comes_true([&] { return get_all().size() >= count; });
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> payloads_;
};

class SqlCoordinatorTest : public ::testing::TestWithParam<std::string> {
 protected:
  std::size_t count_rows(const std::string& table) const {
    const std::string query = "SELECT count(*) FROM libagent_" + table;
    if (GetParam() != "sqlite") return std::stoul(run_postgres_sql(url, query));
    sqlite::Database database(directory / "store.db", SQLITE_OPEN_READONLY);
    sqlite3_busy_timeout(database.get(), 10'000);
    auto statement = database.prepare(query);
    statement.step();
    return static_cast<std::size_t>(statement.integer(0));
  }

  TemporaryDirectory directory;
  std::string url =
      GetParam() == "sqlite" ? "sqlite:" + directory / "store.db" : PostgresServer::shared().fresh_database();
  Memory store = open_memory(url);
  BaseCoordinator& coordinator = *store->get_coordinator();
};

INSTANTIATE_TEST_SUITE_P(Stores, SqlCoordinatorTest, ::testing::Values("sqlite", "postgresql"),
                         [](const auto& info) { return info.param; });

TEST_P(SqlCoordinatorTest, SignalsReachBothHandlesOnceAndInOrder) {
  const Memory other = open_memory(url);
  wait(other->get(document_key("connect")));
  const std::string topic("t\0\xFF", 3);
  PayloadList local;
  PayloadList remote;
  const Subscription local_subscription = local.subscribe(store, topic);
  const Subscription remote_subscription = remote.subscribe(other, topic);
  std::vector<std::string> expected;
  for (int i = 0; i < 2000; ++i) {
    expected.push_back(i == 0 ? "" : std::to_string(i) + topic);
    coordinator.publish(topic, expected.back());
    coordinator.publish("t", "of another topic");
    if (i % 200 == 0) {
      ASSERT_TRUE(remote.wait_for_count(expected.size()));
    }
  }
  ASSERT_TRUE(remote.wait_for_count(expected.size()));
  EXPECT_EQ(remote.get_all(), expected);
  EXPECT_EQ(local.get_all(), expected);
}

TEST_P(SqlCoordinatorTest, ASignalIsSentAtCloseAndUnderAManualClock) {
  PayloadList received;
  wait(store->get(document_key("connect")));
  const ManualClock clock;
  const Subscription subscription = received.subscribe(store, "topic");
  {
    const Memory publisher = open_memory(url);
    publisher->get_coordinator()->publish("topic", "first");
    ASSERT_TRUE(received.wait_for_count(1));
    publisher->get_coordinator()->publish("topic", "last");
  }
  ASSERT_TRUE(received.wait_for_count(2));
  EXPECT_THAT(received.get_all(), ElementsAre("first", "last"));
}

TEST_P(SqlCoordinatorTest, ASubscriberGetsNoOldSignalsAndThePublisherDeletesThem) {
  const Memory other = open_memory(url);
  wait(other->get(document_key("connect")));
  coordinator.publish("topic", "old");
  ASSERT_TRUE(comes_true([&] { return count_rows("signals") == 1; }));
  ASSERT_TRUE(comes_true([&] { return count_rows("signals") == 0; }));
  PayloadList received;
  const Subscription subscription = received.subscribe(other, "topic");
  coordinator.publish("topic", "new");
  ASSERT_TRUE(received.wait_for_count(1));
  EXPECT_THAT(received.get_all(), ElementsAre("new"));
}

TEST_P(SqlCoordinatorTest, EveryRemovalDeletesTheSignals) {
  const std::vector<std::function<void()>> removals = {
      [&] { wait(store->remove(make_run_key("r"))); }, [&] { wait(store->expire(LogKind::run, 0ms, std::nullopt)); },
      [&] { wait(coordinator.truncate_log(make_run_key("r"), 0, "", "A")); },
      [&] { wait(coordinator.remove_tenant("tenant")); }};
  for (const auto& remove : removals) {
    store_run(store, make_run_key("r"), RunStatus::finished);
    coordinator.publish("topic", "text");
    coordinator.publish("topic", "text that is still pending");
    remove();
    EXPECT_EQ(count_rows("signals"), 0);
  }
}

TEST_P(SqlCoordinatorTest, RemoveTenantLeavesNoRowInAnyTable) {
  std::vector<LogWrite> writes;
  for (int i = 0; i < 150; ++i) {
    writes.push_back({session_key(std::to_string(i)), 0, {"entry"}});
    wait(store->claim(writes.back().key, hour_lease("A")));
  }
  ASSERT_TRUE(wait(store->commit(writes, hour_lease("A"))));
  for (int i = 0; i < 10; ++i) wait(store->put(document_key(std::to_string(i)), "value"));
  for (int i = 0; i < 110; ++i) {
    wait(coordinator.copy_documents(session_key("s"), {"tenant", LogKind::shared, std::to_string(i)}));
  }
  store_run(store, make_run_key("r"), RunStatus::queued, 1h);
  ASSERT_TRUE(wait(coordinator.append_to_inbox(make_run_key("r"), "id", "message")));
  wait(store->claim(make_run_key("empty"), hour_lease("A")));
  coordinator.publish("topic", "text");
  wait(coordinator.remove_tenant("tenant"));
  for (const char* table : {"logs", "entries", "documents", "inbox", "signals"})
    EXPECT_EQ(count_rows(table), 0) << table;
}

TEST_P(SqlCoordinatorTest, RemovingASessionRemovesTheInboxOfARunThatItOwns) {
  store_run(store, make_run_key("r"), RunStatus::paused);
  ASSERT_TRUE(wait(coordinator.append_to_inbox(make_run_key("r"), "id", "message")));
  wait(store->put({session_key("s"), std::string(owned_runs_space), "r"}, "true"));
  ASSERT_TRUE(wait(store->remove(session_key("s"))));
  EXPECT_EQ(count_rows("inbox"), 0);
}

TEST(SqliteCoordinator, StartsAThreadOnlyForSignals) {
  const auto count_threads = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); };
  const TemporaryDirectory directory;
  const Memory store = open_sqlite_store(directory / "store.db");
  store_run(open_sqlite_store(directory / "starts_the_pool.db"), make_run_key("r"), RunStatus::queued);
  const auto thread_count = count_threads();
  store_run(store, make_run_key("r"), RunStatus::queued);
  EXPECT_TRUE(wait(store->get_coordinator()->claim_next_run({"agent"}, hour_lease("W"))));
  wait(store->get_coordinator()->remove_tenant("tenant"));
  EXPECT_LE(count_threads(), thread_count);
  store->get_coordinator()->publish("topic", "payload");
  EXPECT_GT(count_threads(), thread_count);
}

TEST(InMemoryCoordinator, DelaysAndAgesFollowTheManualClock) {
  ManualClock clock;
  const Memory store = make_in_memory_store();
  BaseCoordinator& coordinator = *store->get_coordinator();
  store_run(store, make_run_key("r"), RunStatus::paused, 1h);
  clock.advance_time(1h - 1ms);
  EXPECT_FALSE(wait(coordinator.claim_next_run({"agent"}, hour_lease("W"))));
  clock.advance_time(5s + 1ms);
  EXPECT_TRUE(wait(coordinator.claim_next_run({"agent"}, hour_lease("W"))));
  EXPECT_EQ(wait(coordinator.get_queue_status(std::nullopt)).oldest_age, 5s);
}

TEST(InMemoryCoordinator, InboxesAndCopiesCountAgainstMaxBytes) {
  const Memory store = make_in_memory_store(6000);
  BaseCoordinator& coordinator = *store->get_coordinator();
  const std::string large(2000, 'x');
  for (int round = 0; round < 10; ++round) {
    store_run(store, make_run_key("r"), RunStatus::queued);
    ASSERT_TRUE(wait(coordinator.append_to_inbox(make_run_key("r"), "1", large)));
    wait(store->put(document_key("k"), large));
    EXPECT_EQ(failure_of<Error>(coordinator.append_to_inbox(make_run_key("r"), "2", large)).code(),
              ErrorCode::limit_exceeded);
    EXPECT_EQ(failure_of<Error>(coordinator.copy_documents(session_key("s"), session_key("t"))).code(),
              ErrorCode::limit_exceeded);
    wait(coordinator.remove_tenant("tenant"));
  }
}

// Keeps only what the documentation of release 0.1.0 describes.
class ReleasedStore : public ForwardingStore {
 public:
  ReleasedStore() : ForwardingStore(make_in_memory_store()) {}

  awaitable<bool> commit(const std::vector<LogWrite>& writes, const Lease& lease) override {
    std::vector<LogWrite> reduced;
    for (const LogWrite& write : writes) {
      reduced.push_back({write.key, write.position, write.entries});
      if (write.state) reduced.back().state = LogState{write.state->status, write.state->agent, write.state->meta};
    }
    co_return co_await ForwardingStore::commit(reduced, lease);
  }
};

// Offers a coordinator, but still drops the members that come with one.
class IncompleteStore final : public ForwardingStore {
 public:
  explicit IncompleteStore(const Memory& store) : ForwardingStore(store), coordinator_(store->get_coordinator()) {}

  awaitable<bool> commit(const std::vector<LogWrite>& writes, const Lease& lease) override {
    std::vector<LogWrite> reduced = writes;
    for (LogWrite& write : reduced) {
      write.inbox_length.reset();
      write.delay.reset();
      if (write.state) write.state->has_session = false;
    }
    co_return co_await ForwardingStore::commit(reduced, lease);
  }
  BaseCoordinator* get_coordinator() override { return coordinator_; }

 private:
  BaseCoordinator* coordinator_;
};

TEST(CheckMemory, AcceptsAStoreWithoutACoordinator) {
  EXPECT_THAT(wait(check_memory(std::make_shared<ReleasedStore>())), IsEmpty());
}

TEST(CheckMemory, NamesTheCoordinatorContractsThatAStoreBreaks) {
  EXPECT_THAT(wait(check_memory(std::make_shared<IncompleteStore>(make_in_memory_store()))),
              AllOf(Contains(HasSubstr("inbox_length")), Contains(HasSubstr("delayed run")),
                    Contains(HasSubstr("has_session"))));
}

}  // namespace
}  // namespace libagent::testing
