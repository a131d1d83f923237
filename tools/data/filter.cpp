#include "data/filter.hpp"

#include "support/json/json_number.hpp"
#include "support/schema/number.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/tool.hpp>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace libagent::structured_data {
namespace {

// Boost.JSON lists its kinds in the order that we want, but with three for numbers.
json::kind rank_of(const json::value& value) {
  return value.is_number() || !get_verbatim_literal(value).empty() ? json::kind::int64 : value.kind();
}

// Returns the digits of an integer-valued number, without its sign.
std::string format_magnitude(const json::value& number) {
  std::string text = json_text(number);
  if (number.is_double()) {
    text.resize(320);  // The largest double has 309 digits.
    char* const end =
        std::to_chars(text.data(), text.data() + text.size(), number.get_double(), std::chars_format::fixed, 0).ptr;
    text.resize(static_cast<std::size_t>(end - text.data()));
  }
  return text.starts_with('-') ? text.substr(1) : text;
}

// A document that the host stored may contain verbatim numbers.
std::weak_ordering compare_number_values(const json::value& left, const json::value& right) {
  const auto approximate = [](const json::value& number) {
    return number.is_number() ? number : json::value(approximate_literal(get_verbatim_literal(number)));
  };
  const json::value approximate_left = approximate(left);
  const auto order = schema_detail::compare_numbers(approximate_left, approximate(right));
  if (std::is_neq(order) || (left.is_number() && right.is_number())) {
    return static_cast<int>(std::is_gt(order)) <=> static_cast<int>(std::is_lt(order));
  }
  // Both round to the same double, so their digits decide.
  const auto make_sort_key = [](const json::value& number) {
    const auto lossless = number.is_number() ? std::nullopt : convert_literal_losslessly(get_verbatim_literal(number));
    std::string digits = format_magnitude(lossless ? json::value(*lossless) : number);
    const std::size_t digit_count = digits.size();
    return std::pair(digit_count, std::move(digits));
  };
  const std::weak_ordering magnitudes = make_sort_key(left) <=> make_sort_key(right);
  return approximate_left.to_number<double>() < 0 ? 0 <=> magnitudes : magnitudes;
}

std::vector<const json::key_value_pair*> members_by_name(const json::object& object) {
  std::vector<const json::key_value_pair*> members;
  members.reserve(object.size());
  for (const auto& member : object) members.push_back(&member);
  std::ranges::sort(members, {}, [](const auto* member) { return std::string_view(member->key()); });
  return members;
}

std::weak_ordering compare_members(const json::key_value_pair* left, const json::key_value_pair* right) {
  const std::weak_ordering names = std::string_view(left->key()) <=> std::string_view(right->key());
  return std::is_neq(names) ? names : compare(left->value(), right->value());
}

template <class List, class Compare>
std::weak_ordering compare_lists(const List& left, const List& right, Compare compare_items) {
  if (left.size() != right.size()) return left.size() <=> right.size();
  return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(), right.end(), compare_items);
}

const json::value* child_of(const json::value& parent, std::string_view name) {
  if (parent.is_object()) return parent.get_object().if_contains(name);
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), index);
  const bool is_index = error == std::errc() && end == name.data() + name.size();
  return parent.is_array() && is_index ? parent.get_array().if_contains(index) : nullptr;
}

bool has_item(const json::value& list, const json::value& wanted) {
  return list.is_array() &&
         std::ranges::any_of(list.get_array(), [&](const auto& item) { return std::is_eq(compare(item, wanted)); });
}

bool has_text(const json::value& whole, const json::value& part) {
  if (rank_of(whole) != json::kind::string || !part.is_string()) return false;
  const json::string& text = whole.get_string();
  return memmem(text.data(), text.size(), part.get_string().data(), part.get_string().size()) != nullptr;
}

bool holds(const json::value& field, Operator test, const json::value& operand) {
  if (test == Operator::contains) return has_text(field, operand) || has_item(field, operand);
  if (test == Operator::in) return has_item(operand, field);
  if (rank_of(field) != rank_of(operand)) return test == Operator::ne;
  const std::weak_ordering order = compare(field, operand);
  if (std::is_eq(order)) return test == Operator::eq || test == Operator::lte || test == Operator::gte;
  if (std::is_lt(order)) return test == Operator::ne || test == Operator::lt || test == Operator::lte;
  return test == Operator::ne || test == Operator::gt || test == Operator::gte;
}

}  // namespace

std::weak_ordering compare(const json::value& left, const json::value& right) {
  if (rank_of(left) != rank_of(right)) return rank_of(left) <=> rank_of(right);
  if (rank_of(left) == json::kind::int64) return compare_number_values(left, right);
  if (left.is_bool()) return left.get_bool() <=> right.get_bool();
  if (left.is_string()) return std::string_view(left.get_string()) <=> std::string_view(right.get_string());
  if (left.is_array()) return compare_lists(left.get_array(), right.get_array(), compare);
  if (left.is_null()) return std::weak_ordering::equivalent;
  if (left.get_object().size() != right.get_object().size()) {
    return left.get_object().size() <=> right.get_object().size();
  }
  return compare_lists(members_by_name(left.get_object()), members_by_name(right.get_object()), compare_members);
}

const json::value& field_of(const json::value& document, std::string_view path) {
  static const json::value missing;
  for (const json::value* parent = &document; parent != nullptr;) {
    if (const json::value* whole = child_of(*parent, path)) return *whole;
    const auto dot = path.find('.');
    if (dot == std::string_view::npos) break;
    parent = child_of(*parent, path.substr(0, dot));
    path.remove_prefix(dot + 1);
  }
  return missing;
}

Filter::Filter(const json::object& fields) {
  constexpr std::size_t max_filter_bytes = 8192;
  const std::string text = json_text(fields);
  if (text.size() > max_filter_bytes || !parse_json(text)) {
    throw InvalidArguments("filter must be JSON of at most " + std::to_string(max_filter_bytes) + " bytes.");
  }
  for (const auto& field : fields) {
    const auto* tests = field.value().if_object();
    if (tests == nullptr || tests->empty()) {
      add(field.key(), "eq", field.value());
    } else {
      for (const auto& test : *tests) add(field.key(), test.key(), test.value());
    }
  }
}

void Filter::add(std::string_view path, std::string_view name, const json::value& operand) {
  const std::string where = "In the filter on '" + std::string(path) + "', '" + std::string(name) + "' ";
  const std::string plain(name.substr(name.starts_with('$') ? 1 : 0));  // Models know MongoDB's spelling.
  Operator test{};
  if (!boost::describe::enum_from_string(plain.c_str(), test)) {
    throw InvalidArguments(where +
                           "is not one of eq, ne, lt, lte, gt, gte, contains and in. Name a nested field as a.b, and "
                           "match a whole object with eq.");
  }
  if (test == Operator::in && !operand.is_array()) throw InvalidArguments(where + "needs an array.");
  conditions_.push_back({std::string(path), test, operand});
}

bool Filter::matches(const json::value& document) const {
  return std::ranges::all_of(conditions_, [&](const Condition& condition) {
    return holds(field_of(document, condition.path), condition.test, condition.operand);
  });
}

}  // namespace libagent::structured_data
