#include "store/sqlite/store_connection.hpp"
#include "store_support.hpp"

#include <filesystem>
#include <fstream>
#include <latch>
#include <sstream>
#include <thread>

namespace libagent::testing {
namespace {

namespace fs = std::filesystem;

class SqliteStore : public ::testing::Test {
 protected:
  sqlite::Database connect() const { return {path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE}; }

  void fill() const {
    const Memory store = open_sqlite_store(path);
    wait(store->put(document_key("k"), std::string(50'000, 'x')));
    wait(append_entries(store, "s", 3));
  }

  // The -shm file is an index of the log, which any reader rebuilds.
  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> contents;
    for (const auto& file : fs::directory_iterator(folder.path())) {
      if (file.path() == path + "-shm") continue;
      std::ostringstream bytes;
      bytes << std::ifstream(file.path()).rdbuf();
      contents[file.path().filename()] = bytes.str();
    }
    return contents;
  }

  void expect_refusal(const char* reason) const {
    const auto before = files();
    const Error error = thrown_by([&] { open_sqlite_store(path); });
    EXPECT_EQ(error.code(), ErrorCode::store);
    EXPECT_THAT(error.what(), AllOf(HasSubstr(path), HasSubstr(reason)));
    EXPECT_TRUE(files() == before) << reason;
  }

  TemporaryDirectory folder;
  std::string path = folder / "store.db";
};

TEST_F(SqliteStore, KeepsItsDataAndIsClosedWithItsLastHandle) {
  fill();
  EXPECT_FALSE(fs::exists(path + "-wal"));
  EXPECT_THAT(wait(open_memory("sqlite://" + path)->read(session_key("s"), 0, 9)), ElementsAre("0", "1", "2"));
}

TEST_F(SqliteStore, KeepsItsFilesPrivate) {
  std::ofstream(folder / "empty.db").flush();
  for (const auto& file : {path, folder / "empty.db"}) {
    const Memory store = open_sqlite_store(file);
    wait(store->put(document_key("k"), "v"));
    for (const char* ending : {"", "-wal", "-shm", "-owners"}) {
      EXPECT_EQ(fs::status(file + ending).permissions(), fs::perms::owner_read | fs::perms::owner_write) << ending;
    }
  }
}

TEST_F(SqliteStore, RefusesANewerFormatEvenIfOnlyItsLogSaysSo) {
  fill();
  {
    auto database = connect();
    sqlite3_db_config(database.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    database.execute("PRAGMA user_version = 3");
  }
  expect_refusal("format version 3");
  connect().execute("PRAGMA wal_checkpoint");
  expect_refusal("format version 3");
}

TEST_F(SqliteStore, RefusesWhatIsNotAStore) {
  connect().execute("CREATE TABLE orders (id)");
  expect_refusal("another application's");
  for (const char* text : {"x", "Dear diary, this is not a database."}) {
    std::ofstream(path) << text;
    expect_refusal("not a SQLite database");
  }
  EXPECT_THAT(thrown_by([&] { open_sqlite_store(folder.path()); }).what(), HasSubstr("not a regular file"));
  EXPECT_THAT(thrown_by([&] { open_sqlite_store(folder / "no/store.db"); }).what(), HasSubstr("No such file"));
}

TEST_F(SqliteStore, RefusesADamagedFile) {
  fill();
  const std::string whole = files().at("store.db");
  for (const std::size_t kept : {whole.size() - 1, whole.size() - 4096, std::size_t{4096}, std::size_t{50}}) {
    std::ofstream(path) << whole.substr(0, kept);
    expect_refusal("damaged");
  }
  std::ofstream(path) << std::string(whole).replace(4096, 4096, 4096, '\xff');
  expect_refusal("damaged");
  const Memory unchecked = open_sqlite_store(path, {.max_checked_bytes = 0});
  EXPECT_THAT(failure_of<Error>(unchecked->find(session_key("s"))).what(), HasSubstr("damaged"));
}

TEST_F(SqliteStore, IsSharedByAllWhoRaceToCreateIt) {
  std::latch ready(6);
  {
    std::vector<std::jthread> threads;
    threads.reserve(6);
    for (int i = 0; i < 6; ++i) {
      threads.emplace_back([&, i] {
        ready.arrive_and_wait();
        EXPECT_TRUE(wait(append_entries(open_sqlite_store(path), std::to_string(i), 5)));
      });
    }
  }
  EXPECT_THAT(wait(open_sqlite_store(path)->list(session_key(""), 10)), SizeIs(6));
}

TEST_F(SqliteStore, EndsALeaseWhenItsStoreIsClosedAndNoSooner) {
  Memory first = open_sqlite_store(path);
  fs::create_symlink(path, folder / "link.db");
  const Memory second = open_sqlite_store(folder / "link.db");
  wait(append_entries(first, "s", 1));
  EXPECT_FALSE(wait(second->claim(session_key("s"), hour_lease("B"))));
  first.reset();
  EXPECT_TRUE(wait(second->claim(session_key("s"), hour_lease("B"))));
}

TEST_F(SqliteStore, EndsTheLeaseOfAKilledProcessAtOnce) {
  const auto write_and_die = [&] {
    asio::io_context context;  // A forked child has none of the pool's threads.
    const Memory store = open_sqlite_store(path, {.executor = context.get_executor()});
    asio::co_spawn(context, append_entries(store, "s", 2), [](std::exception_ptr, bool) { raise(SIGKILL); });
    context.run();
  };
  EXPECT_EXIT(write_and_die(), ::testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(wait(open_sqlite_store(path)->claim(session_key("s"), hour_lease("B"))).value().length, 2);
}

TEST_F(SqliteStore, WaitsForALockWithoutHoldingTheLoop) {
  const Memory patient = open_sqlite_store(path, {.timeout = 1h});
  const Memory hasty = open_sqlite_store(path, {.timeout = 30ms});
  auto rival = connect();
  rival.execute("BEGIN IMMEDIATE");
  EXPECT_EQ(wait(patient->get(document_key("k"))), std::nullopt);
  const auto error = failure_of<Error>(hasty->put(document_key("other"), "v"));
  EXPECT_THAT(error.what(), HasSubstr("locked"));
  EXPECT_TRUE(error.details().retryable);
  EXPECT_TRUE(ends_cancelled_once_stuck(patient->put(document_key("k"), "cancelled")));
  rival.execute("COMMIT");
  wait(patient->put(document_key("k"), "last"));
  EXPECT_EQ(wait(patient->get(document_key("k"))), "last");
}

TEST_F(SqliteStore, CommitsAllThatIsWaitingInOneTurnOfTheHostsExecutor) {
  asio::io_context loop;
  asio::io_context worker;
  const Memory store = open_sqlite_store(path, {.executor = worker.get_executor()});
  const DocumentKey key = document_key("k");
  const std::string value = "v";
  int done = 0;
  for (int i = 0; i < 100; ++i) {
    asio::co_spawn(loop, store->put(key, value), [&](std::exception_ptr error) { done += error ? 0 : 1; });
  }
  loop.poll();
  EXPECT_EQ(done, 0);
  EXPECT_EQ(worker.run(), 1);
  loop.run();
  EXPECT_EQ(done, 100);
}

TEST_F(SqliteStore, ReportsAFullDiskAndGoesOn) {
  sqlite::StoreConnection connection(path, {}, {});
  connection.database().execute("PRAGMA max_page_count = 20");
  const auto put = [&](std::size_t bytes) {
    sqlite::Operation operation;
    operation.transaction = {{sql::Query::put, {"t", "run", "r", "space", "k", std::string(bytes, 'x')}}};
    connection.run(std::array{&operation});
    return operation.error;
  };
  EXPECT_EQ(put(1'000'000).value().code(), ErrorCode::limit_exceeded);
  EXPECT_FALSE(put(10));
}

TEST_F(SqliteStore, PlansNoScanAndNoSort) {
  sqlite::StoreConnection connection(path, {}, {});
  for (std::size_t i = 0; i < sql::query_count; ++i) {
    const std::string text = sql::query_text(static_cast<sql::Query>(i), sqlite::dialect);
    auto plan = connection.database().prepare("EXPLAIN QUERY PLAN " + text);
    while (plan.step()) {
      EXPECT_THAT(std::string(plan.text(3)), Not(::testing::ContainsRegex("SCAN libagent|TEMP B-TREE"))) << text;
    }
  }
}

}  // namespace
}  // namespace libagent::testing
