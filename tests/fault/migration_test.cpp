#include "fault/store_fixture.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/use_future.hpp>

#include <list>

namespace libagent::testing {
namespace {

constexpr const char* generated_run_id = "run_0123456789abcdefghijKLMN";

class MigrationTest : public StoreFixtureTest {
 protected:
  void SetUp() override {
    load_fixture(1);
    copy_run("paused", generated_run_id, "finished");
  }

  void copy_run(const std::string& source_id, const std::string& id, const std::string& status) const {
    const std::string source = " WHERE kind = 'run' AND id = '" + source_id + "'";
    run_sql(
        "INSERT INTO libagent_logs (tenant, kind, id, length, status, agent, updated, leased_until) SELECT '', kind, "
        "'" +
        id + "', length, '" + status + "', agent, updated, 0 FROM libagent_logs" + source +
        "; INSERT INTO libagent_entries SELECT (SELECT max(number) FROM libagent_logs), position, entry "
        "FROM libagent_entries WHERE log = (SELECT number FROM libagent_logs" +
        source + ")");
  }

  // Sets the first entry of the run that was copied last.
  void set_first_entry(const std::string& expression) const {
    run_sql("UPDATE libagent_entries SET entry = " + expression +
            " WHERE position = 0 AND log = (SELECT max(number) FROM libagent_logs)");
  }

  std::string get_version() const {
    return run_sql(on_sqlite() ? "PRAGMA user_version" : "SELECT version FROM libagent_format");
  }

  std::string describe_schema() const {
    if (on_sqlite()) return run_sql("SELECT name, sql FROM sqlite_schema ORDER BY name");
    return run_sql(R"(SELECT concat_ws(' ', table_name, column_name, data_type, collation_name, column_default)
                      FROM information_schema.columns WHERE table_schema = 'public'
                      UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
                      UNION ALL SELECT proname FROM pg_proc WHERE proname LIKE 'libagent%' ORDER BY 1)");
  }

