#pragma once

#include <libagent/core/event.hpp>

#include <string>
#include <string_view>
#include <system_error>

namespace libagent::cli {

/// Standard output cannot be written, as when its reader has left.
class OutputError : public std::system_error {
 public:
  using std::system_error::system_error;
};

/// Writes to standard output at once. Throws `OutputError`, as does all below.
void print(std::string_view text);
void print_json_line(const boost::json::value& value);

enum class Style { prompt, step, question, aside };
/// `text` in colour if standard output is a terminal that wants it, and else as it is.
std::string styled(Style style, const std::string& text);

/// Shows events to a person as they happen. Text streams, and is not repeated when it turns out to be a thought or
/// the answer.
class Transcript {
 public:
  void show(const Event& event);
  /// Ends the line that streamed text has left open, if any.
  void end_text();

 private:
  std::string streamed_;
};

}  // namespace libagent::cli
