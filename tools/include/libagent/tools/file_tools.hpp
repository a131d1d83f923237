#pragma once

#include <libagent/core/blocking.hpp>
#include <libagent/core/tool.hpp>

namespace libagent {

struct FileToolOptions {
  std::string name_prefix{};       ///< Before each tool's name, for an agent that has several roots.
  std::size_t max_bytes = 262144;  ///< Of a file that is read whole, of a line, and of any result.
  std::size_t max_results = 200;   ///< Entries of a listing, or matches of a search.
  Duration timeout = std::chrono::seconds(10);
  BlockingExecutor blocking = detail::get_file_tool_pool();
  /// Globs of credential files, such as `.env` and private keys, that the model may read; all others are `forbidden`.
  /// A glob is matched against the path below the root, with symbolic links resolved. `{"*"}` allows every file.
  std::vector<std::string> allowed_credential_files{};
};

enum class FileProblem { missing, forbidden, too_large, not_utf8, wrong_kind, unreadable };

/// Why a file tool failed. Its text names only the path that the model gave.
class FileError : public ToolError {
 public:
  FileError(FileProblem problem, std::string_view path, std::string_view reason);
  FileProblem problem() const noexcept { return problem_; }

 private:
  FileProblem problem_;
};

/// `read_file`, `list_files` and `search_files`, in this order, for the directory `root` and nothing outside it. The
/// directory is opened now and stays open. The tools never release a file lock that the process holds, for which they
/// need `close_range` (Linux 5.9). Throws `Error` with `invalid_config`.
std::vector<Tool> make_file_tools(const std::string& root);
std::vector<Tool> make_file_tools(const std::string& root, FileToolOptions options);

}  // namespace libagent
