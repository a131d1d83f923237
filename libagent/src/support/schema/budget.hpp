#pragma once

#include <libagent/core/schema.hpp>

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace libagent::schema_detail {

/// Ends a whole check. It is an exception so that `not` and `anyOf` cannot mistake it for a mismatch.
class LimitReached : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The work and depth that one call may use. Going past either throws `LimitReached`.
class Budget {
 public:
  explicit Budget(const SchemaLimits& limits) : limits_(limits), left_(limits.max_work) {}

  void spend(std::size_t steps = 1) {
    if (steps > left_) refuse("takes too much work to check", "max_work", limits_.max_work);
    left_ -= steps;
  }
  /// Pays for reading `text` once.
  void read(std::string_view text) { spend(1 + (text.size() / bytes_per_step)); }

  void check_depth(std::size_t depth) const {
    if (depth > limits_.max_value_depth) refuse("is nested too deeply", "max_value_depth", limits_.max_value_depth);
  }

  /// Held while a subschema is being applied.
  class Level {
   public:
    explicit Level(Budget& budget) : budget_(budget) {
      budget.spend();
      const std::size_t limit = budget.limits_.max_nesting;
      if (budget.nesting_ >= limit) refuse("leads through too many nested subschemas", "max_nesting", limit);
      ++budget.nesting_;
    }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --budget_.nesting_; }

   private:
    Budget& budget_;
  };

 private:
  static constexpr std::size_t bytes_per_step = 32;

  [[noreturn]] static void refuse(const char* problem, const char* name, std::size_t limit) {
    throw LimitReached(std::string("the value ") + problem + " (" + name + " is " + std::to_string(limit) + ")");
  }

  const SchemaLimits& limits_;
  std::size_t left_;
  std::size_t nesting_ = 0;
};

}  // namespace libagent::schema_detail
