#include "store/postgresql/session.hpp"
#include "store_support.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <thread>

namespace libagent::testing {
namespace {

class PostgresqlStore : public ::testing::Test {
 protected:
  static Error failure_of_get(const Memory& store) { return failure_of<Error>(store->get(document_key("k"))); }

  // Runs `count` writers at once, and says how many had every commit accepted.
  static int write_at_once(const Memory& store, int count, std::size_t entries) {
    asio::io_context context;
    int succeeded = 0;
    for (int i = 0; i < count; ++i) {
      asio::co_spawn(context, append_entries(store, std::to_string(i), entries),
                     [&](std::exception_ptr error, bool held) { succeeded += !error && held ? 1 : 0; });
    }
    context.run();
    return succeeded;
  }

  PostgresServer& server = PostgresServer::shared();
  std::string url = server.fresh_database();
};

TEST_F(PostgresqlStore, IsSharedByReplicasThatRaceToMakeItsTables) {
  {
    std::vector<std::jthread> replicas;
    replicas.reserve(4);
    for (const char* id : {"a", "b", "c", "d"}) {
      replicas.emplace_back([&, id] { EXPECT_TRUE(wait(append_entries(open_memory(url), id, 2))); });
    }
  }
  EXPECT_EQ(run_postgres_sql(url, "SELECT count(*), (SELECT version FROM libagent_format) FROM libagent_entries"),
            "8|2");
}

TEST_F(PostgresqlStore, KeepsToItsNumberOfConnections) {
  const Memory store = open_postgresql_store(url, {.max_connections = 3});
  EXPECT_EQ(write_at_once(store, 40, 2), 40);
  EXPECT_EQ(run_postgres_sql(url,
                             "SELECT count(*) FROM pg_stat_activity "
                             "WHERE application_name = 'libagent' AND datname = current_database()"),
            "3");
}

TEST_F(PostgresqlStore, LosesAndDoublesNothingThroughARestart) {
  const Memory store = open_postgresql_store(url, {.max_connections = 4, .timeout = 2min});
  wait(store->put(document_key("k"), "v"));
  std::jthread restarter([&] {
    while (!wait(store->find(session_key("0")))) std::this_thread::yield();
    server.restart();
  });
  EXPECT_EQ(write_at_once(store, 8, 100), 8);
  restarter.join();
  EXPECT_EQ(run_postgres_sql(url, "SHOW fsync"), "on");
  EXPECT_EQ(wait(store->get(document_key("k"))), "v");
  EXPECT_THAT(wait(store->list(session_key(""), 9)), ::testing::Each(::testing::Field(&LogInfo::length, 100)));
  EXPECT_THAT(wait(store->read(session_key("7"), 0, 999)), SizeIs(100));
}

TEST_F(PostgresqlStore, RetriesForABoundedTimeOnlyIfTheServerHasEverAnswered) {
  const Memory known = open_postgresql_store(url, {.timeout = 3s});
  wait(open_memory(url)->put(document_key("k"), "v"));
  wait(known->get(document_key("k")));
  server.stop();
  const Error gave_up = failure_of_get(known);
  const Error at_once = failure_of_get(open_postgresql_store(url, {.timeout = 1h}));
  server.start();
  EXPECT_THAT(gave_up.what(), AllOf(HasSubstr("no answer within 3000 ms"), HasSubstr("refused")));
  EXPECT_TRUE(gave_up.details().retryable);
  EXPECT_THAT(at_once.what(), HasSubstr("refused"));
  EXPECT_EQ(wait(known->get(document_key("k"))), "v");
}

TEST_F(PostgresqlStore, FailsAtOnceForABadPasswordOrDatabaseAndQuotesNoPassword) {
  const Error refused = failure_of_get(open_postgresql_store(url, {.password = "hunter2", .timeout = 1h}));
  EXPECT_EQ(refused.code(), ErrorCode::store);
  EXPECT_FALSE(refused.details().retryable);
  EXPECT_THAT(refused.what(), AllOf(HasSubstr("authentication failed"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(failure_of_get(open_memory(server.url(server.password()))).what(),
              AllOf(HasSubstr("does not exist"), Not(HasSubstr(server.password()))));
}

TEST_F(PostgresqlStore, GivesUpOnASilentServerAndCanBeCancelledMeanwhile) {
  asio::io_context context;
  const asio::ip::tcp::acceptor silent(context, {asio::ip::address_v4::loopback(), 0});
  const std::string there = "postgresql://u:p@127.0.0.1:" + std::to_string(silent.local_endpoint().port()) + "/d";
  EXPECT_THAT(failure_of_get(open_postgresql_store(there, {.timeout = 1h, .connect_timeout = 30ms})).what(),
              HasSubstr("cannot connect: no answer within 30 ms"));
  const Memory patient = open_postgresql_store(there, {.timeout = 1h, .connect_timeout = 1h});
  EXPECT_TRUE(ends_cancelled_once_stuck(patient->put(document_key("k"), "v")));
}

TEST_F(PostgresqlStore, AStuckStatementEndsAtTheDeadlineOrOnCancellation) {
  const Memory patient = open_postgresql_store(url, {.max_connections = 1, .timeout = 1h});
  wait(patient->put(document_key("k"), "v"));
  {
    const postgresql::Handle rival(PQconnectdb(url.c_str()), PQfinish);
    PQclear(PQexec(rival.get(), "BEGIN; LOCK libagent_documents"));
    EXPECT_EQ(failure_of_get(open_postgresql_store(url, {.timeout = 200ms})).code(), ErrorCode::store);
    EXPECT_TRUE(ends_cancelled_once_stuck(patient->put(document_key("other"), "v")));
  }
  EXPECT_EQ(wait(patient->get(document_key("k"))), "v");
}

TEST_F(PostgresqlStore, RefusesANewerFormatAndAnEncodingThatLosesText) {
  run_postgres_sql(url, "CREATE TABLE libagent_format AS SELECT 3 AS version");
  EXPECT_THAT(failure_of_get(open_memory(url)).what(), HasSubstr("format version 3"));
  EXPECT_EQ(run_postgres_sql(url, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"), "1");
  EXPECT_THAT(failure_of_get(open_memory(server.fresh_database("TEMPLATE template0 ENCODING LATIN1"))).what(),
              HasSubstr("must be UTF8"));
}

TEST_F(PostgresqlStore, UsesTheSchemaOfItsUrlPrintsNoNoticeAndCutsNoIdAtANul) {
  run_postgres_sql(url, "CREATE SCHEMA agents");
  ::testing::internal::CaptureStderr();
  const Memory store = open_memory(url + "?options=-csearch_path%3Dagents%20-cclient_min_messages%3Ddebug5");
  wait(store->put(document_key("k"), "v"));
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(failure_of<Error>(store->put(document_key(std::string("k\0x", 3)), "w")).code(), ErrorCode::store);
  EXPECT_EQ(run_postgres_sql(url, "SELECT key, value FROM agents.libagent_documents"), "k|v");
}

// On empty tables, where a scan looks cheapest and the plan is kept.
TEST_F(PostgresqlStore, PlansNoScanAndNoSort) {
  wait(open_memory(url)->get(document_key("k")));
  run_postgres_sql(url, "ANALYZE");
  for (std::size_t i = 0; i < sql::query_count; ++i) {
    const std::string text = sql::query_text(static_cast<sql::Query>(i), postgresql::dialect);
    std::string arguments;
    for (int n = 1; text.find("$" + std::to_string(n)) != std::string::npos; ++n)
      arguments += n > 1 ? ", NULL" : "(NULL";
    if (!arguments.empty()) arguments += ")";
    const std::string plan = run_postgres_sql(url, std::string("SELECT ")
                                                       .append(postgresql::planner_settings)
                                                       .append("; PREPARE q AS ")
                                                       .append(text)
                                                       .append("; EXPLAIN EXECUTE q")
                                                       .append(arguments));
    // A key that is only filtered on is one that the chosen index does not narrow down.
    EXPECT_THAT(plan,
                Not(::testing::ContainsRegex("Seq Scan|Sort|Filter:[^\n]*[(](tenant|kind|id|agent|log|key) [=>]")))
        << text;
  }
}

TEST_F(PostgresqlStore, ConnectsWhileSlowToolsHaveEveryPlaceOfThePool) {
  asio::io_context io;
  const auto done = std::make_shared<std::atomic<bool>>(false);
  const auto slow = [done](const std::stop_token& /*stop*/) { done->wait(false); };
  for (int i = 0; i < 4; ++i) asio::co_spawn(io, BlockingExecutor().run(slow), asio::detached);
  io.poll();
  EXPECT_NO_THROW(wait(open_memory(PostgresServer::shared().fresh_database())->get(document_key("k"))));
  *done = true;
  done->notify_all();
  io.run();
}

}  // namespace
}  // namespace libagent::testing
