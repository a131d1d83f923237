#pragma once

#include "support/namespace.hpp"

#include <boost/json/value.hpp>

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace libagent::detail {

/// One value of a parsed document, in a flat list where its members or items follow it. See `WireJson`.
struct JsonNode {
  enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

  std::string_view key;
  std::string_view text;  ///< A string's characters, or the spelling of a number or a boolean.
  std::uint32_t extent;   ///< The nodes that it takes, its own included.
  Kind kind;
};

/// Reads a `WireJson` as `JsonView` reads a tree: null, absent and of another type all mean "not there".
class WireView {
 public:
  /// A range of views, and its own iterator.
  struct Items {
    const JsonNode* at = nullptr;
    const JsonNode* stop = nullptr;

    Items begin() const { return *this; }
    const JsonNode* end() const { return stop; }
    bool operator==(const JsonNode* other) const { return at == other; }
    void operator++() { at += at->extent; }
    WireView operator*() const { return WireView(at); }
  };

  WireView() = default;
  explicit WireView(const JsonNode* node) : node_(node->kind == JsonNode::Kind::null ? nullptr : node) {}

  explicit operator bool() const { return node_ != nullptr; }
  /// A copy, for the few values that are kept. It may contain verbatim numbers (see core/json_number.hpp).
  boost::json::value copy() const;
  /// Returns compact JSON in which every number has its original literal.
  std::string serialize() const;

  // Inlined, the comparison with a literal key needs no call.
  [[gnu::always_inline]] WireView operator[](std::string_view key) const {
    if (!is_object()) return {};
    for (const JsonNode* member = node_ + 1; member != node_ + node_->extent; member += member->extent) {
      if (member->key.size() == key.size() && std::memcmp(member->key.data(), key.data(), key.size()) == 0)
        return WireView(member);
    }
    return {};
  }

  bool is_object() const { return is(JsonNode::Kind::object); }
  bool has_members() const { return is_object() && node_->extent > 1; }
  bool is_string() const { return is(JsonNode::Kind::string); }
  bool is_true() const { return is(JsonNode::Kind::boolean) && node_->text == "true"; }
  std::string_view text() const { return is_string() ? node_->text : std::string_view(); }
  /// A number as it was spelled.
  std::string_view digits() const { return is(JsonNode::Kind::number) ? node_->text : std::string_view(); }

  Items items() const { return is(JsonNode::Kind::array) ? Items{node_ + 1, node_ + node_->extent} : Items(); }
  WireView first() const { return items().at != items().stop ? *items() : WireView(); }

  /// A count or an index. Clamped, so that no sum of them overflows.
  std::optional<std::int64_t> number() const;
  std::int64_t count() const { return number().value_or(0); }

  WireView otherwise(WireView other) const { return node_ != nullptr ? *this : other; }

 private:
  bool is(JsonNode::Kind kind) const { return node_ != nullptr && node_->kind == kind; }

  const JsonNode* node_ = nullptr;
};

}  // namespace libagent::detail
