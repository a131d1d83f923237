#include "anthropic/anthropic.hpp"
#include "codec/reply/finish_reason.hpp"

#include <map>

namespace libagent::anthropic {
namespace {

class MessagesDecoder final : public Decoder {
 public:
  explicit MessagesDecoder(ReplyBuilder& reply) : reply_(reply) {}

  void read_event(WireView event) override {
    const std::string_view type = event["type"].text();
    if (type == "content_block_delta") {
      const auto part = parts_.find(event["index"].count());
      if (part != parts_.end()) read_delta(part->second, event["delta"]);
    } else if (type == "content_block_start") {
      read_block_start(event["index"].count(), event["content_block"]);
    } else if (type == "content_block_stop") {
      open_call_index_.reset();
    } else if (type == "message_start") {
      read_usage(event["message"]["usage"]);
    } else if (type == "message_delta") {
      read_usage(event["usage"]);
      read_finish(event["delta"]);
    } else if (type == "message_stop") {
      reply_.set_ended();
    }
  }

  void read_whole(WireView body) override {
    for (const WireView block : body["content"].items()) read_block(block);
    read_usage(body["usage"]);
    read_finish(body);
    if (body["content"]) reply_.set_ended();
  }

 private:
  void read_block_start(std::int64_t index, WireView block) {
    const bool is_call = block["type"].text() == "tool_use";
    // Some compatible servers start a call again before each fragment, with the same id or without the name.
    if (is_call && open_call_index_ == index) {
      const std::size_t part = parts_.at(index);
      const auto& call = std::get<ToolCall>(reply_.parts()[part]);
      const std::string_view name = block["name"].text();
      if (name.empty() || (name == call.name && !call.id.empty() && block["id"].text() == call.id)) {
        read_input(part, block["input"]);
        return;
      }
    }
    open_call_index_ = is_call ? std::optional(index) : std::nullopt;
    if (const auto part = read_block(block)) parts_[index] = *part;
  }

  // In a stream, the start has an empty input and the deltas have the real one.
  void read_input(std::size_t part, WireView input) {
    if (!input.is_object() || input.has_members()) reply_.append_arguments(part, input);
  }

  std::optional<std::size_t> read_block(WireView block) {
    const std::string_view type = block["type"].text();
    std::optional<std::size_t> part;
    if (type == "text") part = reply_.open(Text());
    if (type == "thinking" || type == "redacted_thinking") part = reply_.open(Reasoning());
    if (type == "tool_use") {
      part = reply_.open(ToolCall{std::string(block["id"].text()), std::string(block["name"].text()), ""});
      read_input(*part, block["input"]);
    }
    if (part) read_delta(*part, block);
    return part;
  }

  void read_delta(std::size_t part, WireView delta) {
    reply_.append(part, delta["text"].otherwise(delta["partial_json"]).otherwise(delta["thinking"]).text());
    auto* reasoning = std::get_if<Reasoning>(&reply_.parts()[part]);
    if (reasoning == nullptr) return;
    reply_.keep(part, "data", delta["data"]);
    if (const std::string_view signature = delta["signature"].text(); !signature.empty()) {
      reply_.count(signature.size());
      reasoning->vendor.emplace("signature", "").first->value().get_string().append(signature);
    }
  }

  void read_finish(WireView message) {
    const std::string_view reason = message["stop_reason"].text();
    record_finish_reason(reply_, reason);
    if (reason != "refusal") return;
    const WireView details = message["stop_details"];
    const std::string_view explanation = details["explanation"].text();
    reply_.append_refusal(explanation);
    if (const std::string_view category = details["category"].text(); !category.empty())
      reply_.append_refusal(std::string(explanation.empty() ? "" : " ").append("(category: ").append(category) + ")");
  }

  // Each report overwrites the fields that it has.
  void read_usage(WireView report) {
    if (!report) return;
    Usage usage = reply_.usage().value_or(Usage());
    const auto update = [](std::int64_t& field, WireView value) { field = value.number().value_or(field); };
    update(uncached_input_, report["input_tokens"]);
    update(usage.output_tokens, report["output_tokens"]);
    update(usage.cache_read_tokens, report["cache_read_input_tokens"]);
    update(usage.cache_write_tokens, report["cache_creation_input_tokens"]);
    update(usage.reasoning_tokens, report["output_tokens_details"]["thinking_tokens"]);
    usage.input_tokens = uncached_input_ + usage.cache_read_tokens + usage.cache_write_tokens;
    reply_.usage() = usage;
  }

  ReplyBuilder& reply_;
  std::map<std::int64_t, std::size_t> parts_;    // By block index.
  std::optional<std::int64_t> open_call_index_;  // Of the `tool_use` block that has started and not stopped.
  std::int64_t uncached_input_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(ReplyBuilder& reply) { return std::make_unique<MessagesDecoder>(reply); }

}  // namespace libagent::anthropic
