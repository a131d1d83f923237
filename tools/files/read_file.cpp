#include "files/line_reader.hpp"

#include <libagent/core/text.hpp>

namespace libagent::files {

std::string read_file(const Call& call, const std::string& path, std::optional<std::size_t> first,
                      std::optional<std::size_t> last) {
  const std::size_t limit = call.options.max_bytes;
  const std::size_t start = first.value_or(1);
  if (last && *last < start) throw ToolError("end_line is before start_line.");
  const OpenFile file = call.root.open(path);
  if (file.is_directory) throw FileError(FileProblem::wrong_kind, path, "is a folder, not a file");
  LineReader lines(call, file, path);
  if (!first && !last && file.size > limit) {
    throw FileError(FileProblem::too_large, path,
                    "is too large to read whole: " + std::to_string(file.size) + " bytes, and the limit is " +
                        std::to_string(limit) + ". Give start_line and end_line");
  }

  std::string text;
  while (lines.number() != last && lines.next()) {
    if (lines.number() < start) continue;
    if (!text.empty() && text.size() + lines.line().size() > limit) {
      return text + "[Cut at the size limit. Go on with start_line " + std::to_string(lines.number()) + ".]\n";
    }
    const std::string_view kept = utf8_prefix(lines.line(), limit);
    if (!is_valid_utf8(kept) || kept.find('\0') != std::string_view::npos) throw not_text(path);
    text.append(kept).append("\n");
    if (kept.size() < lines.line().size()) {
      return text + "[Line " + std::to_string(lines.number()) +
             " was cut at the size limit. Later lines are not shown.]\n";
    }
  }
  if (lines.number() == 0) return "[The file is empty.]\n";
  if (text.empty())
    throw ToolError("start_line is past the last line, which is " + std::to_string(lines.number()) + ".");
  return text;
}

}  // namespace libagent::files
