#pragma once

#include <cstdlib>
#include <string>
#include <vector>

namespace libagent {

/// The value of the first of these environment variables that is set and not empty; otherwise "".
inline std::string first_variable(const std::vector<std::string>& names) {
  for (const auto& name : names) {
    const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): the library never sets one
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

}  // namespace libagent
