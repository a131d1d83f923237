#include "core/schema/compile/compiler.hpp"

#include "core/schema/evaluate/conform.hpp"
#include "support/schema/wording.hpp"

#include <string>

namespace libagent::schema_detail {
namespace {

constexpr std::size_t max_schema_warnings = 50;
constexpr std::size_t max_pattern_cost = 2'000'000;

}  // namespace

Compiler::Compiler(const json::value& schema, const SchemaOptions& options, Program& program)
    : program_(program), resolver_(schema, options, program.documents), budget_(options.limits) {
  program.limits = options.limits;
}

void Compiler::compile() {
  try {
    node_for(program_.documents.front());
    // Reading a node appends the nodes of its subschemas.
    for (std::size_t next = 0; next < program_.nodes.size();) {
      Node& node = program_.nodes[next++];
      const Resource& resource = resolver_.resource_of(*node.source);
      node.dialect = resource.dialect;
      node.dynamic_anchors = dynamic_anchors_of(resource);
      read_keywords(*this, *node.source, node);
    }
    analyse(program_);
    for (Node& node : program_.nodes) {
      if (node.object) settle_defaults(*node.object);
    }
  } catch (const LimitReached& limit) {
    refuse_schema(std::string("in an enum or a default, ") + limit.what());
  }
}

const Node* Compiler::node_for(const json::value& schema) {
  Node*& node = nodes_[&schema];
  if (node == nullptr) {
    node = &program_.nodes.emplace_back();
    node->source = &schema;
  }
  return node;
}

const Pattern* Compiler::pattern_for(std::string_view source, const json::value& where) {
  const auto [entry, added] = program_.patterns.try_emplace(source, source);
  const Pattern& pattern = entry->second;
  if (added) pattern_cost_ += pattern.compile_cost();
  if (pattern_cost_ > max_pattern_cost) resolver_.refuse(where, "the patterns are too large taken together");
  if (!pattern.enforced()) {
    warn(where, "the pattern " + quote_text(source) + " is not enforced: " + shorten(pattern.problem()));
  }
  return &pattern;
}

void Compiler::warn(const json::value& where, std::string_view problem) {
  auto& warnings = program_.warnings;
  if (warnings.size() < max_schema_warnings) {
    warnings.push_back(resolver_.locate(where).append(": ").append(problem));
  } else if (warnings.size() == max_schema_warnings) {
    warnings.emplace_back("and more");
  }
}

const DynamicAnchors* Compiler::dynamic_anchors_of(const Resource& resource) {
  if (resource.dynamic_anchors.empty()) return nullptr;
  const DynamicAnchors*& known = dynamic_anchors_[&resource];
  if (known == nullptr) {
    DynamicAnchors& anchors = program_.dynamic_anchors.emplace_back();
    for (const auto& [name, schema] : resource.dynamic_anchors) anchors.emplace(name, node_for(*schema));
    known = &anchors;
  }
  return known;
}

void Compiler::settle_defaults(ObjectRules& rules) {
  for (Property& property : rules.properties) {
    if (property.schema == nullptr || property.required) continue;
    const Node* holder = find_wrapped(*property.schema, [](const Node& node) { return node.default_value != nullptr; });
    if (holder == nullptr) continue;
    pay_for(*holder->default_value, budget_);
    json::value value = *holder->default_value;
    if (accept_default(*property.schema, value, budget_)) {
      property.default_value.emplace(std::move(value));
      rules.defaulted.push_back(&property);
    } else if (!value.is_null()) {  // Generators write `"default": null` to say that there is none.
      warn(*holder->default_value, "the default does not fit its schema and is not filled in");
    }
  }
}

}  // namespace libagent::schema_detail
