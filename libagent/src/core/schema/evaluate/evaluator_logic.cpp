#include "core/schema/evaluate/evaluator.hpp"
#include "support/schema/wording.hpp"

#include <algorithm>
#include <utility>

namespace libagent::schema_detail {

bool may_fit(const Node& branch, const json::value& value, Budget& budget) {
  budget.spend();
  if (!overlap(branch.possible, type_of(value))) return false;
  if (branch.tag == nullptr || !value.is_object()) return true;
  budget.read(branch.tag->name);
  const json::value* tag = value.get_object().if_contains(branch.tag->name);
  return tag == nullptr || !tag->is_string() || branch.tag->schema->choices.front().contains(*tag, budget);
}

bool Evaluator::check_logic(const LogicRules& rules, const Place& at, bool track) {
  bool ok = true;
  for (const Node* part : rules.all_of) {
    if (ends(ok, check(*part, at, track))) return false;
  }
  if (rules.dynamic_target != nullptr && ends(ok, check(dynamic_target(rules), at, track))) return false;
  if (!rules.any_of.empty() && ends(ok, check_union(rules.any_of, false, at, track))) return false;
  if (!rules.one_of.empty() && ends(ok, check_union(rules.one_of, true, at, track))) return false;
  if (rules.condition != nullptr && ends(ok, check_condition(rules, at, track))) return false;
  if (rules.negated == nullptr) return ok;
  // What must not match has no say in conversions or defaults.
  std::vector<Edit>* const edits = std::exchange(edits_, nullptr);
  const Verdict verdict = attempt(*rules.negated, at, false);
  edits_ = edits;
  if (verdict != Verdict::yes) return ok;
  return fail(at, [&] { return mismatch("a value that does not fit the schema under \"not\"", *at.value); });
}

bool Evaluator::check_union(const Nodes& branches, bool exactly_one, const Place& at, bool track) {
  const auto is_candidate = [&](const Node* branch) { return may_fit(*branch, *at.value, budget_); };
  const auto first = std::ranges::find_if(branches, is_candidate);
  if (first == branches.end()) return report_union(branches, at);
  // The usual unions, `[X, null]` and tagged ones, leave one candidate, whose own violations say the most.
  if (std::none_of(first + 1, branches.end(), is_candidate)) return check(**first, at, track);
  bool matched = false;
  std::size_t certain = 0;
  for (const Node* branch : std::span(first, branches.end())) {
    const Verdict verdict = is_candidate(branch) ? attempt(*branch, at, track) : Verdict::no;
    matched = matched || verdict != Verdict::no;
    if (verdict == Verdict::yes) ++certain;
    if (matched && !exactly_one && !track) break;
  }
  if (!matched) return report_union(branches, at);
  return !exactly_one || certain <= 1 ||
         fail(at, [&] { return "must fit exactly one alternative, but fits " + std::to_string(certain); });
}

bool Evaluator::report_union(const Nodes& branches, const Place& at) {
  constexpr std::size_t max_explained = 8;
  if (!reporting()) return false;
  Nodes nearest;
  Nodes same_type;
  for (const Node* branch : branches) {
    if (overlap(branch->possible, type_of(*at.value))) same_type.push_back(branch);
    if (may_fit(*branch, *at.value, budget_)) nearest.push_back(branch);
  }
  if (nearest.empty()) nearest = std::move(same_type);
  if (nearest.size() == 1) return check(*nearest.front(), at, false);
  return fail(at, [&] {
    if (nearest.empty()) return mismatch(describe_branches(branches), *at.value);
    std::string text = "fits none of the alternatives";
    for (std::size_t index = 0; index < nearest.size() && !report_->brief(); ++index) {
      if (index == max_explained) return text + "; and more";
      text.append(index == 0 ? ": (" : "; (").append(std::to_string(index + 1)).append(") ");
      text.append(first_problem(*nearest[index], at));
    }
    return text;
  });
}

std::string Evaluator::first_problem(const Node& node, const Place& at) {
  Report brief(1, true);
  const Place start{.value = at.value, .depth = at.depth};
  const std::size_t evaluated = evaluated_.size();
  Report* const report = std::exchange(report_, &brief);
  check(node, start, false);
  report_ = report;
  evaluated_.resize(evaluated);
  return to_string(brief.take());
}

bool Evaluator::check_condition(const LogicRules& rules, const Place& at, bool track) {
  const Verdict verdict = attempt(*rules.condition, at, track);
  if (verdict != Verdict::maybe) {
    const Node* branch = verdict == Verdict::yes ? rules.then : rules.otherwise;
    return branch == nullptr || check(*branch, at, track);
  }
  // Either branch may be the right one, so meeting either is enough.
  const auto met = [&](const Node* branch) { return branch == nullptr || attempt(*branch, at, track) != Verdict::no; };
  const bool then_met = met(rules.then);
  return met(rules.otherwise) || then_met || check(*rules.then, at, track);
}

const Node& Evaluator::dynamic_target(const LogicRules& rules) {
  for (const DynamicAnchors* anchors : dynamic_scope_) {
    budget_.read(rules.dynamic_name);
    if (const auto found = anchors->find(rules.dynamic_name); found != anchors->end()) return *found->second;
  }
  return *rules.dynamic_target;
}

}  // namespace libagent::schema_detail
