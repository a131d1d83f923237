#include "files/line_reader.hpp"

#include <algorithm>
#include <cerrno>

namespace libagent::files {
namespace {

constexpr std::size_t read_chunk_bytes = 32768;
// Enough to tell that a line is over the limit, and to find the end of a character there.
constexpr std::size_t line_excess_bytes = 4;

}  // namespace

FileError not_text(std::string_view path) { return {FileProblem::not_utf8, path, "is not UTF-8 text"}; }

LineReader::LineReader(const Call& call, const OpenFile& file, std::string_view path)
    : call_(call), file_(file), path_(path), buffer_(read_chunk_bytes, '\0') {
  fill();
  if (unread_.starts_with("\xEF\xBB\xBF")) unread_.remove_prefix(3);
  if (call.credential_filter.is_excluded(file, unread_)) {
    throw FileError(FileProblem::forbidden, path,
                    "is forbidden: it is a credential file that the host has not allowed");
  }
  if (unread_.find('\0') != std::string_view::npos) throw not_text(path);
}

bool LineReader::fill() {
  while (true) {
    call_.check_stop();
    const auto size = file_.descriptor.read_bytes(buffer_);
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) throw make_errno_error(path_);
    unread_ = std::string_view(buffer_.data(), static_cast<std::size_t>(size));
    return size > 0;
  }
}

bool LineReader::next() {
  if (unread_.empty() && !fill()) return false;
  ++number_;
  line_.clear();
  const std::size_t most = std::min(call_.options.max_bytes, line_.max_size()) + line_excess_bytes;
  bool ended = false;
  do {
    const std::string_view piece = unread_.substr(0, unread_.find('\n'));
    line_ += piece.substr(0, most - line_.size());
    ended = piece.size() < unread_.size();
    unread_.remove_prefix(piece.size() + (ended ? 1 : 0));
  } while (!ended && fill());
  if (line_.ends_with('\r')) line_.pop_back();
  return true;
}

}  // namespace libagent::files
