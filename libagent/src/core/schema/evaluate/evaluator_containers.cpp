#include "core/schema/evaluate/evaluator.hpp"
#include "support/schema/wording.hpp"

namespace libagent::schema_detail {
namespace {

Place member_of(const Place& object, std::size_t index) {
  const auto& member = object.value->get_object().begin()[index];
  return object.child(&member.value(), index, member.key());
}

Place item_of(const Place& array, std::size_t index) { return array.child(&array.value->get_array()[index], index); }

bool has_member(const Place& object, std::string_view name, Budget& budget) {
  budget.read(name);
  return object.value->get_object().contains(name);
}

}  // namespace

bool Evaluator::check_array(const ArrayRules& rules, const Place& at, bool track) {
  const json::array& items = at.value->get_array();
  bool ok = true;
  if (ends(ok, check_count(rules.size, items.size(), "item", at))) return false;
  for (std::size_t index = 0; index < items.size() && rules.item(index) != nullptr; ++index) {
    if (ends(ok, check_child(*rules.item(index), item_of(at, index)))) return false;
    if (track) evaluated_.push_back(index);
  }
  if (rules.contains != nullptr && ends(ok, check_contains(rules, at, track))) return false;
  if (!rules.unique) return ok;
  const auto repeat = ValueSet({items.data(), items.size()}, budget_).first_repeat();
  if (!repeat) return ok;
  return fail(item_of(at, *repeat), [&] { return mismatch("an item unlike the earlier ones", items[*repeat]); });
}

bool Evaluator::check_contains(const ArrayRules& rules, const Place& at, bool track) {
  std::size_t possible = 0;
  std::size_t certain = 0;
  for (std::size_t index = 0; index < at.value->get_array().size(); ++index) {
    const Verdict verdict = attempt(*rules.contains, item_of(at, index), false);
    if (verdict == Verdict::no) continue;
    ++possible;
    if (verdict == Verdict::yes) ++certain;
    if (track && rules.contains_evaluates) evaluated_.push_back(index);
  }
  if (possible >= rules.matches.min && certain <= rules.matches.max) return true;
  const std::size_t count = possible < rules.matches.min ? possible : certain;
  return fail(at, [&] {
    return "expected " + describe_range(rules.matches, count, "item") + " fitting the schema under \"contains\", got " +
           std::to_string(count);
  });
}

bool Evaluator::check_object(const ObjectRules& rules, const Place& at, bool track) {
  const std::size_t size = at.value->get_object().size();
  bool ok = true;
  if (ends(ok, check_count(rules.size, size, "field", at))) return false;
  std::size_t required = 0;
  std::size_t defaulted = 0;
  for (std::size_t index = 0; index < size; ++index) {
    const Place member = member_of(at, index);
    budget_.read(member.key);
    const Property* property = rules.find(member.key);
    if (property != nullptr && property->required) ++required;
    if (property != nullptr && property->default_value) ++defaulted;
    if (ends(ok, check_member(rules, property, member, track))) return false;
  }
  if (required < rules.required_count && ends(ok, report_missing(rules, at))) return false;
  for (const Dependency& dependency : rules.dependencies) {
    if (ends(ok, check_dependency(dependency, at, track))) return false;
  }
  if (edits_ != nullptr && defaulted < rules.defaulted.size()) note_defaults(rules, at);
  return ok;
}

bool Evaluator::check_member(const ObjectRules& rules, const Property* property, const Place& member, bool track) {
  bool ok = rules.names == nullptr || check_name(*rules.names, member);
  bool covered = false;
  const bool sure = rules.for_each_schema(member.key, property, budget_, [&](const Node& schema) {
    covered = true;
    if (&schema == rules.additional && schema.allowed == 0) {
      if (reporting()) budget_.spend(rules.properties.size());
      ok = fail(member, [&] { return unknown_field(&rules); });
    } else if (ok || reporting()) {
      ok = check_child(schema, member) && ok;
    }
  });
  if (!sure) ++guesses_;
  if (track && (covered || !sure)) evaluated_.push_back(member.index);
  return ok;
}

bool Evaluator::check_name(const Node& names, const Place& member) {
  const json::value name(member.key);
  const Place at{.value = &name};
  return attempt(names, at, false) != Verdict::no ||
         fail(member, [&] { return "is not an allowed field name: " + first_problem(names, at); });
}

bool Evaluator::report_missing(const ObjectRules& rules, const Place& at) {
  for (const Property& property : rules.properties) {
    if (!reporting()) break;
    if (has_member(at, property.name, budget_) || !property.required) continue;
    fail(at.child(nullptr, 0, property.name), [&] { return missing_field(property.schema); });
  }
  return false;
}

bool Evaluator::check_dependency(const Dependency& dependency, const Place& at, bool track) {
  if (!has_member(at, dependency.trigger, budget_)) return true;
  if (dependency.schema != nullptr) return check(*dependency.schema, at, track);
  bool ok = true;
  for (const std::string_view name : dependency.required) {
    if (has_member(at, name, budget_)) continue;
    ok = fail(at.child(nullptr, 0, name),
              [&] { return "is required when " + quote_text(dependency.trigger) + " is given"; });
  }
  return ok;
}

void Evaluator::note_defaults(const ObjectRules& rules, const Place& at) {
  constexpr std::size_t steps_per_default = 8;
  for (const Property* property : rules.defaulted) {
    if (has_member(at, property->name, budget_)) continue;
    budget_.spend(steps_per_default);
    edits_->push_back({.target = at.value, .depth = at.depth, .absent = property});
  }
}

bool Evaluator::check_unevaluated(const Node& node, const Place& at, std::size_t first_evaluated) {
  const bool is_array = at.value->is_array();
  const Node& schema = is_array ? *node.logic->unevaluated_items : *node.logic->unevaluated_properties;
  std::vector<bool> covered(is_array ? at.value->get_array().size() : at.value->get_object().size());
  budget_.spend(covered.size());
  for (; evaluated_.size() > first_evaluated; evaluated_.pop_back()) covered[evaluated_.back()] = true;
  bool ok = true;
  for (std::size_t index = 0; index < covered.size(); ++index) {
    evaluated_.push_back(index);
    if (covered[index]) continue;
    const Place child = is_array ? item_of(at, index) : member_of(at, index);
    const bool unknown = !is_array && schema.allowed == 0;
    if (ends(ok, unknown ? fail(child, [] { return unknown_field(nullptr); }) : check_child(schema, child))) break;
  }
  return ok;
}

}  // namespace libagent::schema_detail
