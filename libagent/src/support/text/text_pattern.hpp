#pragma once

#include "support/namespace.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace libagent::detail {

/// A case-insensitive RE2 expression from the library's own source code. It matches bytes, so text need not be valid
/// UTF-8, and a character class can hold only ASCII. Searches take linear time and are thread-safe.
class TextPattern {
 public:
  struct Match {
    std::size_t offset;
    std::string_view group;  ///< The first capture group that participated in the match, if any.
  };

  /// Throws `std::logic_error` if `source` is invalid.
  TextPattern(const char* source) : regex_(source, make_options()) {
    if (!regex_.ok()) throw std::logic_error(std::string("invalid built-in pattern: ") + source);
  }

  bool matches(std::string_view text) const { return re2::RE2::PartialMatch({text.data(), text.size()}, regex_); }

  /// Returns the leftmost match.
  std::optional<Match> find(std::string_view text) const {
    std::array<re2::StringPiece, max_group_count + 1> groups;
    const int group_count = std::min(regex_.NumberOfCapturingGroups(), max_group_count) + 1;
    if (!regex_.Match({text.data(), text.size()}, 0, text.size(), re2::RE2::UNANCHORED, groups.data(), group_count))
      return std::nullopt;
    Match match{static_cast<std::size_t>(groups[0].data() - text.data()), {}};
    for (const auto group : std::span(groups).subspan(1)) {
      if (match.group.empty()) match.group = {group.data(), group.size()};
    }
    return match;
  }

 private:
  static constexpr int max_group_count = 15;

  static re2::RE2::Options make_options() {
    re2::RE2::Options options(re2::RE2::Latin1);
    options.set_case_sensitive(false);
    options.set_log_errors(false);
    return options;
  }

  re2::RE2 regex_;
};

}  // namespace libagent::detail
