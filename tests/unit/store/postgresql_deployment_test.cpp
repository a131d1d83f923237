#include "postgresql_support.hpp"

namespace libagent::testing {
namespace {

using PostgresqlDeployment = PostgresqlDatabaseTest;

// Counts the signals of one topic that a handle receives.
class SignalCounter {
 public:
  explicit SignalCounter(Memory store)
      : store_(std::move(store)),
        subscription_(store_->get_coordinator()->subscribe("topic", [this](std::string_view) { ++count_; })) {}

  // Publishes repeatedly, because a signal may be lost.
  bool receives_from(const Memory& publisher) {
    const int initial_count = count_;
    return comes_true([&] {
      publisher->get_coordinator()->publish("topic", "payload");
      return count_ > initial_count;
    });
  }

 private:
  Memory store_;
  std::atomic<int> count_ = 0;
  Subscription subscription_;
};

TEST_F(PostgresqlDeployment, WorksThroughPgBouncerAndLeavesNothingInItsSession) {
  const PgBouncer pooler(server, 1);
  const std::string pooled_url = pooler.make_url(url);
  const Memory first = open_memory(pooled_url);
  const Memory second = open_memory(pooled_url);
  SignalCounter counter(second);
  EXPECT_THAT(wait(check_memory(first)), IsEmpty());
  std::vector<asio::awaitable<bool>> writers;
  writers.reserve(20);
  for (int i = 0; i < 20; ++i) writers.push_back(append_entries(i % 2 == 0 ? first : second, std::to_string(i), 5));
  EXPECT_THAT(run_concurrently(std::move(writers)), ::testing::Each("true"));
  EXPECT_TRUE(counter.receives_from(first));
  // The pool has one server connection, so this query runs in the session that the stores used.
  EXPECT_EQ(run_postgres_sql(pooled_url, R"(
    SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
    UNION ALL SELECT name FROM pg_prepared_statements UNION ALL SELECT pg_listening_channels()
    UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"),
            "");
  const Error rejection = get_read_error(open_postgresql_store(pooled_url, {.password = "incorrect"}));
  EXPECT_FALSE(rejection.details().retryable) << rejection.what();
}

TEST_F(PostgresqlDeployment, OverridesTheDatabasesIsolationAndSyncInEachTransaction) {
  wait(open_memory(url)->get(document_key("k")));
  run_postgres_sql(url, "ALTER DATABASE " + database + " SET default_transaction_isolation = serializable;" +
                            "ALTER DATABASE " + database + " SET synchronous_commit = off;" + R"(
    ALTER TABLE libagent_documents ADD settings text
      DEFAULT current_setting('transaction_isolation') || ', ' || current_setting('synchronous_commit'))");
  wait(open_memory(url)->put(document_key("k"), "v"));
  EXPECT_EQ(run_postgres_sql(url, "SELECT settings FROM libagent_documents"), "read committed, on");
}

TEST_F(PostgresqlDeployment, ListensAgainAfterLosingItsConnection) {
  const Memory publisher = open_memory(url);
  SignalCounter counter(open_memory(url));
  EXPECT_TRUE(counter.receives_from(publisher));
  terminate_store_connections();
  EXPECT_TRUE(counter.receives_from(publisher));
  EXPECT_TRUE(counter.receives_from(publisher));
}

TEST(PostgresqlFailover, SkipsAStandbyAndFollowsItsPromotionWithoutLosingACommit) {
  PostgresServer primary;
  PostgresServer standby(&primary);
  const std::string url = primary.make_url(standby.get_host() + "," + primary.get_host(), "postgres");
  const Memory store = open_memory(url);
  SignalCounter counter(open_memory(url));
  wait(store->put(document_key("k"), "v"));
  const Memory reader = open_memory(standby.url() + "?target_session_attrs=any");
  EXPECT_TRUE(
      comes_true([&] { return !run_postgres_sql(standby.url(), "SELECT to_regclass('libagent_format')").empty(); }));
  EXPECT_TRUE(comes_true([&] { return wait(reader->get(document_key("k"))) == "v"; }));

  // Commits now wait for the standby, and signals must not. A publisher sends one batch at a time.
  standby.stop();
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(counter.receives_from(store));
  standby.start();

  EXPECT_TRUE(wait(append_entries(store, "before", 3)));
  primary.stop();
  const std::jthread promoter([&] { standby.promote(); });
  EXPECT_THAT(wait(store->read(session_key("before"), 0, 9)), SizeIs(3));
  EXPECT_TRUE(wait(append_entries(store, "after", 3)));
  EXPECT_TRUE(counter.receives_from(store));
}

}  // namespace
}  // namespace libagent::testing
