#pragma once

#include "files/isolated_descriptor.hpp"
#include "support/posix/descriptor.hpp"

#include <libagent/tools/file_tools.hpp>

#include <filesystem>

namespace libagent::files {

/// A regular file or a directory, open for reading.
struct OpenFile {
  IsolatedDescriptor descriptor;
  bool is_directory = false;
  std::size_t size = 0;
  bool is_link = false;         ///< The last name of the requested path is a symbolic link.
  std::string resolved_path{};  ///< Relative to the root, without symbolic links.
  /// The path, relative to the root, as it was before each symbolic link in it was resolved.
  std::vector<std::string> link_paths{};
};

/// The error for `errno`.
FileError make_errno_error(std::string_view path);

/// A directory that no path can leave. A path is resolved one name at a time from open descriptors, and the kernel
/// never follows a link or `..`, so nothing can be swapped between a check and its use. Thread-safe; blocks.
class Root {
 public:
  /// Throws `Error` with `invalid_config`.
  explicit Root(const std::string& directory);

  const std::filesystem::path& get_canonical_path() const { return absolute_paths_.front(); }

  /// Calls `run_on_isolated_thread` with the root's descriptor.
  void run_isolated(const std::function<void()>& work) const;

  /// Call it only inside `run_isolated`. Throws `FileError`. A path outside the root is `forbidden`, whether or not it
  /// exists.
  OpenFile open(std::string_view path) const;

 private:
  /// Pushes the names of `path` onto the stack `pending`. Returns true if they start at the root.
  bool push_names(std::string_view path, std::vector<std::string>& pending, std::string_view requested_path) const;

  Descriptor descriptor_;  // Opened with O_PATH, so closing it releases no lock on the directory.
  std::vector<std::filesystem::path> absolute_paths_;  // Of the root; links inside it may use any of them.
};

}  // namespace libagent::files
