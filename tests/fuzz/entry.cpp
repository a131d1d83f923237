// What libFuzzer calls. See ./run.

#include "fuzz/targets.hpp"

#include <libagent/core/environment.hpp>

#include <cstdint>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto& target = libagent::testing::fuzz_targets().at(libagent::first_variable({"FUZZ_TARGET"}));
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
