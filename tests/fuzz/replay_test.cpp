#include "fuzz/targets.hpp"
#include "support/fixtures.hpp"

#include <filesystem>
#include <fstream>

namespace libagent::testing {

TEST(Fuzz, EachSeedAndEachInputThatOnceFailedPassesEvenIfCut) {
  for (const auto& [name, target] : fuzz_targets()) {
    for (const auto& file : std::filesystem::directory_iterator(LIBAGENT_SOURCE_DIR "/tests/fuzz/inputs/" + name)) {
      std::ostringstream bytes;
      bytes << std::ifstream(file.path(), std::ios::binary).rdbuf();
      const std::string_view input = bytes.view();
      for (std::size_t eighths = 8; eighths > 0; --eighths) {
        EXPECT_NO_THROW(target(input.substr(0, input.size() * eighths / 8))) << file.path() << ' ' << eighths << "/8";
      }
    }
  }
}

}  // namespace libagent::testing
