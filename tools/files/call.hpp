#pragma once

#include "files/credential_filter.hpp"
#include "files/root.hpp"

namespace libagent::files {

/// One call of a file tool, inside `Root::run_isolated`.
struct Call {
  const Root& root;
  const CredentialFilter& credential_filter;
  const FileToolOptions& options;
  std::stop_token stop;

  /// Unwinds work that nobody awaits any more.
  void check_stop() const {
    if (stop.stop_requested()) throw ToolError("Stopped.");
  }
};

/// Lines count from 1, and both ends are included. With neither, the file must fit the limit.
std::string read_file(const Call& call, const std::string& path, std::optional<std::size_t> first,
                      std::optional<std::size_t> last);

std::string list_files(const Call& call, const std::string& path, const std::string& glob, bool recursive);

std::string search_files(const Call& call, const std::string& pattern, const std::string& path, const std::string& glob,
                         bool ignore_case);

}  // namespace libagent::files
