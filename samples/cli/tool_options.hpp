#pragma once

#include <libagent/core/tool.hpp>

#include <CLI/CLI.hpp>

namespace libagent::cli {

/// `--files`, `--allow-credential-files` and `--sqlite`.
class ToolOptions {
 public:
  explicit ToolOptions(CLI::App& command);
  ToolOptions(const ToolOptions&) = delete;
  ToolOptions& operator=(const ToolOptions&) = delete;

  /// The demo tools, those that the options ask for and, with a store, those for structured data. Blocks.
  std::vector<Tool> tools(bool with_store) const;

 private:
  std::optional<std::string> folder_;
  std::vector<std::string> allowed_credential_files_;
  std::optional<std::string> database_;
};

}  // namespace libagent::cli
