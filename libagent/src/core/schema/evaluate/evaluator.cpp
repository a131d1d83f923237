#include "core/schema/evaluate/evaluator.hpp"

#include "support/schema/wording.hpp"

#include <algorithm>
#include <utility>

namespace libagent::schema_detail {
namespace {

std::size_t count_code_points(std::string_view text) {
  const auto starts_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; };
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

bool is_within(const Bound& bound, const json::value& number) {
  const auto order = compare_numbers(number, *bound.limit);
  if (std::is_eq(order)) return !bound.exclusive;
  return bound.lower ? std::is_gt(order) : std::is_lt(order);
}

std::string describe_bound(const Bound& bound) {
  if (bound.exclusive) return (bound.lower ? "more than " : "less than ") + format_number(*bound.limit);
  return (bound.lower ? "at least " : "at most ") + format_number(*bound.limit);
}

}  // namespace

bool Evaluator::check(const Node& node, const Place& at, bool track) {
  const Budget::Level level(budget_);
  if (!check_type(node, at)) return false;
  for (const ValueSet& choices : node.choices) {
    if (choices.contains(*at.value, budget_)) continue;
    return fail(at, [&] { return mismatch(describe_choices(choices), *at.value); });
  }
  if (node.dynamic_anchors == nullptr) return check_rules(node, at, track);
  dynamic_scope_.push_back(node.dynamic_anchors);
  const bool ok = check_rules(node, at, track);
  dynamic_scope_.pop_back();
  return ok;
}

bool Evaluator::check_rules(const Node& node, const Place& at, bool track) {
  const json::value& value = *at.value;
  const bool has_unevaluated = node.logic && ((value.is_array() && node.logic->unevaluated_items != nullptr) ||
                                              (value.is_object() && node.logic->unevaluated_properties != nullptr));
  const std::size_t first_evaluated = evaluated_.size();
  track = track || has_unevaluated;
  bool ok = true;
  if (node.object && value.is_object()) {
    ok = check_object(*node.object, at, track);
  } else if (node.array && value.is_array()) {
    ok = check_array(*node.array, at, track);
  } else if (node.string && value.is_string()) {
    ok = check_string(*node.string, at);
  } else if (node.number && value.is_number()) {
    ok = check_number(*node.number, at);
  }
  if (!node.logic || ends(ok, true) || ends(ok, check_logic(*node.logic, at, track))) return ok;
  return (!has_unevaluated || check_unevaluated(node, at, first_evaluated)) && ok;
}

bool Evaluator::check_child(const Node& node, const Place& child) {
  budget_.check_depth(child.depth);
  const std::size_t evaluated = evaluated_.size();
  const bool ok = check(node, child, false);
  evaluated_.resize(evaluated);
  return ok;
}

Evaluator::Verdict Evaluator::attempt(const Node& node, const Place& at, bool track) {
  budget_.check_depth(at.depth);
  const std::size_t evaluated = evaluated_.size();
  const std::size_t edits = edits_ == nullptr ? 0 : edits_->size();
  const std::size_t guesses = guesses_;
  Report* const report = std::exchange(report_, nullptr);
  const bool ok = check(node, at, track);
  report_ = report;
  if (!ok || !track) evaluated_.resize(evaluated);
  if (ok) return guesses_ == guesses ? Verdict::yes : Verdict::maybe;
  if (edits_ != nullptr) edits_->resize(edits);
  guesses_ = guesses;
  return Verdict::no;
}

bool Evaluator::check_type(const Node& node, const Place& at) {
  const json::value& value = *at.value;
  if (!overlap(node.allowed, type_of(value))) {
    return fail(at, [&] { return node.allowed == 0 ? "is not allowed" : mismatch(describe_node(node), value); });
  }
  if (edits_ == nullptr || !value.is_double() || overlap(node.allowed, types::fraction)) return true;
  if (is_safe_integer(value.get_double())) {
    edits_->push_back({.target = &value, .depth = at.depth});
    return true;
  }
  was_stricter_ = true;
  return fail(at, [&] { return mismatch("an integer in plain digits that fits 64 bits", value); });
}

bool Evaluator::check_number(const NumberRules& rules, const Place& at) {
  constexpr std::size_t steps_per_division = 10;
  const json::value& number = *at.value;
  for (const Bound& bound : rules.bounds) {
    if (!is_within(bound, number)) return fail(at, [&] { return mismatch(describe_bound(bound), number); });
  }
  if (rules.multiple_of == nullptr) return true;
  budget_.spend(steps_per_division);
  return is_multiple(number, *rules.multiple_of) ||
         fail(at, [&] { return mismatch("a multiple of " + format_number(*rules.multiple_of), number); });
}

bool Evaluator::check_string(const StringRules& rules, const Place& at) {
  constexpr std::size_t max_shown_pattern_bytes = 200;
  const std::string_view text = at.value->get_string();
  if (rules.length.is_bounded()) {
    budget_.read(text);
    if (!check_count(rules.length, count_code_points(text), "character", at)) return false;
  }
  if (rules.pattern == nullptr) return true;
  if (!rules.pattern->enforced()) {
    ++guesses_;
    return true;
  }
  return rules.pattern->found_in(text, budget_) || fail(at, [&] {
           return mismatch("a string matching " + shorten(rules.pattern->source(), max_shown_pattern_bytes), *at.value);
         });
}

bool Evaluator::check_count(CountRange range, std::size_t count, std::string_view noun, const Place& at) {
  return range.holds(count) ||
         fail(at, [&] { return "expected " + describe_range(range, count, noun) + ", got " + std::to_string(count); });
}

}  // namespace libagent::schema_detail
