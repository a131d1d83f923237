#pragma once

#include "support/cancelling.hpp"

#include <libagent/core/json.hpp>

#include <filesystem>
#include <fstream>

namespace libagent::testing {

inline std::string reply_of(const Tool& tool, const json::value& arguments) {
  return wait(tool.invoke(arguments)).text();
}

/// The text of the `ToolError` that the call throws, or what it returned instead.
inline std::string refusal_of(const Tool& tool, const json::value& arguments) {
  try {
    ADD_FAILURE() << arguments << " was not refused: " << reply_of(tool, arguments);
  } catch (const ToolError& error) {
    return error.what();
  }
  return "";
}

inline void write_file(const std::filesystem::path& path, std::string_view bytes) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

inline constexpr RetryPolicy quick_retries{.initial_delay = 1ms, .max_retry_after = 1s};
inline const ServerOptions without_tls{.tls = false};

}  // namespace libagent::testing
