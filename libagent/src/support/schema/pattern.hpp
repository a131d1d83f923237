#pragma once

#include "support/schema/budget.hpp"

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace libagent::schema_detail {

/// An ECMA-262 regular expression, run by RE2 in linear time. `source` must outlive it.
class Pattern {
 public:
  explicit Pattern(std::string_view source);
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern();

  std::string_view source() const { return source_; }
  /// False if RE2 could not compile it; `problem` then says why.
  bool enforced() const { return regex_ != nullptr; }
  const std::string& problem() const { return problem_; }
  /// What compiling it took, counted in RE2 instructions.
  std::size_t compile_cost() const;

  /// Only for a pattern that is enforced.
  bool found_in(std::string_view text, Budget& budget) const;

 private:
  std::string_view source_;
  std::unique_ptr<const re2::RE2> regex_;
  std::string problem_;
  std::size_t size_ = 0;
};

}  // namespace libagent::schema_detail
