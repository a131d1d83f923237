#include "codec/reply/wire_view.hpp"

#include "support/json/json_parser.hpp"

#include <libagent/core/json.hpp>

#include <algorithm>
#include <charconv>

namespace libagent::detail {
namespace {

void append_json_node(std::string& out, const JsonNode* node) {
  using Kind = JsonNode::Kind;
  if (node->kind == Kind::string) return append_json_string(out, node->text);
  const bool is_object = node->kind == Kind::object;
  if (!is_object && node->kind != Kind::array) {
    out += node->kind == Kind::null ? "null" : node->text;
    return;
  }
  out += is_object ? '{' : '[';
  for (const JsonNode* child = node + 1; child != node + node->extent; child += child->extent) {
    if (child != node + 1) out += ',';
    if (is_object) {
      append_json_string(out, child->key);
      out += ':';
    }
    append_json_node(out, child);
  }
  out += is_object ? '}' : ']';
}

}  // namespace

std::string WireView::serialize() const {
  if (node_ == nullptr) return "null";
  std::string text;
  append_json_node(text, node_);
  return text;
}

boost::json::value WireView::copy() const {
  if (node_ == nullptr) return nullptr;
  if (is_string()) return boost::json::string(text());
  if (is(JsonNode::Kind::number) || is(JsonNode::Kind::boolean)) {
    return parse_json_text(node_->text, {.oversized_numbers = OversizedNumbers::preserve_inexact})
        .value.value_or(nullptr);
  }
  boost::json::value copied =
      is_object() ? boost::json::value(boost::json::object()) : boost::json::value(boost::json::array());
  for (const JsonNode* inner = node_ + 1; inner != node_ + node_->extent; inner += inner->extent) {
    (is_object() ? copied.get_object()[inner->key] : copied.get_array().emplace_back(nullptr)) = WireView(inner).copy();
  }
  return copied;
}

std::optional<std::int64_t> WireView::number() const {
  if (!is(JsonNode::Kind::number)) return std::nullopt;
  const std::string_view digits = node_->text;
  if (digits.size() == 1) return digits.front() - '0';
  double value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return static_cast<std::int64_t>(std::clamp(value, 0.0, 1e12));
}

}  // namespace libagent::detail
