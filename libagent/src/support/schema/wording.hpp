#pragma once

#include "support/schema/node.hpp"

#include <cstddef>
#include <string>
#include <string_view>

// The phrases that messages are made of. Each is short and valid UTF-8, whatever it is given.
namespace libagent::schema_detail {

std::string shorten(std::string_view text, std::size_t max_bytes = 60);
std::string quote_text(std::string_view text, std::size_t max_bytes = 60);
std::string quote_uri(std::string_view uri);
std::string quote_value(const json::value& value);

/// Such as `an integer or null`.
std::string describe_types(Types set);
/// Such as `one of "celsius", "fahrenheit"`.
std::string describe_choices(const ValueSet& choices);
/// The choices of `node` if it has any, or else its types.
std::string describe_node(const Node& node);
/// Such as `one of "a", "b" or null`.
std::string describe_branches(const Nodes& branches);
/// Such as `at least 2 items`: the end of `range` that `count` misses.
std::string describe_range(CountRange range, std::size_t count, std::string_view noun);

/// Such as `expected an integer, got 2.5`.
std::string mismatch(std::string_view expected, const json::value& got);
std::string missing_field(const Node* schema);
std::string unknown_field(const ObjectRules* rules);

}  // namespace libagent::schema_detail
