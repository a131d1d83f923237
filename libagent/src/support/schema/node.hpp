#pragma once

#include "support/schema/dialect.hpp"
#include "support/schema/number.hpp"
#include "support/schema/pattern.hpp"
#include "support/schema/value_set.hpp"

#include <boost/json/value.hpp>

#include <cstddef>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace libagent::schema_detail {

/// A set of JSON types. Every number is either an `integer` or a `fraction`.
using Types = unsigned;
namespace types {
constexpr Types null = 1U, boolean = 2U, integer = 4U, fraction = 8U, string = 16U, array = 32U, object = 64U;
constexpr Types number = integer | fraction;
constexpr Types any = null | boolean | number | string | array | object;
}  // namespace types

constexpr bool overlap(Types one, Types other) { return (one & other) != 0; }

inline Types type_of(const json::value& value) {
  switch (value.kind()) {
    case json::kind::null:
      return types::null;
    case json::kind::bool_:
      return types::boolean;
    case json::kind::double_:
      return is_whole(value.get_double()) ? types::integer : types::fraction;
    case json::kind::string:
      return types::string;
    case json::kind::array:
      return types::array;
    case json::kind::object:
      return types::object;
    default:
      return types::integer;
  }
}

struct Node;
using Nodes = std::vector<const Node*>;
using DynamicAnchors = std::map<std::string_view, const Node*>;

struct CountRange {
  static constexpr std::size_t unbounded = std::numeric_limits<std::size_t>::max();
  std::size_t min = 0;
  std::size_t max = unbounded;

  bool holds(std::size_t count) const { return min <= count && count <= max; }
  bool is_bounded() const { return min != 0 || max != unbounded; }
};

struct Bound {
  const json::value* limit = nullptr;
  bool lower = false;
  bool exclusive = false;
};

struct NumberRules {
  std::vector<Bound> bounds;
  const json::value* multiple_of = nullptr;
};

struct StringRules {
  CountRange length;
  const Pattern* pattern = nullptr;
};

struct ArrayRules {
  CountRange size;
  Nodes prefix;
  const Node* rest = nullptr;
  const Node* contains = nullptr;
  CountRange matches;
  bool contains_evaluates = true;
  bool unique = false;

  const Node* item(std::size_t index) const { return index < prefix.size() ? prefix[index] : rest; }
};

struct Property {
  std::string_view name{};
  const Node* schema = nullptr;  ///< Null for a name that only `required` lists.
  bool required = false;
  std::optional<json::value> default_value{};
};

/// What an object must also meet when it has the member `trigger`.
struct Dependency {
  std::string_view trigger{};
  std::vector<std::string_view> required{};
  const Node* schema = nullptr;
};

struct ObjectRules {
  CountRange size;
  std::vector<Property> properties;
  std::unordered_map<std::string_view, std::size_t> positions;
  std::size_t required_count = 0;
  std::vector<const Property*> defaulted;
  std::vector<std::pair<const Pattern*, const Node*>> patterns;
  const Node* additional = nullptr;
  const Node* names = nullptr;
  std::vector<Dependency> dependencies;

  const Property* find(std::string_view name) const {
    constexpr std::size_t faster_than_hashing = 8;
    if (properties.size() > faster_than_hashing) {
      const auto found = positions.find(name);
      return found == positions.end() ? nullptr : &properties[found->second];
    }
    for (const Property& property : properties) {
      if (property.name == name) return &property;
    }
    return nullptr;
  }

  /// Calls `visit` with each subschema of the member `name`, for which `find` gave `property`.
  /// Returns false if a pattern that is not enforced leaves it open whether these are the right ones.
  template <class Visit>
  bool for_each_schema(std::string_view name, const Property* property, Budget& budget, const Visit& visit) const {
    bool known = property != nullptr && property->schema != nullptr;
    bool sure = true;
    if (known) visit(*property->schema);
    for (const auto& [pattern, schema] : patterns) {
      budget.spend();
      if (!pattern->enforced()) {
        sure = false;
      } else if (pattern->found_in(name, budget)) {
        known = true;
        visit(*schema);
      }
    }
    if (!known && sure && additional != nullptr) visit(*additional);
    return sure;
  }
};

/// The keywords that apply other subschemas to the same value, and those that depend on their outcome.
struct LogicRules {
  Nodes all_of;  ///< Begins with the target of `$ref`.
  Nodes any_of;
  Nodes one_of;
  const Node* negated = nullptr;
  const Node* condition = nullptr;
  const Node* then = nullptr;
  const Node* otherwise = nullptr;
  const Node* dynamic_target = nullptr;  ///< Used unless a resource in scope has `dynamic_name`.
  std::string_view dynamic_name;
  const Node* unevaluated_items = nullptr;
  const Node* unevaluated_properties = nullptr;
};

/// One compiled subschema. Rules that it does not use are null.
struct Node {
  const json::value* source = nullptr;  ///< The subschema as written, in `Program::documents`.
  Dialect dialect{};
  Types allowed = types::any;     ///< By its own `type`; none for the schema `false`.
  Types possible = types::any;    ///< Also by its `enum` and subschemas. A value of another type cannot fit.
  std::vector<ValueSet> choices;  ///< From `const` and `enum`.
  std::unique_ptr<NumberRules> number;
  std::unique_ptr<StringRules> string;
  std::unique_ptr<ArrayRules> array;
  std::unique_ptr<ObjectRules> object;
  std::unique_ptr<LogicRules> logic;
  const DynamicAnchors* dynamic_anchors = nullptr;  ///< Of its resource, if that has any.
  const json::value* default_value = nullptr;
  const Property* tag = nullptr;  ///< A property fixed to one string, which tells the branches of a union apart.
};

/// A compiled schema and all that its nodes point into. The first node and document are the root's.
struct Program {
  SchemaLimits limits;
  std::deque<json::value> documents;
  std::deque<Node> nodes;
  std::map<std::string_view, Pattern> patterns;
  std::deque<DynamicAnchors> dynamic_anchors;
  std::vector<std::string> warnings;
  /// Whether a default that fits its own subschema might still break another rule.
  bool defaults_may_conflict = false;
};

/// The first of `node` and the subschemas that it merely wraps (`$ref`, `allOf`) that passes `test`, or null.
template <class Test>
const Node* find_wrapped(const Node& node, const Test& test) {
  constexpr int max_hops = 16;  // References may form a ring.
  const Node* current = &node;
  for (int hop = 0; hop < max_hops; ++hop) {
    if (test(*current)) return current;
    if (!current->logic || current->logic->all_of.empty()) break;
    current = current->logic->all_of.front();
  }
  return nullptr;
}

}  // namespace libagent::schema_detail
