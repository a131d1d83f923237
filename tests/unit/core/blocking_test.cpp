#include "tool_test_support.hpp"

#include <boost/asio/thread_pool.hpp>

#include <atomic>
#include <latch>
#include <thread>

namespace libagent::testing::blocking {
namespace {

TEST(BlockingExecutor, RunsWorkOffTheLoopAndBringsBackItsResultOrError) {
  const BlockingExecutor executor;
  EXPECT_NE(wait(executor.run([](const std::stop_token&) { return std::this_thread::get_id(); })),
            std::this_thread::get_id());
  EXPECT_EQ(
      *wait(executor.run([own = std::make_unique<int>(7)](const std::stop_token&) mutable { return std::move(own); })),
      7);
  EXPECT_STREQ(failure_of<ToolError>(executor.run([](const std::stop_token&) { throw ToolError("own"); })).what(),
               "own");
}

TEST(BlockingExecutor, RefusesWhatCouldNeverRun) {
  asio::thread_pool pool(1);
  EXPECT_THAT(config_error_of([&] { const BlockingExecutor none(pool.get_executor(), 0); }),
              HasSubstr("max_in_flight"));
  EXPECT_THAT(config_error_of([] { const BlockingExecutor empty{asio::any_io_executor()}; }),
              HasSubstr("needs an executor"));
}

TEST(BlockingTool, RunsOnTheHostsExecutor) {
  asio::thread_pool pool(1);
  const auto executor = pool.get_executor();
  const Tool tool = make_blocking_tool(
      executor, "tail", "Gives the end of a text.",
      [&](std::string_view text, std::size_t from) {
        EXPECT_TRUE(executor.running_in_this_thread());
        return text.substr(from);
      },
      arg("text"), arg("from") = 1);
  EXPECT_EQ(wait(tool.call(std::string(100, 'a'))), std::string(99, 'a'));
  EXPECT_THAT(complaint_of(tool, "{}"), HasSubstr("text: is required"));
  EXPECT_EQ(output_of(make_blocking_tool({}, "nothing", "", [] {})), "ok");
}

TEST(BlockingTool, IsLeftBehindWhenCancelledAndOwnsAllThatItUses) {
  asio::thread_pool pool(1);
  const BlockingExecutor executor(pool.get_executor());
  std::atomic<bool> started = false;
  std::latch release(1);
  std::string seen;
  const auto stuck = [&, own = std::string(50, 'o')](const std::stop_token& stop, const std::string& text) {
    started = true;
    release.wait();
    if (stop.stop_requested()) seen = own + text;
  };
  const std::string text(50, 't');
  EXPECT_TRUE(ends_cancelled(make_blocking_tool(executor, "stuck", "", stuck, arg("text")).call<ToolOutput>(text),
                             [&] { return started.load(); }));
  EXPECT_EQ(executor.abandoned(), 1);
  release.count_down();
  pool.join();
  EXPECT_EQ(seen, std::string(50, 'o') + text);
  EXPECT_EQ(executor.abandoned(), 0);
}

TEST(BlockingTool, ThatTimesOutHasAnUnknownOutcomeAndWorkNotBegunIsDropped) {
  for (const std::size_t places : {1U, 8U}) {
    asio::thread_pool pool(1);
    std::latch release(1);
    std::atomic<int> begun = 0;
    const Tool tool = make_blocking_tool({pool.get_executor(), places}, "stuck", "", [&] {
      ++begun;
      release.wait();
    });
    EXPECT_TRUE(ends_cancelled(tool.invoke(json::object()), [&] { return begun > 0; }));
    EXPECT_THAT(failure_of<ToolTimeout>(with_timeout(tool, 2ms).call()).what(), HasSubstr("outcome is unknown"));
    release.count_down();
    pool.join();
    EXPECT_EQ(begun, 1);
  }
}

}  // namespace
}  // namespace libagent::testing::blocking
