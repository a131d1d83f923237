#include "files/glob.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/text.hpp>

#include <vector>

namespace libagent::files {
namespace {

std::string_view without_dot_folders(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  return path;
}

// Of the class that `glob` starts with; all of it if that is not closed.
std::size_t class_length(std::string_view glob) {
  static const RE2 whole_class(R"(\[[!^]?\]?(?:\[:[a-z]+:\]|[^\]])*\])");
  re2::StringPiece rest(glob.data(), glob.size());
  return RE2::Consume(&rest, whole_class) ? glob.size() - rest.size() : glob.size();
}

// Whether the brace that `glob` starts with has a comma of its own before it closes. If not, it stands for itself.
bool opens_alternatives(std::string_view glob) {
  int depth = 0;
  for (const char c : glob) {
    if (c == '{') ++depth;
    if (c == '}' && --depth == 0) break;
    if (c == ',' && depth == 1) return true;
  }
  return false;
}

// For the brace or comma that `glob` starts with. `open` says of each open brace whether it holds alternatives.
const char* brace_syntax(std::string_view glob, std::vector<bool>& open) {
  if (glob[0] == ',') return "|";
  if (glob[0] == '{') return open.emplace_back(opens_alternatives(glob)) ? "(?:" : "\\{";
  const bool alternatives = open.back();
  open.pop_back();
  return alternatives ? ")" : "\\}";
}

// fnmatch has no braces, and takes exponential time with its own extensions.
std::string expression_for(std::string_view glob) {
  std::string expression = glob.empty() ? "(?s).*" : "(?s)";
  std::vector<bool> open_braces;
  while (!glob.empty()) {
    std::size_t used = 1;
    if (glob.starts_with("**/")) {
      used = 3;
      expression += "(?:.*/)?";
    } else if (glob[0] == '*' || glob[0] == '?') {
      expression += glob[0] == '*' ? ".*" : ".";
    } else if (glob[0] == '[') {
      used = class_length(glob);
      const bool negated = glob.starts_with("[!");
      expression.append(negated ? "[^" : "[").append(glob.substr(0, used).substr(negated ? 2 : 1));
    } else if (glob[0] == '{' || (!open_braces.empty() && (glob[0] == ',' || glob[0] == '}'))) {
      expression += brace_syntax(glob, open_braces);
    } else {
      used = glob[0] == '\\' && glob.size() > 1 ? 2 : 1;
      expression += RE2::QuoteMeta(std::string(1, glob[used - 1]));
    }
    glob.remove_prefix(used);
  }
  return expression;
}

}  // namespace

Glob::Glob(std::string_view pattern)
    : whole_path_(pattern.find('/') != std::string_view::npos),
      expression_(expression_for(without_dot_folders(pattern)), RE2::Quiet) {
  if (!expression_.ok()) throw ToolError("The glob is not valid: look at its brackets and braces.");
}

bool Glob::matches(std::string_view path) const {
  const std::string_view subject = whole_path_ ? without_dot_folders(path) : path.substr(path.rfind('/') + 1);
  return RE2::FullMatch(to_valid_utf8(std::string(subject)), expression_);
}

}  // namespace libagent::files
