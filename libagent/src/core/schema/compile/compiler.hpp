#pragma once

#include "core/schema/compile/resolver.hpp"
#include "support/schema/node.hpp"

#include <cstddef>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace libagent::schema_detail {

/// Turns each subschema that the root can reach into one node. Every failure throws `Error` with `invalid_config`.
class Compiler {
 public:
  Compiler(const json::value& schema, const SchemaOptions& options, Program& program);

  void compile();

  /// The node is filled in later, so that a long chain of references uses no stack.
  const Node* node_for(const json::value& schema);
  const Pattern* pattern_for(std::string_view source, const json::value& where);
  void warn(const json::value& where, std::string_view problem);

  bool is_root(const json::value& schema) const { return &schema == &program_.documents.front(); }
  Resolver& resolver() { return resolver_; }
  Budget& budget() { return budget_; }

 private:
  const DynamicAnchors* dynamic_anchors_of(const Resource& resource);
  void settle_defaults(ObjectRules& rules);

  Program& program_;
  Resolver resolver_;
  Budget budget_;
  std::unordered_map<const json::value*, Node*> nodes_;
  std::unordered_map<const Resource*, const DynamicAnchors*> dynamic_anchors_;
  std::size_t pattern_cost_ = 0;
};

/// Fills `node` from the keywords of `schema`.
void read_keywords(Compiler& compiler, const json::value& schema, Node& node);

/// Works out what depends on more than one node: `possible`, `tag` and `defaults_may_conflict`.
void analyse(Program& program);

}  // namespace libagent::schema_detail
