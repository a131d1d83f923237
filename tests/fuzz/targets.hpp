#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace libagent::testing {

/// Gives any bytes to one of our parsers. Returns if they were read or properly refused, and throws if a property of
/// the parser is broken.
using FuzzTarget = std::function<void(std::string_view input)>;

/// By name, which is also that of the target's folder in inputs/.
const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace libagent::testing
