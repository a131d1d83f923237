#pragma once

#include "support/json/json_view.hpp"

#include <boost/json/value.hpp>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

/// Traversal and editing of a schema that `normalize_schema` returned, in which every keyword is well formed.
namespace libagent::detail::schema_conversion {

using Keywords = std::initializer_list<std::string_view>;
using SchemaVisitor = std::function<void(json::object& schema)>;

inline constexpr std::string_view definition_prefix = "#/$defs/";

bool is_among(std::string_view keyword, Keywords keywords);
bool contains_any(const json::object& schema, Keywords keywords);
/// Returns an empty view if `keyword` is absent.
JsonView get_keyword(const json::object& schema, std::string_view keyword);
/// Returns true if the `type` keyword names `type`.
bool allows_type(const json::object& schema, std::string_view type);
/// Returns the names in `required` that are not in `properties`.
std::vector<std::string> get_undeclared_required_names(const json::object& schema);

/// Returns true for an ASCII letter, a digit, `_`, `.` and `-`.
bool is_safe_name_character(char character);
/// Replaces every other byte with `_` and truncates to `max_length`. An empty `name` becomes `_`.
std::string make_safe_name(std::string_view name, std::size_t max_length);

/// Calls `visit` with each direct subschema, object or boolean, and the keyword that holds it.
void for_each_subschema(json::object& schema,
                        const std::function<void(std::string_view keyword, json::value& subschema)>& visit);
/// Visits `schema` and then the object subschemas that remain in it. A parent is visited first so that a subschema is
/// serialized into a description at most once; repeated escaping would double its size at each level.
void visit_schemas(json::object& schema, const SchemaVisitor& visit);

void append_description(json::object& schema, std::string_view text);
/// Moves the keywords that `is_rejected` selects into the description as JSON, and keeps the order of the rest.
void describe_keywords(json::object& schema, const std::function<bool(std::string_view keyword)>& is_rejected);
void describe_keywords(json::object& schema, Keywords keywords);
/// Describes the keywords that would otherwise start to apply to the members that `patternProperties` matched.
void describe_additional_properties(json::object& schema);
/// Does nothing if `from` is absent or `to` is present.
void rename_keyword(json::object& schema, std::string_view from, std::string_view to);

}  // namespace libagent::detail::schema_conversion
