#pragma once

#include "files/call.hpp"
#include "files/findings.hpp"
#include "files/glob.hpp"

namespace libagent::files {

/// A directory traversal. The callbacks are called for entries that match `glob`, with a path that the tools accept.
struct Walk {
  const Call& call;
  Glob glob;
  /// Links to directories are not entered, since they may loop; nor is `.git`.
  bool recursive;
  Findings& findings;
  std::function<void(const std::string& path, const OpenFile& file)> on_entry;
  std::function<void(const std::string& path, const FileError& error)> on_open_error;

  /// Visits the entries of `directory` in the order of their names, until `findings` is full.
  void visit_directory(const std::string& path, OpenFile directory) const;
};

}  // namespace libagent::files
