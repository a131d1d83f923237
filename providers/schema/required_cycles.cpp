#include "schema/required_cycles.hpp"

#include <libagent/core/json.hpp>

#include <unordered_map>

namespace libagent::detail::schema_conversion {
namespace {

/// Called with a schema that has a `$ref`. Returns true to make the nearest enclosing property or item optional.
using ReferenceVisitor = std::function<bool(json::object& reference)>;
/// Maps the `$ref` value of a definition or of the root to the `$ref` values that it requires.
using ReferenceGraph = std::unordered_map<std::string, std::vector<std::string>>;

bool visit_required_references(json::object& schema, const ReferenceVisitor& visit);

void visit_required_properties(json::object& schema, const ReferenceVisitor& visit) {
  json::array kept;
  json::array described;
  for (const json::value& name : get_keyword(schema, "required").items()) {
    json::object& property = schema.at("properties").at(name.get_string()).as_object();
    (visit_required_references(property, visit) ? described : kept).push_back(name);
  }
  if (described.empty()) return;
  schema["required"] = std::move(kept);
  append_description(schema, json_text(json::object{{"required", std::move(described)}}));
}

/// Visits the references that no optional property or empty array separates from `schema`. Returns true if `visit` did
/// for one that has no enclosing property or item within `schema`.
bool visit_required_references(json::object& schema, const ReferenceVisitor& visit) {
  if (schema.contains("$ref")) return visit(schema);
  visit_required_properties(schema, visit);
  const bool requires_items = get_keyword(schema, "minItems").count() > 0;
  bool is_branch_selected = false;
  bool is_item_selected = false;
  for_each_subschema(schema, [&](std::string_view keyword, json::value& subschema) {
    const bool is_required_item = requires_items && is_among(keyword, {"items", "prefixItems"});
    if ((keyword == "anyOf" || is_required_item) && visit_required_references(subschema.as_object(), visit)) {
      (is_required_item ? is_item_selected : is_branch_selected) = true;
    }
  });
  if (is_item_selected) describe_keywords(schema, {"minItems"});
  return is_branch_selected;
}

/// Calls `visit` with the root and with each definition, and the `$ref` value that names it.
void for_each_definition(json::object& root, const std::function<void(const std::string&, json::object&)>& visit) {
  visit("#", root);
  if (!root.contains("$defs")) return;
  for (auto& definition : root["$defs"].get_object()) {
    visit(std::string(definition_prefix).append(definition.key()), definition.value().as_object());
  }
}

/// Repeatedly removes the vertices that no edge leads to, and returns the rest of `graph` with its edges reversed.
ReferenceGraph remove_sources_and_reverse(ReferenceGraph graph) {
  std::unordered_map<std::string, std::size_t> in_degrees;
  for (const auto& [vertex, targets] : graph) {
    for (const std::string& target : targets) ++in_degrees[target];
  }
  std::vector<std::string> sources;
  for (const auto& [vertex, targets] : graph) {
    if (in_degrees[vertex] == 0) sources.push_back(vertex);
  }
  while (!sources.empty()) {
    const auto removed = graph.extract(sources.back());
    sources.pop_back();
    for (const std::string& target : removed.mapped()) {
      if (--in_degrees[target] == 0) sources.push_back(target);
    }
  }
  ReferenceGraph reversed;
  for (const auto& [vertex, targets] : graph) {
    reversed.try_emplace(vertex);
    for (const std::string& target : targets) reversed[target].push_back(vertex);
  }
  return reversed;
}

/// Calls `visit` with each required reference that is on a cycle, or on a path from one cycle to another.
void visit_cyclic_references(json::object& root, const ReferenceVisitor& visit) {
  ReferenceGraph graph;
  for_each_definition(root, [&](const std::string& name, json::object& definition) {
    std::vector<std::string>& targets = graph[name];
    visit_required_references(definition, [&](const json::object& reference) {
      targets.emplace_back(get_keyword(reference, "$ref").text());
      return false;
    });
  });
  const ReferenceGraph cycles = remove_sources_and_reverse(remove_sources_and_reverse(std::move(graph)));
  for_each_definition(root, [&](const std::string& name, json::object& definition) {
    if (!cycles.contains(name)) return;
    visit_required_references(definition, [&](json::object& reference) {
      return cycles.contains(std::string(get_keyword(reference, "$ref").text())) && visit(reference);
    });
  });
}

}  // namespace

void break_required_cycles(json::object& root) {
  visit_cyclic_references(root, [](const json::object& /*reference*/) { return true; });
  // A cycle that remains consists only of `$ref` and `anyOf`, so it has nothing to make optional.
  visit_cyclic_references(root, [](json::object& reference) {
    describe_keywords(reference, {"$ref"});
    return false;
  });
}

}  // namespace libagent::detail::schema_conversion
