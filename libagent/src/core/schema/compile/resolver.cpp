#include "core/schema/compile/resolver.hpp"

#include "core/schema/compile/uri.hpp"
#include "support/json/json_view.hpp"
#include "support/schema/wording.hpp"

#include <boost/system/error_code.hpp>

#include <algorithm>

namespace libagent::schema_detail {
namespace {

Dialect declared_dialect(const json::value& schema, Dialect inherited, const SchemaOptions& options) {
  const std::string_view uri = JsonView(schema)["$schema"].text();
  return uri.empty() ? inherited : find_dialect(uri, options);
}

/// Puts the steps from `value` down to `part` in front of `path`.
bool trace(const json::value& value, const json::value& part, std::string& path) {
  if (&value == &part) return true;
  const auto through = [&](const json::value& child, std::string_view step) {
    if (!trace(child, part, path)) return false;
    path.insert(0, "/" + shorten(step));
    return true;
  };
  if (const auto* members = value.if_object()) {
    for (const auto& member : *members) {
      if (through(member.value(), member.key())) return true;
    }
  } else if (const auto* items = value.if_array()) {
    for (std::size_t index = 0; index < items->size(); ++index) {
      if (through((*items)[index], std::to_string(index))) return true;
    }
  }
  return false;
}

}  // namespace

Resolver::Resolver(const json::value& schema, const SchemaOptions& options, std::deque<json::value>& documents)
    : options_(options), documents_(documents) {
  load(std::string(anonymous_uri), schema, default_dialect(options));
}

Resource& Resolver::load(const std::string& uri, const json::value& document, Dialect dialect) {
  measure(document, 0);
  // The original may live in a memory resource that ends before the schema does.
  const json::value& root = documents_.emplace_back(document, json::storage_ptr());
  Resource& retrieved = resources_.emplace_back(
      Resource{.uri = uri, .root = &root, .dialect = declared_dialect(root, dialect, options_)});
  index(root, retrieved);
  return *by_uri_.try_emplace(uri, owners_.at(&root)).first->second;
}

void Resolver::measure(const json::value& value, std::size_t depth) {
  const SchemaLimits& limits = options_.limits;
  if (depth > limits.max_schema_depth) {
    refuse_schema("it is nested too deeply (max_schema_depth is " + std::to_string(limits.max_schema_depth) + ")");
  }
  if (++size_ > limits.max_schema_size) {
    refuse_schema("it is too large (max_schema_size is " + std::to_string(limits.max_schema_size) + ")");
  }
  if (const auto* members = value.if_object()) {
    for (const auto& member : *members) measure(member.value(), depth + 1);
  } else if (const auto* items = value.if_array()) {
    for (const auto& item : *items) measure(item, depth + 1);
  }
}

void Resolver::index(const json::value& schema, Resource& parent) {
  if (owners_.contains(&schema)) return;
  Resource& resource = identify(schema, parent);
  owners_.emplace(&schema, &resource);
  if (!schema.is_object()) return;
  for (const auto& member : schema.get_object()) {
    const Keyword* keyword = find_keyword(member.key());
    if (keyword == nullptr || keyword->holds == Holds::nothing) continue;
    const json::value& held = member.value();
    if (keyword->holds == Holds::schemas) index(held, resource);
    if (held.is_array()) {
      for (const auto& item : held.get_array()) index(item, resource);
    } else if (held.is_object() && keyword->holds == Holds::named_schemas) {
      for (const auto& named : held.get_object()) index(named.value(), resource);
    }
  }
}

Resource& Resolver::identify(const json::value& schema, Resource& parent) {
  const Dialect dialect = declared_dialect(schema, parent.dialect, options_);
  if (dialect.ref_hides_siblings() && !JsonView(schema)["$ref"].text().empty()) return parent;
  const std::string_view id = JsonView(schema)[dialect.draft == Draft::v4 ? "id" : "$id"].text();
  Resource* resource = &parent;
  if (!id.empty() && !id.starts_with('#')) {
    const auto uri = resolve_uri(parent.uri, id);
    if (!uri) refuse(schema, "the identifier " + quote_uri(id) + " is not a usable URI");
    resource = &resources_.emplace_back(Resource{.uri = *uri, .root = &schema, .dialect = dialect});
    // Generators repeat a subschema, `$id` and all, wherever it is used. Only a reference to unequal ones is in doubt.
    const auto [known, added] = by_uri_.try_emplace(*uri, resource);
    if (!added && known->second != nullptr && *known->second->root != schema) known->second = nullptr;
  }
  const std::string_view dynamic = JsonView(schema)["$dynamicAnchor"].text();
  if (!dynamic.empty()) resource->dynamic_anchors.emplace(dynamic, &schema);
  for (const std::string_view anchor : {fragment_of(id), JsonView(schema)["$anchor"].text(), dynamic}) {
    if (!anchor.empty()) resource->anchors.emplace(anchor, &schema);
  }
  return *resource;
}

const json::value& Resolver::resolve(std::string_view reference, const json::value& from) {
  Resource* resource = owners_.at(&from);
  if (!reference.empty() && !reference.starts_with('#')) {
    const auto uri = resolve_uri(resource->uri, reference);
    resource = uri ? find_resource(*uri, resource->dialect) : nullptr;
  }
  if (resource == nullptr) {
    refuse(from, "the reference " + quote_uri(reference) + " names no single known document, and none is ever fetched");
  }
  const std::string fragment = percent_decode(fragment_of(reference));
  if (fragment.empty() || fragment.starts_with('/')) {
    if (const json::value* target = follow_pointer(*resource, fragment)) return *target;
  } else if (const auto anchor = resource->anchors.find(fragment); anchor != resource->anchors.end()) {
    return *anchor->second;
  }
  refuse(from, "the reference " + quote_uri(reference) + " leads nowhere");
}

Resource* Resolver::find_resource(const std::string& uri, Dialect dialect) {
  if (const auto known = by_uri_.find(uri); known != by_uri_.end()) return known->second;
  for (const auto& [name, document] : options_.documents) {
    if (resolve_uri(anonymous_uri, name) == uri) return &load(uri, document, dialect);
  }
  return nullptr;
}

const json::value* Resolver::follow_pointer(Resource& resource, std::string_view pointer) {
  const json::value* current = resource.root;
  Resource* owner = &resource;
  while (!pointer.empty()) {
    const std::string_view step = pointer.substr(0, pointer.find('/', 1));
    pointer.remove_prefix(step.size());
    boost::system::error_code error;
    current = current->find_pointer(step, error);
    if (current == nullptr) return nullptr;
    if (const auto known = owners_.find(current); known != owners_.end()) owner = known->second;
  }
  index(*current, *owner);  // It may lie under an unknown keyword, such as OpenAPI's `components`.
  return current;
}

std::string Resolver::locate(const json::value& part) const {
  std::string path;
  for (const Resource& resource : resources_) {
    const bool whole_document =
        std::ranges::any_of(documents_, [&](const auto& root) { return &root == resource.root; });
    if (!whole_document || !trace(*resource.root, part, path)) continue;
    return (resource.uri == anonymous_uri ? "" : resource.uri) + "#" + path;
  }
  return "#";
}

void Resolver::refuse(const json::value& part, std::string_view problem) const {
  refuse_schema(locate(part).append(": ").append(problem));
}

}  // namespace libagent::schema_detail
