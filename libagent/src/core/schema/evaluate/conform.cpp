#include "core/schema/evaluate/conform.hpp"

#include "core/schema/evaluate/converter.hpp"
#include "core/schema/evaluate/evaluator.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>

namespace libagent::schema_detail {
namespace {

/// The evaluator only reads, but every value that it lists edits for was given to us as mutable.
json::value& target_of(const Edit& edit) {
  return *const_cast<json::value*>(edit.target);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

/// Checks `value`. On success it stores its integers as such, and leaves in `defaults` those that it lacks.
bool settle(const Node& node, json::value& value, Budget& budget, Report* report, std::vector<Edit>& defaults) {
  defaults.clear();
  Evaluator evaluator(budget, report, &defaults);
  if (!evaluator.run(node, value)) return false;
  if (evaluator.was_stricter() && !Evaluator(budget, report).run(node, value)) return false;
  for (const Edit& edit : defaults) {
    if (edit.absent != nullptr || !edit.target->is_double()) continue;
    target_of(edit) = static_cast<std::int64_t>(edit.target->get_double());
  }
  std::erase_if(defaults, [](const Edit& edit) { return edit.absent == nullptr; });
  return true;
}

void add_defaults(std::vector<Edit>& defaults, Budget& budget) {
  // Growing an object moves its members, so the deepest go first.
  if (!std::ranges::is_sorted(defaults, std::greater(), &Edit::depth)) {
    std::ranges::stable_sort(defaults, std::greater(), &Edit::depth);
  }
  for (const Edit& edit : defaults) {
    const json::value& value = *edit.absent->default_value;
    pay_for(value, budget);
    target_of(edit).get_object().emplace(edit.absent->name, value);
  }
}

}  // namespace

void validate_value(const Program& program, const json::value& value, Budget& budget, Report& report) {
  Evaluator(budget, &report).run(program.nodes.front(), value);
}

void conform_value(const Program& program, json::value& value, Budget& budget, Report& report) {
  const Node& root = program.nodes.front();
  std::vector<Edit> defaults;
  if (!settle(root, value, budget, nullptr, defaults)) {
    convert(root, value, budget);
    if (!settle(root, value, budget, &report, defaults)) return;
  }
  if (defaults.empty()) return;
  if (!program.defaults_may_conflict) {
    add_defaults(defaults, budget);
    return;
  }
  pay_for(value, budget);
  json::value without_defaults = value;
  add_defaults(defaults, budget);
  if (!settle(root, value, budget, nullptr, defaults)) value = std::move(without_defaults);
}

bool accept_default(const Node& node, json::value& value, Budget& budget) {
  std::vector<Edit> unused;
  return settle(node, value, budget, nullptr, unused);
}

}  // namespace libagent::schema_detail
