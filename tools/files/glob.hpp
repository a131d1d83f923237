#pragma once

#include <re2/re2.h>

#include <string>
#include <string_view>

namespace libagent::files {

/// A shell's pattern with `{a,b}`, in which `*` crosses folders and `**/` may also stand for none. It is matched
/// against the name, or against the whole path if it has a slash. An empty one matches all.
class Glob {
 public:
  /// Throws `ToolError` for a bracket or brace that is not closed.
  explicit Glob(std::string_view pattern);

  bool matches(std::string_view path) const;

 private:
  bool whole_path_;
  RE2 expression_;
};

}  // namespace libagent::files
