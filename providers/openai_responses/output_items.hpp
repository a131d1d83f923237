#pragma once

#include "codec/reply/reply_builder.hpp"

#include <list>
#include <map>
#include <tuple>

namespace libagent::openai_responses {

/// Maps the events of a response to the parts of the reply, for servers that omit, share or change an item's
/// `output_index` or id. Returned references are valid for the lifetime of this object.
class OutputItems {
 public:
  enum class Kind : std::uint8_t { message, reasoning, function_call };

  struct Item {
    Kind kind;
    std::size_t part;
    std::string id{};  ///< The first `call_id` or `id` that an item event gave it.
    bool done = false;
  };

  /// Returns `std::nullopt` for a type of item that has no part in a reply.
  static std::optional<Kind> get_kind(WireView item);

  explicit OutputItems(ReplyBuilder& reply) : reply_(reply) {}

  /// Returns the item that an event with an `item_id`, such as a delta, belongs to. Creates it if necessary.
  Item& resolve_delta(Kind kind, WireView event);
  /// The same for `response.output_item.added` and `response.output_item.done`.
  Item& resolve_item_event(Kind kind, WireView event, bool is_added);
  /// Pairs each supported element of a response's final `output` with its streamed item, or with a new one.
  std::vector<std::pair<WireView, Item*>> resolve_final_output(WireView output);

 private:
  static constexpr std::int64_t no_index = -1;

  Item& create_item(Kind kind);
  Item* find_item(Kind kind, std::int64_t index, std::string_view id) const;
  void register_item(Item& item, std::int64_t index, std::string_view id);
  bool has_other_name(const Item& item, WireView wire_item) const;

  ReplyBuilder& reply_;
  std::list<Item> items_;
  // The latest item with a kind, `output_index` and id. `no_index` and an empty id match any.
  std::map<std::tuple<Kind, std::int64_t, std::string>, Item*, std::less<>> latest_;
};

}  // namespace libagent::openai_responses