  // The migration's last statement inserts a document, and so runs this action. On SQLite the action first overflows
  // the page cache, which puts the uncommitted pages into the WAL.
  void slow_down_migration(bool is_endless) const {
    if (on_sqlite()) {
      run_sql(std::string(R"(CREATE TABLE ballast (bytes); CREATE TRIGGER slow AFTER INSERT ON libagent_documents BEGIN
                               INSERT INTO ballast VALUES (zeroblob(8000000));
                               SELECT count(*) FROM (WITH RECURSIVE series(n) AS (
                                 SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE )") +
              (is_endless ? "true" : "n < 2000000") + ") SELECT n FROM series); END");
    } else {
      run_sql(std::string("CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(") +
              (is_endless ? "60" : "0.3") + R"(); RETURN NULL; END';
              CREATE TRIGGER slow AFTER INSERT ON libagent_documents FOR EACH ROW EXECUTE FUNCTION slow())");
    }
  }

  bool is_migration_blocked() const {
    if (!on_sqlite()) return run_sql(std::string("SELECT count(*)") + blocked_backends) == "1";
    std::error_code missing;
    return std::filesystem::file_size(sqlite_file + "-wal", missing) > 4'000'000 && !missing;
  }

  static constexpr const char* blocked_backends =
      " FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
};

LogState get_run_state(const Memory& memory, const std::string& id) {
  return wait(memory->find({"", LogKind::run, id})).value().state;
}

void expect_workers_finish(const Agent& agent, const Memory& memory, const std::vector<LogKey>& runs) {
  asio::io_context context;
  asio::co_spawn(context, Worker(AgentDirectory().add(agent), {.poll_interval = 10ms}).run(), asio::detached);
  for (const LogKey& run : runs) {
    EXPECT_TRUE(comes_true([&] {
      // On the worker's loop, since that may hold the store's permit to connect and so must keep running.
      auto log = asio::co_spawn(context, memory->find(run), asio::use_future);
      while (log.wait_for(0ms) != std::future_status::ready) context.run_for(10ms);
      return log.get().value().state.status == RunStatus::finished;
    })) << run.id;
  }
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Stores, MigrationTest, sql_stores(), sql_store_name);

TEST_P(MigrationTest, WorkersFinishThePausedQueuedAndInterruptedRunsInSessionOrder) {
  copy_run("queued", "behind", "queued");
  set_first_entry(R"(replace(entry, '"session_id":""', '"session_id":"waiting"'))");
  const Memory memory = open_memory(shop.url);
  EXPECT_EQ(get_run_state(memory, "paused"), (LogState{RunStatus::paused, "shop", "", "waiting", true}));
  EXPECT_EQ(get_run_state(memory, "behind"), (LogState{RunStatus::queued, "shop", "", "waiting", false}));
  EXPECT_EQ(get_run_state(memory, "failed").session_id, "");
  EXPECT_EQ(get_version(), "2");

  const Runs runs(memory);
  expect_workers_finish(agent(memory), memory, {{"acme", LogKind::run, "queued"}, {"", LogKind::run, "interrupted"}});
  EXPECT_EQ(get_run_state(memory, "behind").status, RunStatus::queued);
  wait(runs.decide("paused", Decision::approve(wait(runs.get("paused")).pending.at(0).call_id)));
  expect_workers_finish(agent(memory), memory, {{"", LogKind::run, "paused"}, {"", LogKind::run, "behind"}});
  expect_session_holds(memory, "waiting", {wait(runs.get("paused")).result, wait(runs.get("behind")).result});
}

TEST_P(MigrationTest, ToleratesCorruptEntriesAndEscapes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"data":{"metadata":{"session_id":"x","nul":"\u0000"},"session_id":"a\\u0000\"\u00e9"}})", "a\\u0000\"é"},
      {R"({"data":{"metadata":{"n":1e999},"session_id":"b"}})", "b"},
      {R"({"data":{"session_id":"c")", ""},
      {R"({"data":{"session_id":null}})", ""},
      {std::string(100'000, '['), ""},
      {"", ""}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    copy_run("queued", "case" + std::to_string(i), "queued");
    set_first_entry("'" + cases[i].first + "'");
  }
  run_sql("UPDATE libagent_logs SET meta = 'not JSON' WHERE id = 'cut'");
  const Memory memory = open_memory(shop.url);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(get_run_state(memory, "case" + std::to_string(i)).session_id, cases[i].second) << i;
  }
  EXPECT_EQ(get_run_state(memory, "interrupted").session_id, "cut");
}

TEST_P(MigrationTest, ASessionOwnsOnlyTheJournalsOfItsTurnsWithoutARunId) {
  copy_run("paused", "run_0123456789abcdefghij-LMN", "finished");
  copy_run("queued", "run_submitted0abcdefghijKLMN", "finished");
  set_first_entry(R"(replace(entry, '"session_id":""', '"session_id":"waiting"'))");
  copy_run("paused", "run_orphaned00abcdefghijKLMN", "finished");
  set_first_entry(R"(replace(entry, '"waiting"', '"removed"'))");
  const Memory memory = open_memory(shop.url);
  const LogKey owned_run{"", LogKind::run, generated_run_id};
  ASSERT_TRUE(wait(memory->find(owned_run)));
  EXPECT_EQ(run_sql("SELECT id, key, value FROM libagent_documents WHERE space = 'libagent.runs'"),
            "waiting|" + owned_run.id + "|true");
  ASSERT_TRUE(wait(memory->remove({"", LogKind::session, "waiting"})));
  EXPECT_FALSE(wait(memory->find(owned_run)));
}

TEST_P(MigrationTest, AKillLeavesFormat1Unchanged) {
  slow_down_migration(true);
  const std::string schema = describe_schema();
  const std::string logs = run_sql("SELECT * FROM libagent_logs ORDER BY number");
  Process child(shop.child("talk", {"a", "1"}));
  ASSERT_TRUE(comes_true([&] { return is_migration_blocked(); }));
  child.send_signal(SIGKILL);
  ASSERT_EQ(child.finish().status, killed_status);
  // The server does not notice the kill while it sleeps, so its process is ended too.
  if (!on_sqlite()) run_sql(std::string("SELECT pg_terminate_backend(pid)") + blocked_backends);
  EXPECT_EQ(get_version(), "1");
  EXPECT_EQ(describe_schema(), schema);
  EXPECT_EQ(run_sql("SELECT * FROM libagent_logs ORDER BY number"), logs);

  run_sql(on_sqlite() ? "DROP TRIGGER slow" : "DROP TRIGGER slow ON libagent_documents");
  EXPECT_EQ(wait(agent(open_memory(shop.url)).resume("queued", {.tenant = "acme"})).output, "q:a-cd");
  EXPECT_EQ(get_version(), "2");
}

TEST_P(MigrationTest, ProcessesThatStartTogetherAllOpenTheStore) {
  slow_down_migration(false);
  std::list<Process> children;
  for (const char* name : {"a", "b", "c"}) children.emplace_back(shop.child("talk", {name, "1"}));
  for (Process& child : children) {
    const ProcessResult result = child.finish();
    EXPECT_EQ(result.status, 0) << result.err;
  }
  EXPECT_EQ(get_version(), "2");
  EXPECT_THAT(wait(Sessions(open_memory(shop.url)).read("s")), SizeIs(18));
}

TEST_P(MigrationTest, ProducesTheSchemaOfANewStore) {
  wait(open_memory(shop.url)->list({}, 1));
  const std::string migrated_schema = describe_schema();
  if (on_sqlite()) {
    std::filesystem::remove(sqlite_file);
  } else {
    run_sql("SET client_min_messages = warning; DROP SCHEMA public CASCADE; CREATE SCHEMA public");
  }
  wait(open_memory(shop.url)->list({}, 1));
  EXPECT_EQ(describe_schema(), migrated_schema);
}

TEST_P(MigrationTest, ANewerFormatIsRejectedUnchanged) {
  run_sql(on_sqlite() ? "PRAGMA user_version = 3" : "UPDATE libagent_format SET version = 3");
  const std::string schema = describe_schema();
  EXPECT_THAT(thrown_by([&] { wait(open_memory(shop.url)->list({}, 1)); }).what(), HasSubstr("format version 3"));
  EXPECT_EQ(get_version(), "3");
  EXPECT_EQ(describe_schema(), schema);
}

}  // namespace libagent::testing
