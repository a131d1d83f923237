#include "core/schema/compile/compiler.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace libagent::schema_detail {
namespace {

/// Finds the types that can fit each node. Where it gives up (rings, long chains) it answers with too many.
class TypeInference {
 public:
  Types possible(const Node& node, std::size_t depth = 0) {
    constexpr std::size_t max_depth = 64;
    if (depth > max_depth) return node.allowed;
    const auto [entry, added] = known_.try_emplace(&node, node.allowed);
    Types& set = entry->second;
    if (!added) return set;
    for (const ValueSet& choices : node.choices) {
      Types listed = 0;
      for (const json::value& choice : choices.values()) listed |= type_of(choice);
      set &= listed;
    }
    if (node.logic) {
      for (const Node* part : node.logic->all_of) set &= possible(*part, depth + 1);
      set &= either(node.logic->any_of, depth + 1);
      set &= either(node.logic->one_of, depth + 1);
    }
    return set;
  }

 private:
  Types either(const Nodes& branches, std::size_t depth) {
    Types set = branches.empty() ? types::any : 0;
    for (const Node* branch : branches) set |= possible(*branch, depth);
    return set;
  }

  std::unordered_map<const Node*, Types> known_;
};

const Property* own_tag(const Node& node) {
  if (!node.object) return nullptr;
  for (const Property& property : node.object->properties) {
    if (property.schema == nullptr || property.schema->choices.empty()) continue;
    const auto choices = property.schema->choices.front().values();
    if (choices.size() == 1 && choices.front().is_string()) return &property;
  }
  return nullptr;
}

/// Whether the node judges a container as a whole, or applies two subschemas to one part of it.
bool may_refuse_default(const Node& node) {
  if (!node.choices.empty() && overlap(node.possible, types::array | types::object)) return true;
  if (node.array && (node.array->unique || node.array->contains != nullptr)) return true;
  if (const auto* rules = node.object.get()) {
    if (rules->size.is_bounded() || rules->names != nullptr) return true;
    if (!rules->patterns.empty() || !rules->dependencies.empty()) return true;
  }
  const LogicRules* logic = node.logic.get();
  if (logic == nullptr) return false;
  const std::size_t views =
      logic->all_of.size() + (logic->any_of.empty() ? 0 : 1) + (node.array || node.object ? 1 : 0);
  return views > 1 || !logic->one_of.empty() ||
         std::ranges::any_of(std::array{logic->negated, logic->condition, logic->dynamic_target,
                                        logic->unevaluated_items, logic->unevaluated_properties},
                             [](const Node* rule) { return rule != nullptr; });
}

}  // namespace

void analyse(Program& program) {
  TypeInference inference;
  for (Node& node : program.nodes) {
    node.possible = inference.possible(node);
    node.tag = own_tag(node);
  }
  for (Node& node : program.nodes) {
    const Node* tagged = find_wrapped(node, [](const Node& inner) { return inner.tag != nullptr; });
    if (tagged != nullptr) node.tag = tagged->tag;
  }
  program.defaults_may_conflict =
      std::ranges::any_of(program.nodes, may_refuse_default) || !program.dynamic_anchors.empty();
}

}  // namespace libagent::schema_detail
