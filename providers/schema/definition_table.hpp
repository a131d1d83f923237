#pragma once

#include "schema/schema_tree.hpp"
#include "support/schema/node.hpp"

#include <unordered_map>
#include <unordered_set>

namespace libagent::detail::schema_conversion {

using schema_detail::Node;

/// Returns true if the validator applies `keyword` of `node`, given the node's draft and vocabularies.
bool is_enforced(const Node& node, std::string_view keyword);

/// Assigns a name in the root's `$defs` to each subschema that a `$ref` or `$dynamicRef` resolves to.
class DefinitionTable {
 public:
  explicit DefinitionTable(const schema_detail::Program& program);

  /// Returns the node compiled from `source`, or null if the validator never applies `source` as a schema.
  const Node* find_node(const json::value& source) const;
  /// Returns the target of `keyword`, which is `$ref` or `$dynamicRef`, or null if `node` has no such reference.
  const Node* find_target(const Node& node, std::string_view keyword) const;
  bool is_target(const Node& node) const { return indexes_.contains(&node); }

  /// Returns the `$ref` value for `target`, and marks its definition as used.
  std::string add_reference(const Node& target);
  /// Returns the `$defs` object of the used definitions. `convert` may call `add_reference`.
  json::object build_definitions(const std::function<json::value(const Node& target)>& convert);

 private:
  struct Definition {
    const Node* target = nullptr;
    std::string name{};
    bool is_used = false;
    json::value schema{};
  };

  void add_definition(const Node& target, std::string_view preferred_name);

  const Node* root_;
  std::unordered_map<const json::value*, const Node*> nodes_;
  std::vector<Definition> definitions_;
  std::unordered_map<const Node*, std::size_t> indexes_;
  std::unordered_set<std::string> names_;
  std::size_t collision_count_ = 0;
  std::vector<std::size_t> pending_indexes_;
};

}  // namespace libagent::detail::schema_conversion
