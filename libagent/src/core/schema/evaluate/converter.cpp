#include "core/schema/evaluate/converter.hpp"

#include "core/schema/evaluate/evaluator.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>

#include <boost/json/parse.hpp>
#include <boost/system/error_code.hpp>

#include <algorithm>
#include <utility>

namespace libagent::schema_detail {
namespace {

/// What `text` spells, if that is of a `wanted` type.
std::optional<json::value> read_spelled(std::string_view text, Types wanted, std::size_t depth) {
  if (overlap(wanted, types::boolean) && (text == "true" || text == "false")) return json::value(text == "true");
  const std::string_view start = trim(text).substr(0, 1);
  if ((start == "[" && overlap(wanted, types::array)) || (start == "{" && overlap(wanted, types::object))) {
    return parse_json(text, max_json_depth - std::min(depth, max_json_depth));
  }
  auto number = overlap(wanted, types::number) ? parse_number(text) : std::nullopt;
  if (!number || !number->is_double() || overlap(wanted, types::fraction)) return number;
  return is_safe_integer(number->get_double()) ? to_integer(number->get_double()) : std::nullopt;
}

class Converter {
 public:
  explicit Converter(Budget& budget) : budget_(budget) {}

  void convert(const Node& node, json::value& value, std::size_t depth) {
    const Budget::Level level(budget_);
    budget_.check_depth(depth);
    if (!overlap(node.possible, type_of(value))) change_type(value, node.possible, depth);
    if (node.object && value.is_object()) convert_members(*node.object, value, depth);
    if (node.array && value.is_array()) {
      json::array& items = value.get_array();
      for (std::size_t index = 0; index < items.size() && node.array->item(index) != nullptr; ++index) {
        convert(*node.array->item(index), items[index], depth + 1);
      }
    }
    if (node.logic) convert_logic(*node.logic, value, depth);
  }

 private:
  bool fits(const Node& node, const json::value& value) { return Evaluator(budget_).run(node, value); }

  void change_type(json::value& value, Types wanted, std::size_t depth) {
    constexpr std::size_t parsed_bytes_per_step = 4;
    if (const auto* text = value.if_string()) {
      budget_.spend(text->size() / parsed_bytes_per_step);
      if (auto spelled = read_spelled(*text, wanted, depth)) value = std::move(*spelled);
    } else if ((value.is_int64() || value.is_uint64()) && overlap(wanted, types::string)) {
      value = json::string_view(format_number(value));
    }
  }

  void convert_members(const ObjectRules& rules, json::value& value, std::size_t depth) {
    json::object& members = value.get_object();
    std::vector<const json::key_value_pair*> omitted;
    for (auto& member : members) {
      budget_.read(member.key());
      const Property* property = rules.find(member.key());
      bool refused_null = false;
      rules.for_each_schema(member.key(), property, budget_, [&](const Node& schema) {
        if (member.value().is_null()) {
          refused_null = refused_null || !fits(schema, member.value());
        } else {
          convert(schema, member.value(), depth + 1);
        }
      });
      if (refused_null && (property == nullptr || !property->required)) omitted.push_back(&member);
    }
    if (!omitted.empty()) remove(members, omitted);
    for (const Dependency& dependency : rules.dependencies) {
      budget_.read(dependency.trigger);
      if (dependency.schema != nullptr && members.contains(dependency.trigger)) {
        convert(*dependency.schema, value, depth);
      }
    }
  }

  /// Rebuilds the object, because erasing either reorders it or takes quadratic time.
  static void remove(json::object& members, const std::vector<const json::key_value_pair*>& omitted) {
    json::object kept(members.size() - omitted.size(), members.storage());
    auto next = omitted.begin();
    for (auto& member : members) {
      if (next != omitted.end() && *next == &member) {
        ++next;
      } else {
        kept.emplace(member.key(), std::move(member.value()));
      }
    }
    members = std::move(kept);
  }

  void convert_logic(const LogicRules& rules, json::value& value, std::size_t depth) {
    for (const Node* part : rules.all_of) convert(*part, value, depth);
    convert_union(rules.any_of, value, depth);
    convert_union(rules.one_of, value, depth);
    if (rules.condition == nullptr) return;
    const Node* branch = fits(*rules.condition, value) ? rules.then : rules.otherwise;
    if (branch != nullptr) convert(*branch, value, depth);
  }

  void convert_union(const Nodes& branches, json::value& value, std::size_t depth) {
    budget_.spend(branches.size());
    // A scalar may change its type to suit any branch; a container keeps its own.
    Nodes candidates;
    for (const Node* branch : branches) {
      if (value.is_primitive() || may_fit(*branch, value, budget_)) candidates.push_back(branch);
    }
    if (candidates.size() == 1) {
      convert(*candidates.front(), value, depth);
      return;
    }
    if (std::ranges::any_of(candidates, [&](const Node* branch) { return fits(*branch, value); })) return;
    for (const Node* branch : candidates) {
      pay_for(value, budget_);
      json::value trial = value;
      convert(*branch, trial, depth);
      if (!fits(*branch, trial)) continue;
      value = std::move(trial);
      return;
    }
  }

  Budget& budget_;
};

}  // namespace

void convert(const Node& node, json::value& value, Budget& budget) { Converter(budget).convert(node, value, 0); }

}  // namespace libagent::schema_detail
