#pragma once

#include "files/glob.hpp"
#include "files/root.hpp"

#include <list>

namespace libagent::files {

/// Decides which files under a root the model must not read. Thread-safe; does no I/O.
class CredentialFilter {
 public:
  /// Throws `Error` with `invalid_config` if one of `allowed_globs` is empty or invalid.
  CredentialFilter(const Root& root, const std::vector<std::string>& allowed_globs);

  /// Whether the regular file `file` is a credential file that the host has not allowed. `head` is the start of its
  /// content; if that is empty, only the paths are checked.
  bool is_excluded(const OpenFile& file, std::string_view head) const;

 private:
  std::string root_prefix_;  // Part of each checked path, because the root may itself be `.ssh` or `.aws`.
  std::list<Glob> allowed_globs_;
};

}  // namespace libagent::files
