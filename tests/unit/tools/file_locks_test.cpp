#include "builtin_test_support.hpp"
#include "files/isolated_descriptor.hpp"
#include "files/isolated_thread.hpp"
#include "support/posix/descriptor.hpp"

#ifdef LIBAGENT_WITH_SQLITE
#include "support/sqlite/database.hpp"

#include <libagent/store/sqlite.hpp>
#include <libagent/tools/sqlite_tools.hpp>
#endif

#include <csignal>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace libagent::testing {
namespace {

namespace fs = std::filesystem;

struct flock make_whole_file_lock(short type) {
  struct flock lock{};
  lock.l_type = type;
  return lock;
}

// Asks a second process, because F_GETLK does not report the caller's own locks.
bool is_locked_by_this_process(const std::string& path) {
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child == 0) {
    struct flock lock = make_whole_file_lock(F_WRLCK);
    const bool is_locked = ::fcntl(::open(path.c_str(), O_RDONLY), F_GETLK, &lock) == 0 && lock.l_pid == parent;
    ::_exit(is_locked ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status == 0;
}

Descriptor open_with_read_lock(const std::string& path) {
  Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const struct flock lock = make_whole_file_lock(F_RDLCK);
  EXPECT_EQ(::fcntl(descriptor.get(), F_SETLK, &lock), 0) << path;
  return descriptor;
}

// Lists and searches `root`, and reads each of `paths`.
void call_all_file_tools(const std::string& root, const std::vector<std::string>& paths) {
  const auto tools = make_file_tools(root);
  reply_of(tools[1], {{"recursive", true}});
  reply_of(tools[2], {{"pattern", "."}});
  for (const auto& path : paths) {
    try {
      reply_of(tools[0], {{"path", path}, {"end_line", 1}});
    } catch (const FileError& error) {
      EXPECT_NE(error.problem(), FileProblem::missing) << error.what();
    }
  }
}

TEST(FileLocks, ClosingAnotherDescriptorIsDetectedAsARelease) {
  const TemporaryDirectory directory;
  write_file(directory / "app.lock", "1\n");
  const Descriptor lock = open_with_read_lock(directory / "app.lock");
  EXPECT_TRUE(is_locked_by_this_process(directory / "app.lock"));
  std::ifstream(directory / "app.lock").close();
  EXPECT_FALSE(is_locked_by_this_process(directory / "app.lock"));
}

TEST(FileLocks, FileToolsKeepLocksUnderEveryName) {
  const TemporaryDirectory directory;
  std::vector<std::string> paths{"root/app.lock", "root/.env", "root/data/linked", "outside"};
  for (const auto& path : paths) write_file(directory / path, "1\n");
  fs::create_symlink("data/linked", directory / "root/symbolic");
  fs::create_hard_link(directory / "outside", directory / "root/hard.txt");
  paths.insert(paths.end(), {"root", "root/data"});
  std::vector<Descriptor> locks;
  locks.reserve(paths.size());
  for (const auto& path : paths) locks.push_back(open_with_read_lock(directory / path));
  call_all_file_tools(directory / "root", {"app.lock", ".env", "symbolic", "hard.txt", "data", "."});
  for (const auto& path : paths) EXPECT_TRUE(is_locked_by_this_process(directory / path)) << path;
}

TEST(FileLocks, ALockTakenWhileTheFileIsOpenIsKept) {
  const TemporaryDirectory directory;
  write_file(directory / "app.lock", "1\n");
  const Descriptor root(::open(directory.path().c_str(), O_PATH));
  std::atomic<bool> is_open = false;
  std::atomic<bool> is_locked = false;
  std::thread reader([&] {
    files::run_on_isolated_thread(root.get(), [&] {
      const files::IsolatedDescriptor file(root.get(), "app.lock", O_RDONLY);
      is_open = file.get() >= 0;
      comes_true([&] { return is_locked.load(); });
    });
  });
  EXPECT_TRUE(comes_true([&] { return is_open.load(); }));
  const Descriptor lock = open_with_read_lock(directory / "app.lock");
  is_locked = true;
  reader.join();
  EXPECT_TRUE(is_locked_by_this_process(directory / "app.lock"));
}

TEST(FileLocks, TheIsolatedThreadHasNoOtherDescriptorAndHandlesNoSignal) {
  const Descriptor earlier(::open("/dev/null", O_RDONLY));
  const Descriptor inherited(::open("/dev/null", O_RDONLY));
  const Descriptor later(::open("/dev/null", O_RDONLY));
  const auto is_signal_blocked = [] {
    sigset_t mask;
    ::pthread_sigmask(SIG_SETMASK, nullptr, &mask);
    return ::sigismember(&mask, SIGTERM) == 1;
  };
  const auto is_open = [](int number) { return ::syscall(SYS_fcntl, number, F_GETFD) >= 0; };
  std::vector<int> open_numbers;
  bool was_signal_blocked = false;
  files::run_on_isolated_thread(inherited.get(), [&] {
    for (int number = 0; number <= later.get(); ++number) {
      if (is_open(number)) open_numbers.push_back(number);
    }
    was_signal_blocked = is_signal_blocked();
  });
  EXPECT_EQ(open_numbers, std::vector{inherited.get()});
  EXPECT_TRUE(was_signal_blocked);
  EXPECT_FALSE(is_signal_blocked());
  EXPECT_TRUE(is_open(earlier.get()) && is_open(later.get()));
}

// Simulates an old kernel for the calling thread and the threads that it starts.
bool disable_close_range() {
  std::array<sock_filter, 4> instructions{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                           {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_close_range},
                                           {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | ENOSYS},
                                           {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog program{instructions.size(), instructions.data()};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

TEST(FileLocks, WithoutCloseRangeTheToolsFailWithTheCause) {
  const TemporaryDirectory directory;
  std::string message;
  std::thread([&] {
    if (disable_close_range()) message = config_error_of([&] { make_file_tools(directory.path()); });
  }).join();
  if (message.empty() && !::testing::Test::HasFailure()) GTEST_SKIP() << "seccomp filters are not available";
  EXPECT_THAT(message, HasSubstr("need close_range(2)"));
}

#ifdef LIBAGENT_WITH_SQLITE

TEST(FileLocks, FileAndSqlToolsKeepTheLocksOfTheStore) {
  const TemporaryDirectory directory;
  const std::string path = directory / "agent.db";
  const Memory store = open_sqlite_store(path);
  wait(store->put({{"tenant", LogKind::session, "s"}, "space", "key"}, "1"));
  fs::create_symlink(path, directory / "symbolic.db");
  fs::create_hard_link(path + "-shm", directory / "hard.txt");
  const auto are_locks_held = [&] {
    return is_locked_by_this_process(path) && is_locked_by_this_process(path + "-shm");
  };
  ASSERT_TRUE(are_locks_held());
  call_all_file_tools(directory.path(), {"agent.db", "agent.db-wal", "agent.db-shm", "symbolic.db", "hard.txt"});
  EXPECT_TRUE(are_locks_held());
  for (const char* name : {"agent.db", "symbolic.db"}) {
    const auto tools = make_sqlite_tools(directory / name, SqlTables::all());
    reply_of(tools[0], {{"sql", "SELECT count(*) FROM libagent_logs"}});
    reply_of(tools[1], json::object());
    EXPECT_TRUE(are_locks_held()) << name;
  }
}

TEST(FileLocks, FileAndSqlToolsKeepTheLockOfTheHostsTransaction) {
  const TemporaryDirectory directory;
  const std::string path = directory / "shop.db";
  sqlite::Database database(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  database.execute("PRAGMA synchronous = OFF; CREATE TABLE items(id); BEGIN IMMEDIATE");
  fs::create_hard_link(path, directory / "hard.db");
  call_all_file_tools(directory.path(), {"shop.db", "hard.db"});
  EXPECT_TRUE(is_locked_by_this_process(path));
  for (const char* name : {"shop.db", "hard.db"}) {
    reply_of(make_sqlite_tools(directory / name, {"items"})[0], {{"sql", "SELECT * FROM items"}});
    EXPECT_TRUE(is_locked_by_this_process(path)) << name;
  }
}

#endif

}  // namespace
}  // namespace libagent::testing
