#pragma once

#include "core/schema/evaluate/report.hpp"
#include "support/schema/node.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace libagent::schema_detail {

/// A change that `conform` owes to a value that has passed.
struct Edit {
  const json::value* target = nullptr;
  std::size_t depth = 0;
  const Property* absent = nullptr;  ///< The default to add; null to store a whole double as an integer.
};

/// False only if `value` cannot fit `branch`, as its type or its tag shows at a glance.
bool may_fit(const Node& branch, const json::value& value, Budget& budget);

/// Applies nodes to values. Without a report it stops at the first mismatch and builds no text.
///
/// A pattern that is not enforced counts as met, so a failure is always certain. A success that leant on such a
/// pattern is only a `maybe`, which `not`, `oneOf`, `if` and `maxContains` never hold against a value.
class Evaluator {
 public:
  /// With `edits`, it lists there what the subschemas that passed ask for, and takes no double of 2^53 or more for
  /// an integer.
  explicit Evaluator(Budget& budget, Report* report = nullptr, std::vector<Edit>* edits = nullptr)
      : budget_(budget), report_(report), edits_(edits) {}

  bool run(const Node& node, const json::value& value) { return check(node, Place{.value = &value}, false); }
  /// Whether it refused an integer that the standard accepts, so that its answer may differ from the standard's.
  bool was_stricter() const { return was_stricter_; }

 private:
  enum class Verdict { no, maybe, yes };

  // With `track`, a check appends to `evaluated_` the index of each item or member that it covers.
  bool check(const Node& node, const Place& at, bool track);
  bool check_rules(const Node& node, const Place& at, bool track);
  bool check_child(const Node& node, const Place& child);
  /// Reports nothing, and leaves no trace if it fails.
  Verdict attempt(const Node& node, const Place& at, bool track);

  bool check_type(const Node& node, const Place& at);
  bool check_number(const NumberRules& rules, const Place& at);
  bool check_string(const StringRules& rules, const Place& at);
  bool check_count(CountRange range, std::size_t count, std::string_view noun, const Place& at);

  bool check_array(const ArrayRules& rules, const Place& at, bool track);
  bool check_contains(const ArrayRules& rules, const Place& at, bool track);
  bool check_object(const ObjectRules& rules, const Place& at, bool track);
  bool check_member(const ObjectRules& rules, const Property* property, const Place& member, bool track);
  bool check_name(const Node& names, const Place& member);
  bool report_missing(const ObjectRules& rules, const Place& at);
  bool check_dependency(const Dependency& dependency, const Place& at, bool track);
  void note_defaults(const ObjectRules& rules, const Place& at);
  bool check_unevaluated(const Node& node, const Place& at, std::size_t first_evaluated);

  bool check_logic(const LogicRules& rules, const Place& at, bool track);
  bool check_union(const Nodes& branches, bool exactly_one, const Place& at, bool track);
  bool report_union(const Nodes& branches, const Place& at);
  /// Why `at` fails `node`, with a path that starts at `at`.
  std::string first_problem(const Node& node, const Place& at);
  bool check_condition(const LogicRules& rules, const Place& at, bool track);
  const Node& dynamic_target(const LogicRules& rules);

  /// Folds `passed` into `ok`, and says whether the check is over.
  bool ends(bool& ok, bool passed) const {
    ok = ok && passed;
    return !ok && !reporting();
  }
  bool reporting() const { return report_ != nullptr && !report_->full(); }

  /// Always false. Calls `message` only if there is a report to put it in.
  template <class Message>
  bool fail(const Place& at, const Message& message) {
    constexpr std::size_t steps_per_message = 100;
    if (reporting()) {
      budget_.spend(steps_per_message + at.depth);
      report_->add({.path = at.path(), .message = message()});
    }
    return false;
  }

  Budget& budget_;
  Report* report_;
  std::vector<Edit>* edits_;
  std::vector<std::size_t> evaluated_;
  std::vector<const DynamicAnchors*> dynamic_scope_;
  std::size_t guesses_ = 0;  // How often a pattern that is not enforced was taken as met.
  bool was_stricter_ = false;
};

}  // namespace libagent::schema_detail
