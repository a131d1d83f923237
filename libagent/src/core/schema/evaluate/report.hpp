#pragma once

#include "support/namespace.hpp"

#include <libagent/core/schema.hpp>

#include <boost/json/value.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace libagent::schema_detail {

/// A part of the value under check. Places are chained on the stack, so a path costs nothing until it is printed.
struct Place {
  const json::value* value = nullptr;
  const Place* parent = nullptr;
  std::string_view key{};  ///< If the parent is an object.
  std::size_t index = 0;   ///< Among the parent's items or members.
  std::size_t depth = 0;

  Place child(const json::value* part, std::size_t position, std::string_view name = {}) const {
    return {.value = part, .parent = this, .key = name, .index = position, .depth = depth + 1};
  }
  /// Such as `stops[2].city`.
  std::string path() const;
};

/// Collects distinct violations, up to a limit.
class Report {
 public:
  /// A `brief` report stops at its limit without a note, and does not explain each branch of a union.
  explicit Report(std::size_t limit, bool brief = false) : limit_(limit), brief_(brief) {}

  void add(Violation violation);
  bool brief() const { return brief_; }
  bool full() const { return brief_ ? violations_.size() >= limit_ : violations_.size() > limit_; }
  std::vector<Violation> take() { return std::move(violations_); }

 private:
  std::vector<Violation> violations_;
  std::size_t limit_;
  bool brief_;
};

}  // namespace libagent::schema_detail
