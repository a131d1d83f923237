#include "schema/definition_table.hpp"

#include <utility>

namespace libagent::detail::schema_conversion {

bool is_enforced(const Node& node, std::string_view keyword) {
  const auto* known = schema_detail::find_keyword(keyword);
  if (known == nullptr || !node.dialect.uses(known->vocabulary) || known->since > node.dialect.draft) return false;
  return known->vocabulary == schema_detail::Vocabulary::core || !node.dialect.ref_hides_siblings() ||
         !node.source->get_object().contains("$ref");
}

DefinitionTable::DefinitionTable(const schema_detail::Program& program) : root_(&program.nodes.front()) {
  for (const Node& node : program.nodes) nodes_.emplace(node.source, &node);
  // The root's own definitions go first, so that they keep their names and their order.
  for (const std::string_view keyword : {"$defs", "definitions"}) {
    const JsonView declared = JsonView(*root_->source)[keyword];
    if (!declared.is_object()) continue;
    for (const auto& member : (*declared).get_object()) {
      if (const Node* target = find_node(member.value())) add_definition(*target, member.key());
    }
  }
  for (const Node& node : program.nodes) {
    for (const std::string_view keyword : {"$ref", "$dynamicRef"}) {
      const Node* target = find_target(node, keyword);
      if (target == nullptr || target == root_) continue;
      const std::string_view reference = JsonView(*node.source)[keyword].text();
      add_definition(*target, reference.substr(reference.find_last_of("/#") + 1));
    }
  }
}

const Node* DefinitionTable::find_node(const json::value& source) const {
  const auto found = nodes_.find(&source);
  return found != nodes_.end() ? found->second : nullptr;
}

const Node* DefinitionTable::find_target(const Node& node, std::string_view keyword) const {
  const JsonView source(*node.source);
  if (!source[keyword] || !is_enforced(node, keyword)) return nullptr;
  const schema_detail::LogicRules& logic = *node.logic;
  if (keyword == "$ref") return logic.all_of.front();
  if (logic.dynamic_target == nullptr) return logic.all_of.at(source["$ref"] ? 1 : 0);
  // The outermost dynamic anchor wins. Only the root resource is known to be in scope without a value to validate.
  const auto* anchors = root_->dynamic_anchors;
  return anchors != nullptr && anchors->contains(logic.dynamic_name) ? anchors->at(logic.dynamic_name)
                                                                     : logic.dynamic_target;
}

void DefinitionTable::add_definition(const Node& target, std::string_view preferred_name) {
  constexpr std::size_t max_definition_name_length = 128;
  if (!indexes_.emplace(&target, definitions_.size()).second) return;
  // A safe name needs no escaping in a JSON pointer or a URI fragment.
  const std::string base_name = make_safe_name(preferred_name, max_definition_name_length);
  std::string name = base_name;
  while (!names_.insert(name).second) name = base_name + '_' + std::to_string(++collision_count_);
  definitions_.push_back({.target = &target, .name = std::move(name)});
}

std::string DefinitionTable::add_reference(const Node& target) {
  if (&target == root_) return "#";
  const std::size_t index = indexes_.at(&target);
  if (!std::exchange(definitions_[index].is_used, true)) pending_indexes_.push_back(index);
  return std::string(definition_prefix) + definitions_[index].name;
}

json::object DefinitionTable::build_definitions(const std::function<json::value(const Node& target)>& convert) {
  while (!pending_indexes_.empty()) {
    Definition& definition = definitions_[pending_indexes_.back()];
    pending_indexes_.pop_back();
    definition.schema = convert(*definition.target);
  }
  json::object used;
  for (Definition& definition : definitions_) {
    if (definition.is_used) used[definition.name] = std::move(definition.schema);
  }
  return used;
}

}  // namespace libagent::detail::schema_conversion
