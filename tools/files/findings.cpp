#include "files/findings.hpp"

#include <libagent/core/text.hpp>

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>

namespace libagent::files {
namespace {

constexpr std::size_t max_skipped_line_count = 50;
// The report of skipped files takes what the result leaves of `max_bytes`, within these bounds.
constexpr std::size_t min_skipped_report_bytes = 1024;
constexpr std::size_t max_skipped_report_bytes = 4096;

// A file name may contain a line break, or bytes of any encoding.
std::string escape_line(const std::string& line) {
  return boost::algorithm::replace_all_copy(to_valid_utf8(line), "\n", "\\n");
}

}  // namespace

void Findings::add_line(const std::string& line) {
  const std::string escaped = escape_line(line);
  is_full_ = is_full_ || line_count_ == options_.max_results || text_.size() + escaped.size() > options_.max_bytes;
  if (is_full_) return;
  text_.append(escaped).append("\n");
  ++line_count_;
}

void Findings::add_skipped(const FileError& error) {
  ++skipped_count_;
  auto& lines = error.problem() == FileProblem::not_utf8 ? skipped_binary_lines_ : skipped_lines_;
  if (lines.size() < max_skipped_line_count) lines.push_back("[" + escape_line(error.what()) + "]\n");
}

std::string Findings::format_skipped(std::size_t max_bytes) const {
  std::string report =
      "[Skipped in whole or part, as excluded, binary, unreadable or too long: " + std::to_string(skipped_count_) +
      ".]\n";
  std::size_t named_count = 0;
  for (const auto* lines : {&skipped_lines_, &skipped_binary_lines_}) {
    for (const std::string& line : *lines) {
      if (named_count == max_skipped_line_count || report.size() + line.size() > max_bytes) continue;
      report += line;
      ++named_count;
    }
  }
  if (named_count < skipped_count_) report += "[And " + std::to_string(skipped_count_ - named_count) + " more.]\n";
  return report;
}

std::string Findings::format_result(std::string_view empty_text) const {
  std::string text = text_.empty() && !is_full_ ? std::string(empty_text) + "\n" : text_;
  if (is_full_) text += "[Cut at the limit; there are more. Narrow the request.]\n";
  if (skipped_count_ == 0) return text;
  const std::size_t remaining_bytes = options_.max_bytes - std::min(options_.max_bytes, text.size());
  return text + format_skipped(std::clamp(remaining_bytes, min_skipped_report_bytes, max_skipped_report_bytes));
}

}  // namespace libagent::files
