#include "cli/output.hpp"

#include <libagent/core/environment.hpp>
#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>

#include <array>
#include <cerrno>
#include <cstdio>
#include <unistd.h>

namespace libagent::cli {
namespace {

bool repeats(const Event& event, std::string_view text) {
  if (const auto* thought = std::get_if<Thought>(&event.payload)) return trim(thought->text) == trim(text);
  const auto* answer = std::get_if<Answer>(&event.payload);
  return answer != nullptr && trim(answer->text) == trim(text);
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw OutputError(errno, std::generic_category(), "cannot write to standard output");
  }
}

void print_json_line(const boost::json::value& value) { print(json_text(value) + '\n'); }

std::string styled(Style style, const std::string& text) {
  static const bool colours =
      isatty(STDOUT_FILENO) == 1 && first_variable({"NO_COLOR"}).empty() && first_variable({"TERM"}) != "dumb";
  constexpr std::array codes{"\033[1m", "\033[36m", "\033[1;33m", "\033[2m"};
  return colours ? codes.at(static_cast<std::size_t>(style)) + text + "\033[0m" : text;
}

void Transcript::show(const Event& event) {
  if (const auto* delta = std::get_if<TextDelta>(&event.payload)) {
    streamed_ += delta->text;
    print(printable(delta->text));
  } else if (const std::string line = step_line(event); !line.empty()) {
    const bool shown = repeats(event, streamed_);
    end_text();
    if (!shown) print(std::holds_alternative<Answer>(event.payload) ? line : styled(Style::step, line));
  }
}

void Transcript::end_text() {
  const std::string text = std::exchange(streamed_, "");
  if (!text.empty() && !text.ends_with('\n')) print("\n");
}

}  // namespace libagent::cli
