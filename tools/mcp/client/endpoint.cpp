#include <libagent/core/error.hpp>
#include <libagent/core/text.hpp>
#include <libagent/mcp/endpoint.hpp>

namespace libagent {
namespace {

// Appends the quoted text at the start of `rest`, which follows the opening quote, and returns what comes after it.
std::string_view take_quoted(std::string_view rest, char quote, std::string& word) {
  for (; !rest.empty() && rest.front() != quote; rest.remove_prefix(1)) {
    const bool escapes = quote == '"' && rest.size() > 1 && rest[0] == '\\' &&
                         std::string_view("\"\\$`").find(rest[1]) != std::string_view::npos;
    if (escapes) rest.remove_prefix(1);
    word += rest.front();
  }
  if (rest.empty()) throw Error(ErrorCode::invalid_config, "an MCP server's command has a quote that is not closed");
  return rest.substr(1);
}

std::vector<std::string> split_command(std::string_view rest) {
  std::vector<std::string> words;
  for (bool in_word = false; !rest.empty();) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (trim({&c, 1}).empty()) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\'' || c == '"') {
      rest = take_quoted(rest, c, words.back());
    } else if (c == '\\' && !rest.empty()) {
      words.back() += rest.front();
      rest.remove_prefix(1);
    } else {
      words.back() += c;
    }
  }
  return words;
}

}  // namespace

MCPEndpoint::MCPEndpoint(std::string_view command_or_url) {
  const std::string_view text = trim(command_or_url);
  const std::string start = lower_case(text.substr(0, 8));
  if (start.starts_with("http://") || start.starts_with("https://")) {
    url = text;
    return;
  }
  args = split_command(text);
  if (args.empty()) throw Error(ErrorCode::invalid_config, "an MCP server needs either a command or a url");
  command = std::move(args.front());
  args.erase(args.begin());
}

MCPEndpoint::MCPEndpoint(std::string program, std::vector<std::string> arguments)
    : command(std::move(program)), args(std::move(arguments)) {}

}  // namespace libagent
