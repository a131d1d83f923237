#include "support/posix/random.hpp"

#include "support/fixtures.hpp"

#include <set>
#include <sys/wait.h>
#include <unistd.h>

namespace libagent::testing {
namespace {

TEST(RandomId, IsUniqueAndUsesTheWholeAlphabetAtEachIndex) {
  std::set<std::string> ids;
  std::array<std::set<char>, 24> characters;
  for (int i = 0; i < 4000; ++i) {
    const std::string id = make_random_id("run_");
    ASSERT_TRUE(id.starts_with("run_") && id.size() == 28) << id;
    ids.insert(id);
    for (std::size_t index = 0; index < 24; ++index) characters.at(index).insert(id[4 + index]);
  }
  EXPECT_THAT(ids, SizeIs(4000));
  EXPECT_THAT(characters, ::testing::Each(SizeIs(62)));
}

TEST(RandomId, AForkedChildDoesNotRepeatItsParent) {
  // Each round draws one value in the parent, so at least one forks with buffered values.
  for (int round = 0; round < 3; ++round) {
    std::array<int, 2> pipe_ends{};
    ASSERT_EQ(pipe(pipe_ends.data()), 0);
    const pid_t child = fork();
    const std::uint64_t value = get_random_uint64();
    if (child == 0) _exit(write(pipe_ends[1], &value, sizeof value) > 0 ? 0 : 1);
    close(pipe_ends[1]);
    std::uint64_t child_value = value;
    EXPECT_EQ(read(pipe_ends[0], &child_value, sizeof child_value), 8);
    close(pipe_ends[0]);
    waitpid(child, nullptr, 0);
    EXPECT_NE(child_value, value);
  }
}

}  // namespace
}  // namespace libagent::testing
