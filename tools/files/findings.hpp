#pragma once

#include <libagent/tools/file_tools.hpp>

namespace libagent::files {

/// The result of a listing or a search, within the limits of `options`, which must outlive it.
class Findings {
 public:
  explicit Findings(const FileToolOptions& options) : options_(options) {}

  /// Drops a line that does not fit, and is then full.
  void add_line(const std::string& line);
  bool is_full() const { return is_full_; }
  /// Records a file or directory that was not examined, or only in part. The text of `error` has its path and the
  /// reason.
  void add_skipped(const FileError& error);
  /// The lines, or `empty_text` if there are none, followed by a report of what was truncated or skipped.
  std::string format_result(std::string_view empty_text) const;

 private:
  std::string format_skipped(std::size_t max_bytes) const;

  const FileToolOptions& options_;
  std::string text_;
  std::size_t line_count_ = 0;
  bool is_full_ = false;
  std::size_t skipped_count_ = 0;
  // Binary files are reported last, so that a directory of build output does not displace the other reasons.
  std::vector<std::string> skipped_lines_;
  std::vector<std::string> skipped_binary_lines_;
};

}  // namespace libagent::files
