#include "support/fixtures.hpp"

#include <libagent/tools/file_tools.hpp>

#ifdef LIBAGENT_WITH_SQLITE
#include <libagent/store/sqlite.hpp>
#include <libagent/tools/sqlite_tools.hpp>
#endif

#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>

#include <future>

namespace libagent::testing::pool_isolation {
namespace {

// Occupies every permit of a pool, with more calls waiting, until it is destroyed.
class BusyPool {
 public:
  explicit BusyPool(const BlockingExecutor& pool) {
    const Tool slow = make_blocking_tool(pool, "slow", "", [this, released = release_.get_future().share()] {
      ++started_count_;
      released.wait();
    });
    for (int count = 0; count < 8; ++count) asio::co_spawn(io_, slow.call<void>(), asio::detached);
    io_.poll();
    EXPECT_TRUE(comes_true([&] { return started_count_ == 4; }));
  }
  BusyPool(const BusyPool&) = delete;
  BusyPool& operator=(const BusyPool&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): an exception from the event loop should end the test program.
  ~BusyPool() {
    release_.set_value();
    io_.run();
  }

 private:
  std::promise<void> release_;
  std::atomic<int> started_count_ = 0;
  asio::io_context io_;
};

TEST(PoolIsolation, SlowBlockingToolsDoNotStallTheFileTools) {
  const TemporaryDirectory directory;
  const BusyPool busy{BlockingExecutor()};
  EXPECT_NO_THROW(wait(make_file_tools(directory.path()).at(1).call()));
}

#ifdef LIBAGENT_WITH_SQLITE
TEST(PoolIsolation, SlowBlockingToolsAndFileToolsStallNeitherTheSqlToolsNorTheStore) {
  const TemporaryDirectory directory;
  const BusyPool busy_tools{BlockingExecutor()};
  const BusyPool busy_files(FileToolOptions().blocking);
  const FunctionCallingAgent agent({.llm = scripted_llm(say("Hi.")), .memory = open_sqlite_store(directory / "store")});
  EXPECT_EQ(wait(agent.run("q", {.session_id = "s"})).output, "Hi.");
  EXPECT_THAT(wait(make_sqlite_tools(directory / "store", SqlTables::all()).at(0).call("SELECT 41 + 1")),
              HasSubstr("42"));
}
#endif

}  // namespace
}  // namespace libagent::testing::pool_isolation
