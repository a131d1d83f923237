#pragma once

#include <CLI/CLI.hpp>

#include <string>

namespace libagent::cli {

/// `PROMPT`.
class PromptOption {
 public:
  explicit PromptOption(CLI::App& command);
  PromptOption(const PromptOption&) = delete;
  PromptOption& operator=(const PromptOption&) = delete;

  /// Reads standard input if the prompt is `-`.
  std::string read() const;

 private:
  std::string prompt_;
};

}  // namespace libagent::cli
