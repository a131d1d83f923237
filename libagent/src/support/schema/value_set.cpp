#include "support/schema/value_set.hpp"

#include "support/schema/number.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <string_view>

namespace libagent::schema_detail {
namespace {

constexpr std::size_t longest_unhashed_list = 8;

/// The finaliser of SplitMix64.
std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

std::uint64_t hash_text(std::string_view text, Budget& budget) {
  budget.read(text);
  return std::hash<std::string_view>()(text);
}

std::uint64_t number_bits(const json::value& number) {
  if (number.is_int64()) return static_cast<std::uint64_t>(number.get_int64());
  if (number.is_uint64()) return number.get_uint64();
  const auto integer = to_integer(number.get_double());
  return integer ? number_bits(*integer) : std::bit_cast<std::uint64_t>(number.get_double());
}

std::uint64_t hash_json(const json::value& value, Budget& budget, std::size_t depth = 0) {
  budget.check_depth(depth);
  if (value.is_string()) return hash_text(value.get_string(), budget);
  budget.spend();
  if (value.is_number()) return scramble(number_bits(value));
  std::uint64_t hash = ~scramble(static_cast<std::uint64_t>(value.kind()));
  if (const auto* items = value.if_array()) {
    for (const auto& item : *items) hash = scramble(hash) + hash_json(item, budget, depth + 1);
  } else if (const auto* members = value.if_object()) {
    for (const auto& member : *members) {
      hash += scramble(scramble(hash_text(member.key(), budget)) + hash_json(member.value(), budget, depth + 1));
    }
  } else if (value.is_bool() && value.get_bool()) {
    ++hash;
  }
  return scramble(hash);
}

bool same_json(const json::value& left, const json::value& right, Budget& budget, std::size_t depth = 0) {
  budget.check_depth(depth);
  budget.spend();
  if (left.is_number() && right.is_number()) return std::is_eq(compare_numbers(left, right));
  if (left.kind() != right.kind()) return false;
  if (const auto* text = left.if_string()) {
    if (text->size() != right.get_string().size()) return false;
    budget.read(*text);
    return *text == right.get_string();
  }
  if (const auto* items = left.if_array()) {
    return std::ranges::equal(*items, right.get_array(), [&](const json::value& one, const json::value& other) {
      return same_json(one, other, budget, depth + 1);
    });
  }
  if (const auto* members = left.if_object()) {
    return members->size() == right.get_object().size() && std::ranges::all_of(*members, [&](const auto& member) {
             budget.read(member.key());
             const json::value* other = right.get_object().if_contains(member.key());
             return other != nullptr && same_json(member.value(), *other, budget, depth + 1);
           });
  }
  return left == right;
}

bool is_among(std::span<const json::value> values, const json::value& value, Budget& budget) {
  return std::ranges::any_of(values, [&](const json::value& known) { return same_json(known, value, budget); });
}

}  // namespace

void pay_for(const json::value& value, Budget& budget) { hash_json(value, budget); }

ValueSet::ValueSet(std::span<const json::value> values, Budget& budget) : values_(values) {
  budget.spend(values.size());
  if (values.size() > longest_unhashed_list) slots_.resize(std::bit_ceil(values.size() * 2));
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!add(index, budget) && !first_repeat_) first_repeat_ = index;
  }
}

bool ValueSet::contains(const json::value& value, Budget& budget) const {
  if (slots_.empty()) return is_among(values_, value, budget);
  return slots_[find_slot(value, hash_json(value, budget), budget)].value != nullptr;
}

bool ValueSet::add(std::size_t index, Budget& budget) {
  const json::value& value = values_[index];
  if (slots_.empty()) return !is_among(values_.first(index), value, budget);
  const std::size_t hash = hash_json(value, budget);
  Slot& slot = slots_[find_slot(value, hash, budget)];
  if (slot.value != nullptr) return false;
  slot = {.hash = hash, .value = &value};
  return true;
}

std::size_t ValueSet::find_slot(const json::value& value, std::size_t hash, Budget& budget) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t index = hash & mask;; index = (index + 1) & mask) {
    const Slot& slot = slots_[index];
    if (slot.value == nullptr || (slot.hash == hash && same_json(*slot.value, value, budget))) return index;
    budget.spend();  // Values chosen to collide run into the limit.
  }
}

}  // namespace libagent::schema_detail
