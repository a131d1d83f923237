#include "support/fixtures.hpp"

#include <latch>

namespace libagent::testing {
namespace {

TEST(Memo, ComputesEachKeyOnceAndKeepsReferencesValid) {
  const Memo memo;
  int call_count = 0;
  const auto make_text = [&] { return std::to_string(++call_count); };
  const std::string& first = memo.get(0, make_text);
  for (std::size_t key = 1; key < 50; ++key) EXPECT_EQ(memo.get(key, [&] { return key; }), key);
  EXPECT_EQ(&memo.get(0, make_text), &first);
  EXPECT_EQ(first, "1");
  EXPECT_EQ(call_count, 1);
}

TEST(Memo, DoesNotCacheAFailure) {
  const Memo memo;
  EXPECT_THROW(memo.get(1, []() -> int { throw std::runtime_error("failure"); }), std::runtime_error);
  EXPECT_EQ(memo.get(1, [] { return 7; }), 7);
}

TEST(Memo, AComputationMayUseAnotherKey) {
  const Memo memo;
  EXPECT_EQ(memo.get(1, [&] { return memo.get(2, [] { return 20; }) + 1; }), 21);
  EXPECT_EQ(memo.get(1, [] { return 0; }), 21);
  EXPECT_EQ(memo.get(2, [] { return 0; }), 20);
}

TEST(Memo, ConcurrentInsertionsAreAllKeptAndFreed) {
  const auto value = std::make_shared<int>(7);
  {
    const Memo memo;
    std::latch all_computing(4);
    const auto make_value = [&] {
      all_computing.arrive_and_wait();
      return std::shared_ptr(value);
    };
    std::array<std::jthread, 4> threads;
    for (std::size_t i = 0; i < threads.size(); ++i) {
      threads.at(i) = std::jthread([&, i] { EXPECT_EQ(memo.get(i % 2, make_value), value); });
    }
    threads = {};
    for (const std::size_t key : {0, 1}) EXPECT_EQ(memo.get(key, [] { return std::shared_ptr<int>(); }), value);
  }
  EXPECT_EQ(value.use_count(), 1);
}

}  // namespace
}  // namespace libagent::testing
