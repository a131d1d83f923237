#include "files/line_reader.hpp"
#include "files/walk.hpp"

#include <libagent/core/text.hpp>

#include <re2/re2.h>

namespace libagent::files {
namespace {

constexpr std::size_t excerpt_bytes = 400;

// A minified file is one long line, whose start would say nothing about the match.
std::string excerpt_of(std::string_view line, std::size_t match_start) {
  if (line.size() <= excerpt_bytes) return std::string(line);
  const std::size_t start = utf8_prefix(line, match_start - std::min(match_start, excerpt_bytes / 4)).size();
  const std::string_view shown = utf8_prefix(line.substr(start), excerpt_bytes);
  return (start > 0 ? "..." : "") + std::string(shown) + (start + shown.size() < line.size() ? "..." : "");
}

void search_one(const Call& call, const RE2& pattern, const std::string& path, const OpenFile& file,
                Findings& findings) {
  LineReader lines(call, file, path);
  bool partial = false;
  while (!findings.is_full() && lines.next()) {
    const std::string_view line = lines.line();
    partial = partial || line.size() > call.options.max_bytes;
    re2::StringPiece match;
    if (!pattern.Match({line.data(), line.size()}, 0, line.size(), RE2::UNANCHORED, &match, 1)) continue;
    const auto start = static_cast<std::size_t>(match.data() - line.data());
    findings.add_line(path + ":" + std::to_string(lines.number()) + ": " + excerpt_of(line, start));
  }
  if (partial) {
    findings.add_skipped(
        {FileProblem::too_large, path,
         "has a line that was searched only up to " + std::to_string(call.options.max_bytes) + " bytes"});
  }
}

}  // namespace

std::string search_files(const Call& call, const std::string& pattern, const std::string& path, const std::string& glob,
                         bool ignore_case) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_case_sensitive(!ignore_case);
  options.set_max_mem(std::int64_t{2} << 20);
  const RE2 expression(pattern, options);
  if (!expression.ok()) throw ToolError("The pattern is not a valid RE2 expression: " + expression.error());

  Findings findings(call.options);
  const auto search_entry = [&](const std::string& name, const OpenFile& file) {
    try {
      if (!file.is_directory) search_one(call, expression, name, file, findings);
    } catch (const FileError& error) {
      findings.add_skipped(error);
    }
  };
  const auto skip_entry = [&](const std::string& /*name*/, const FileError& error) { findings.add_skipped(error); };
  OpenFile start = call.root.open(path);
  if (start.is_directory) {
    Walk{call, Glob(glob), true, findings, search_entry, skip_entry}.visit_directory(path, std::move(start));
  } else {
    search_one(call, expression, path, start, findings);
  }
  return findings.format_result("No matches.");
}

}  // namespace libagent::files
