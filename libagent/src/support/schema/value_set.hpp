#pragma once

#include "support/namespace.hpp"
#include "support/schema/budget.hpp"

#include <boost/json/value.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace libagent::schema_detail {

/// Pays for visiting all of `value`, as a copy does.
void pay_for(const json::value& value, Budget& budget);

/// Finds values in a list by JSON Schema's equality: 1 equals 1.0, and the order of members does not count.
/// A short list is searched in place and allocates nothing. The list must outlive the set.
class ValueSet {
 public:
  ValueSet(std::span<const json::value> values, Budget& budget);

  std::span<const json::value> values() const { return values_; }
  bool contains(const json::value& value, Budget& budget) const;
  /// The index of the first value that equals an earlier one.
  std::optional<std::size_t> first_repeat() const { return first_repeat_; }

 private:
  struct Slot {
    std::size_t hash = 0;
    const json::value* value = nullptr;
  };

  /// The slot that holds `value`, or the empty one where it belongs.
  std::size_t find_slot(const json::value& value, std::size_t hash, Budget& budget) const;
  /// False if an equal value comes before `index`.
  bool add(std::size_t index, Budget& budget);

  std::span<const json::value> values_;
  std::vector<Slot> slots_;
  std::optional<std::size_t> first_repeat_;
};

}  // namespace libagent::schema_detail
