#pragma once

#include "files/call.hpp"

namespace libagent::files {

FileError not_text(std::string_view path);

/// The lines of a file of any size, without a UTF-8 byte order mark and without their LF or CRLF.
class LineReader {
 public:
  /// The arguments must outlive the reader. Throws `FileError` if the file is an excluded credential file, or starts
  /// with binary data or UTF-16.
  LineReader(const Call& call, const OpenFile& file, std::string_view path);

  /// Moves to the next line. False at the end.
  bool next();

  std::size_t number() const { return number_; }
  /// A line longer than `max_bytes` keeps only a few bytes more than that.
  std::string_view line() const { return line_; }

 private:
  bool fill();

  const Call& call_;
  const OpenFile& file_;
  std::string_view path_;
  std::string buffer_;
  std::string_view unread_;
  std::string line_;
  std::size_t number_ = 0;
};

}  // namespace libagent::files
