// Tests the shared SQL store through a driver that can repeat transactions and count their work.
#include "store/sqlite/store_connection.hpp"
#include "store_support.hpp"

#include <libagent/core/coordinator.hpp>

#include <atomic>
#include <mutex>

namespace libagent::testing {
namespace {

class InstrumentedDriver final : public sql::Driver {
 public:
  InstrumentedDriver(const std::string& path, bool repeats) : connection(path, {}, {}), repeats_(repeats) {
    connection.database().execute("PRAGMA synchronous = OFF");
    const auto count_instruction = [](void* count) {
      ++*static_cast<std::size_t*>(count);
      return 0;
    };
    sqlite3_progress_handler(connection.database().get(), 1, count_instruction, &instruction_count);
  }
  ~InstrumentedDriver() override { thread_.stop(); }

  asio::awaitable<sql::Outcome> run(sql::Transaction transaction) override {
    ++transaction_count;
    if (repeats_ && has_repeatable_result(transaction)) run_now(transaction);
    co_return run_now(transaction);
  }
  sql::BackgroundThread& get_background_thread() override { return thread_; }
  asio::awaitable<void> wait_for_signals() override {
    ++wait_count;
    return sql::sleep_until_real_time(Clock::now() + 2ms);
  }

  sqlite::StoreConnection connection;
  std::size_t instruction_count = 0;
  std::atomic<std::size_t> transaction_count = 0;
  std::atomic<std::size_t> wait_count = 0;

 private:
  // docs/stores.md lists these three as returning another result when they are repeated.
  static bool has_repeatable_result(const sql::Transaction& transaction) {
    return std::ranges::none_of(transaction, [](const sql::Call& call) {
      return call.query == sql::Query::erase || call.query == sql::Query::claim_runs ||
             call.query == sql::Query::condemn_if_idle;
    });
  }

  sql::Outcome run_now(const sql::Transaction& transaction) {
    const std::scoped_lock lock(mutex_);
    sqlite::Operation operation;
    operation.transaction = transaction;
    connection.run(std::array{&operation});
    if (operation.error) throw Error(*operation.error);
    return operation.outcome;
  }

  bool repeats_;
  std::mutex mutex_;
  sql::BackgroundThread thread_;
};

class SqlStatements : public ::testing::Test {
 protected:
  Memory open_store(bool repeats) {
    auto owned = std::make_unique<InstrumentedDriver>(directory / "store.db", repeats);
    driver = owned.get();
    return sql::make_store(std::move(owned));
  }

  TemporaryDirectory directory;
  InstrumentedDriver* driver = nullptr;
};

TEST_F(SqlStatements, KeepEveryContractWhenTheDriverRepeatsThem) {
  EXPECT_THAT(wait(check_memory(open_store(true))), IsEmpty());
}

TEST_F(SqlStatements, DeliverASignalOnceWhenTheDriverRepeatsItsInsertion) {
  const Memory reader = open_store(false);
  const Memory publisher = open_store(true);
  std::atomic<int> sum = 0;
  const Subscription subscription = reader->get_coordinator()->subscribe(
      "topic", [&](std::string_view payload) { sum += std::stoi(std::string(payload)); });
  publisher->get_coordinator()->publish("topic", "1");
  ASSERT_TRUE(comes_true([&] { return sum > 0; }));
  publisher->get_coordinator()->publish("topic", "10");
  ASSERT_TRUE(comes_true([&] { return sum > 10; }));
  EXPECT_EQ(sum, 11);
}

TEST_F(SqlStatements, AreNotRunForEachSubscriptionOrWithoutSubscribers) {
  const Memory store = open_store(false);
  for (int i = 0; i < 1000; ++i) store->get_coordinator()->subscribe("topic", [](std::string_view /*payload*/) {});
  const auto wait_on_background_thread = [&] {
    wait(asio::co_spawn(driver->get_background_thread().get_executor(), sql::sleep_until_real_time(Clock::now() + 20ms),
                        asio::use_awaitable));
  };
  wait_on_background_thread();
  wait_on_background_thread();
  const std::size_t wait_count = driver->wait_count;
  EXPECT_LE(driver->transaction_count, wait_count);
  wait_on_background_thread();
  EXPECT_EQ(driver->wait_count, wait_count);
}

TEST_F(SqlStatements, ClaimARunWithoutVisitingDelayedFinishedOrExcludedRuns) {
  const Memory store = open_store(false);
  driver->connection.database().execute(R"(
    WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < 15000)
    INSERT INTO libagent_logs (tenant, kind, id, length, status, agent, updated, leased_until, due)
    SELECT iif(n % 3 = 0, 'excluded', 'tenant'), 'run', n, 1, iif(n % 3 = 1, 'finished', 'queued'), 'agent', 0, 0,
           iif(n % 3 = 2, 1 << 62, NULL) FROM series)");
  const LogKey key{"tenant", LogKind::run, "eligible"};
  wait(store->claim(key, hour_lease("A")));
  wait(store->commit({{key, 0, {"entry"}, LogState{RunStatus::queued, "agent", "", "s"}}}, {"A", 0ms}));
  driver->instruction_count = 0;
  const RunClaimFilter filter{.agent = "agent", .excluded_tenant = "excluded"};
  EXPECT_EQ(wait(store->get_coordinator()->claim_next_run(filter, hour_lease("W"))).value().key, key);
  EXPECT_FALSE(wait(store->get_coordinator()->claim_next_run(filter, hour_lease("W"))));
  EXPECT_THAT(wait(store->get_coordinator()->list_by_status({"", LogKind::run, ""}, RunStatus::failed, 9)), IsEmpty());
  EXPECT_LT(driver->instruction_count, 5000);
}

}  // namespace
}  // namespace libagent::testing
