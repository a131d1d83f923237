#include "store/sqlite/store_connection.hpp"
#include "store_support.hpp"

#include <libagent/core/coordinator.hpp>
#include <libagent/core/text.hpp>

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

namespace libagent::testing {
namespace {

class SqliteFiles : public ::testing::Test {
 protected:
  // Reads through SQLite's descriptor, because closing another would drop this process's locks on the file.
  bool has_text(std::string_view text) const {
    const sqlite::Database database(path, SQLITE_OPEN_READONLY);
    sqlite3_file* file = sqlite::get_main_file(database);
    std::string bytes(std::filesystem::file_size(path), '\0');
    file->pMethods->xRead(file, bytes.data(), static_cast<int>(bytes.size()), 0);
    std::ostringstream wal;
    wal << std::ifstream(path + "-wal").rdbuf();
    return (bytes + wal.str()).find(text) != std::string::npos;
  }

  void store_secret_session(const Memory& store) const {
    const std::string padding(30'000, 'x');
    wait(store->claim(session_key("s"), hour_lease("A")));
    const LogState state{RunStatus::none, "", "SECRET"};
    ASSERT_TRUE(
        wait(store->commit({{session_key("s"), 0, {"SECRET", padding + "SECRET" + padding}, state}}, {"A", 0ms})));
    ASSERT_TRUE(has_text("SECRET"));
  }

  TemporaryDirectory directory;
  std::string path = directory / "store.db";
};

TEST_F(SqliteFiles, KeepNoRemovedText) {
  const Memory store = open_sqlite_store(path);
  BaseCoordinator& coordinator = *store->get_coordinator();
  const std::vector<std::function<void()>> removals = {
      [&] { wait(store->remove(session_key("s"))); }, [&] { wait(store->expire(LogKind::session, 0ms, "tenant")); },
      [&] { wait(coordinator.truncate_log(session_key("s"), 0, "", "A")); },
      [&] { wait(coordinator.remove_tenant("tenant")); }};
  const std::string encoded_signal = base64_encode("ssssssssssss");
  for (const auto& remove : removals) {
    store_secret_session(store);
    coordinator.publish("topic", std::string(100, 's'));
    ASSERT_TRUE(comes_true([&] { return has_text(encoded_signal); }));
    remove();
    EXPECT_FALSE(has_text("SECRET"));
    EXPECT_FALSE(has_text(encoded_signal));
  }
  wait(store->put(document_key("k"), "SECRET"));
  wait(store->erase(document_key("k")));
  EXPECT_FALSE(has_text("SECRET"));
}

// Interleaved rows of varying sizes make SQLite move rows between pages when their neighbours are deleted.
TEST_F(SqliteFiles, KeepNoCopyOfARowThatSqliteHasMoved) {
  constexpr std::size_t session_count = 120;
  const Memory store = open_sqlite_store(path);
  const auto make_marker = [](const LogKey& key) { return "SECRET" + key.id + "#"; };
  std::mt19937 random(1);
  const auto make_text = [&](const LogKey& key, std::size_t max_marker_count) {
    std::string text;
    for (std::size_t count = 1 + random() % max_marker_count; count > 0; --count) text += make_marker(key);
    return text;
  };
  std::vector<LogWrite> writes;
  for (std::size_t i = 0; i < session_count; ++i) {
    writes.push_back({session_key(std::to_string(i * 7 % session_count))});
    wait(store->claim(writes.back().key, hour_lease("A")));
  }
  for (int round = 20; round > 0; --round) {
    for (LogWrite& write : writes) {
      write.position += write.entries.size();
      write.entries.assign(random() % 2 + (round == 1 ? 1 : 0), make_text(write.key, 60));
      write.state = LogState{RunStatus::none, "", make_text(write.key, 30)};
    }
    ASSERT_TRUE(wait(store->commit(writes, {"A", round > 1 ? 1h : 0h})));
  }
  for (const LogWrite& write : writes) {
    EXPECT_EQ(wait(store->read(write.key, write.position, 9)), write.entries);
    ASSERT_TRUE(wait(store->remove(write.key)));
    EXPECT_FALSE(has_text(make_marker(write.key))) << write.key.id;
  }
  sqlite::Database database(path, SQLITE_OPEN_READONLY);
  auto check = database.prepare("PRAGMA integrity_check");
  ASSERT_TRUE(check.step());
  EXPECT_EQ(check.text(0), "ok");
}

TEST_F(SqliteFiles, LoseRemovedTextOnceAReaderHasFinished) {
  const Memory store = open_sqlite_store(path);
  store_secret_session(store);
  sqlite::Database reader(path, SQLITE_OPEN_READONLY);
  reader.execute("BEGIN; SELECT count(*) FROM libagent_entries");
  ASSERT_TRUE(wait(store->remove(session_key("s"))));
  EXPECT_TRUE(has_text("SECRET"));
  wait(store->put(document_key("k"), "The store is not blocked."));
  reader.execute("COMMIT");
  EXPECT_TRUE(comes_true([&] { return !has_text("SECRET"); }));
}

TEST_F(SqliteFiles, AreNotWrittenWhileAnotherConnectionHasTheWriteLock) {
  const Memory store = open_sqlite_store(path, {.timeout = 1h});
  const Memory short_timeout_store = open_sqlite_store(path, {.timeout = 30ms});
  sqlite::OwnersFile checkpointer(path + "-owners", 0600);
  ASSERT_TRUE(checkpointer.lock_writes([] { return false; }));
  EXPECT_EQ(wait(store->get(document_key("k"))), std::nullopt);
  const auto error = failure_of<Error>(short_timeout_store->put(document_key("other"), "v"));
  EXPECT_THAT(error.what(), HasSubstr("locked"));
  EXPECT_TRUE(error.details().retryable);
  checkpointer.unlock_writes();
  wait(store->put(document_key("k"), "v"));
  EXPECT_EQ(wait(store->get(document_key("k"))), "v");
}

TEST_F(SqliteFiles, GiveTheWriteLockToAWaiterBeforeItsLastHolder) {
  sqlite::OwnersFile holder(path, 0600);
  sqlite::OwnersFile waiter(path, 0600);
  const auto give_up = [] { return false; };
  ASSERT_TRUE(holder.lock_writes(give_up));
  EXPECT_TRUE(waiter.lock_writes([&] {
    holder.unlock_writes();
    return !holder.lock_writes(give_up);
  }));
}

TEST_F(SqliteFiles, AreNotSyncedForSignals) {
  const Memory store = open_sqlite_store(path);
  auto connection = sqlite::open_unsynced_connection(path);
  auto setting = connection.prepare("PRAGMA synchronous");
  ASSERT_TRUE(setting.step());
  EXPECT_EQ(setting.integer(0), 1);  // NORMAL, which in WAL mode syncs only checkpoints.

  // The synced connection runs only on this executor, which never runs.
  asio::io_context stopped;
  const Memory publisher = open_sqlite_store(path, {.executor = stopped.get_executor()});
  publisher->get_coordinator()->publish("topic", std::string(100, 's'));
  EXPECT_TRUE(comes_true([&] { return has_text(base64_encode("ssssssssssss")); }));
}

TEST_F(SqliteFiles, AreNamedWithoutTheModeParameter) {
  const std::string url = "sqlite:" + path + "?mode=rwc";
  open_memory(url);
  EXPECT_EQ(sqlite_path(url), path);
  EXPECT_TRUE(std::filesystem::exists(path));
  EXPECT_FALSE(std::filesystem::exists(path + "?mode=rwc"));
}

TEST_F(SqliteFiles, AreNotCreatedForAnyOtherParameter) {
  for (const char* parameters : {"?", "?mode=ro", "?mode=rwc&key=hunter2", "?vfs=/hunter2/x"}) {
    const Error error = thrown_by([&] { open_memory("sqlite://" + path + parameters); });
    EXPECT_EQ(error.code(), ErrorCode::invalid_config) << parameters;
    EXPECT_THAT(error.what(), AllOf(HasSubstr("?mode=rwc"), Not(HasSubstr("hunter2"))));
  }
  EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
}

TEST_F(SqliteFiles, StillOpenWithAQuestionMarkInTheirPath) {
  for (const std::string& name : {path + "?mode=rwc", path + "?cache=shared"}) {
    wait(open_sqlite_store(name)->put(document_key("k"), name));
    const std::string url = "sqlite:" + name;
    EXPECT_EQ(sqlite_path(url), name);
    EXPECT_EQ(wait(open_memory(url)->get(document_key("k"))), name);
  }
  std::filesystem::create_directory(directory / "a?b");
  open_memory("sqlite:" + directory / "a?b/new.db?mode=rwc");
  EXPECT_TRUE(std::filesystem::exists(directory / "a?b/new.db"));
}

}  // namespace
}  // namespace libagent::testing
