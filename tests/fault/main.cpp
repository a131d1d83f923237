#include "fault/children.hpp"

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() >= 4 && words[0] == "--child") {
    libagent::testing::play_child({words[1], words[2]}, words[3], {words.begin() + 4, words.end()});
  } else if (words.size() == 2 && words[0] == "--write-fixtures") {
    libagent::testing::write_format_fixtures(words[1]);
  } else {
    ::testing::InitGoogleMock(&argc, argv);
    return RUN_ALL_TESTS();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
