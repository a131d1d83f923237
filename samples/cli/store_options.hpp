#pragma once

#include <libagent/agent/config.hpp>
#include <libagent/agent/run_options.hpp>

#include <CLI/CLI.hpp>

namespace libagent::cli {

/// `--store`, `--session` and `--run-id`.
class StoreOptions {
 public:
  explicit StoreOptions(CLI::App& command);
  StoreOptions(const StoreOptions&) = delete;
  StoreOptions& operator=(const StoreOptions&) = delete;

  void add_run_id(CLI::App& command);

  /// Opens the store, which blocks. Null if none was named.
  Memory open() const;
  RunOptions run_options() const { return {.session_id = session_id_, .run_id = run_id_}; }

 private:
  std::optional<std::string> url_;
  std::string session_id_;
  std::string run_id_;
};

}  // namespace libagent::cli
