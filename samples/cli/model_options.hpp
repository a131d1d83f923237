#pragma once

#include <libagent/providers/make_llm.hpp>

#include <CLI/CLI.hpp>

#include <optional>
#include <string>

namespace libagent::cli {

/// The options of every subcommand that uses a model.
class ModelOptions {
 public:
  ModelOptions(CLI::App& command, int default_retries);
  ModelOptions(const ModelOptions&) = delete;
  ModelOptions& operator=(const ModelOptions&) = delete;

  /// The scripted model, if none was named.
  LLM llm() const;
  bool offers_http2() const { return options_.http.http2; }
  const std::string& system_prompt() const { return system_prompt_; }

 private:
  std::optional<std::string> model_;
  LLMOptions options_;
  std::optional<int> timeout_seconds_;
  std::string system_prompt_;
};

}  // namespace libagent::cli
