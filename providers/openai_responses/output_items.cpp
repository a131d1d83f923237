#include "openai_responses/output_items.hpp"

#include <set>

namespace libagent::openai_responses {
namespace {

std::string_view get_item_id(WireView item) {
  const std::string_view call_id = item["call_id"].text();
  return call_id.empty() ? item["id"].text() : call_id;
}

}  // namespace

std::optional<OutputItems::Kind> OutputItems::get_kind(WireView item) {
  const std::string_view type = item["type"].text();
  if (type == "message") return Kind::message;
  if (type == "reasoning") return Kind::reasoning;
  return type == "function_call" ? std::optional(Kind::function_call) : std::nullopt;
}

OutputItems::Item& OutputItems::create_item(Kind kind) {
  Part part = kind == Kind::message ? Part(Text()) : Part(Reasoning());
  if (kind == Kind::function_call) part = ToolCall();
  return items_.emplace_back(Item{kind, reply_.open(std::move(part))});
}

OutputItems::Item* OutputItems::find_item(Kind kind, std::int64_t index, std::string_view id) const {
  const auto found = latest_.find(std::tuple(kind, index, id));
  return found != latest_.end() ? found->second : nullptr;
}

void OutputItems::register_item(Item& item, std::int64_t index, std::string_view id) {
  reply_.count(id.size());
  for (const std::int64_t key_index : {index, no_index}) {
    latest_[{item.kind, key_index, std::string(id)}] = &item;
    latest_[{item.kind, key_index, ""}] = &item;
  }
}

bool OutputItems::has_other_name(const Item& item, WireView wire_item) const {
  const auto* call = std::get_if<ToolCall>(&reply_.parts()[item.part]);
  const std::string_view name = wire_item["name"].text();
  return call != nullptr && !call->name.empty() && !name.empty() && name != call->name;
}

OutputItems::Item& OutputItems::resolve_delta(Kind kind, WireView event) {
  const std::int64_t index = event["output_index"].number().value_or(no_index);
  const std::string_view id = event["item_id"].text();
  if (Item* item = find_item(kind, index, id)) return *item;
  // The id has changed, or else the index.
  Item* item = find_item(kind, index, "");
  if (item != nullptr && (!item->done || index != no_index)) return *item;
  item = id.empty() ? nullptr : find_item(kind, no_index, id);
  if (item != nullptr && !item->done && !item->id.empty()) return *item;
  Item& created = create_item(kind);
  register_item(created, index, id);
  return created;
}

OutputItems::Item& OutputItems::resolve_item_event(Kind kind, WireView event, bool is_added) {
  const std::int64_t index = event["output_index"].number().value_or(no_index);
  const WireView wire_item = event["item"];
  const std::string_view id = get_item_id(wire_item);
  Item* item = id.empty() ? nullptr : find_item(kind, index, id);
  if (item == nullptr && !is_added) {
    // The index has changed, or the item is known only from the `item_id` of its deltas.
    item = find_item(kind, index, wire_item["id"].text());
    if (item == nullptr && !id.empty()) item = find_item(kind, no_index, id);
    if (item != nullptr && item->done) item = nullptr;
  }
  if (item == nullptr) {
    item = find_item(kind, index, "");
    // Only a call's id or the lack of an index can show that two items share an index.
    const bool may_be_another = item != nullptr && (index == no_index || (kind == Kind::function_call && !id.empty()));
    if (may_be_another && (item->done || (is_added && !item->id.empty()))) item = nullptr;
  }
  if (item == nullptr || has_other_name(*item, wire_item)) item = &create_item(kind);
  if (item->id.empty()) item->id = id;
  register_item(*item, index, id);
  if (wire_item["id"].text() != id) register_item(*item, index, wire_item["id"].text());
  return *item;
}

// The final output may omit items, which changes the indexes of the others, and may give them new ids. So an element
// is matched by an id that only one item has, and otherwise with the next unmatched item of its kind.
std::vector<std::pair<WireView, OutputItems::Item*>> OutputItems::resolve_final_output(WireView output) {
  std::multimap<std::pair<Kind, std::string_view>, Item*> by_id;
  for (Item& item : items_) {
    if (!item.id.empty()) by_id.emplace(std::pair(item.kind, std::string_view(item.id)), &item);
  }
  std::vector<std::pair<WireView, Item*>> pairs;
  std::set<const Item*> matched;
  for (const WireView element : output.items()) {
    const auto kind = get_kind(element);
    if (!kind) continue;
    const auto [first, last] = by_id.equal_range({*kind, get_item_id(element)});
    const bool is_unique = first != last && std::next(first) == last && matched.insert(first->second).second;
    pairs.emplace_back(element, is_unique ? first->second : nullptr);
  }
  std::multimap<Kind, Item*> unmatched;
  for (Item& item : items_) {
    if (!matched.contains(&item)) unmatched.emplace(item.kind, &item);
  }
  for (auto& [element, item] : pairs) {
    if (item != nullptr) continue;
    const Kind kind = *get_kind(element);
    const auto next = unmatched.lower_bound(kind);
    const bool is_streamed = next != unmatched.end() && next->first == kind && !has_other_name(*next->second, element);
    item = is_streamed ? unmatched.extract(next).mapped() : &create_item(kind);
  }
  return pairs;
}

}  // namespace libagent::openai_responses
