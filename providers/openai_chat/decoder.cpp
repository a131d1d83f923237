#include "codec/error/provider_error.hpp"
#include "codec/reply/finish_reason.hpp"
#include "openai_chat/call_assembler.hpp"
#include "openai_chat/openai_chat.hpp"

#include <libagent/core/json.hpp>

#include <algorithm>

namespace libagent::openai_chat {
namespace {

Usage usage_of(WireView usage) {
  const WireView input_details = usage["prompt_tokens_details"];
  const WireView cached = input_details["cached_tokens"]
                              .otherwise(usage["prompt_cache_hit_tokens"])
                              .otherwise(usage["num_cached_tokens"])
                              .otherwise(usage["cached_tokens"]);
  return {usage["prompt_tokens"].count(), usage["completion_tokens"].count(), cached.count(),
          input_details["cache_write_tokens"].count(), usage["completion_tokens_details"]["reasoning_tokens"].count()};
}

class ChatDecoder final : public Decoder {
 public:
  explicit ChatDecoder(ReplyBuilder& reply) : reply_(reply), calls_(reply) {}

  void read_event(WireView event) override {
    for (const WireView choice : event["choices"].items()) {
      if (choice["index"].count() != 0) continue;
      const WireView delta = choice["delta"].otherwise(choice["message"]);
      read_message(delta);
      for (const WireView fragment : delta["tool_calls"].items()) calls_.add_fragment(fragment);
      read_finish(choice);
    }
    read_metadata(event);
  }

  void read_whole(WireView body) override {
    const WireView choice = body["choices"].first();
    read_message(choice["message"]);
    for (const WireView call : choice["message"]["tool_calls"].items()) calls_.add_complete_call(call);
    read_finish(choice);
    read_metadata(body);
    if (choice["message"]) reply_.set_ended();
  }

  // The vendor data goes on the first reasoning part, which stands for them all.
  void finish() override {
    if (!extra_content_.is_null()) reply_.open(Text{"", {{"extra_content", extra_content_}}});
    if (reasoning_field_ == nullptr && details_.empty()) return;
    auto& parts = reply_.parts();
    auto first = std::ranges::find_if(parts, [](const Part& part) { return std::holds_alternative<Reasoning>(part); });
    json::object& vendor = std::get<Reasoning>(first != parts.end() ? *first : parts[reply_.open(Reasoning())]).vendor;
    if (reasoning_field_ != nullptr) vendor[reasoning_field_key] = reasoning_field_;
    if (!thinking_signature_.empty()) vendor["signature"] = thinking_signature_;
    if (details_.empty()) return;
    vendor[reasoning_details_key] = std::move(details_);
  }

 private:
  void read_metadata(WireView event) {
    const WireView groq = event["x_groq"];
    if (const WireView usage = event["usage"].otherwise(groq["usage"]); usage.is_object())
      reply_.usage() = usage_of(usage);
    if (is_error_payload(groq)) reply_.set_failure(read_failure(200, groq, ""));
  }

  void read_finish(WireView choice) {
    if (choice["error"]) reply_.set_failure(read_failure(200, choice, ""));
    const std::string_view reason = choice["finish_reason"].text();
    if (reason.empty()) return;
    record_finish_reason(reply_, reason);
    // OpenRouter reports `stop` for upstream reasons that it does not know.
    if (reason == "stop") record_upstream_finish_reason(reply_, choice["native_finish_reason"].text());
  }

  // Mistral's thinking chunk.
  void read_thinking(WireView block) {
    for (const WireView thought : block["thinking"].items()) read_reasoning("content", thought["text"].text());
    const std::string_view signature = block["signature"].text();
    if (signature.empty()) return;
    reply_.count(signature.size());
    reasoning_field_ = "content";
    thinking_signature_ = signature;
  }

  void read_reasoning(const char* field, std::string_view text) {
    if (text.empty()) return;
    reasoning_field_ = field;
    reply_.append_to_last<Reasoning>(text);
  }

  void read_message(WireView message) {
    if (const auto stated = message["reasoning_content"].text(); !stated.empty()) {
      read_reasoning("reasoning_content", stated);
    } else {
      read_reasoning("reasoning", message["reasoning"].text());
    }
    for (const WireView detail : message[reasoning_details_key].items()) merge_detail(detail);
    const WireView content = message["content"];
    reply_.append_to_last<Text>(content.text());
    for (const WireView block : content.items()) {
      read_thinking(block);
      reply_.append_to_last<Text>(block["text"].text());
    }
    if (const WireView refusal = message["refusal"]) reply_.append_refusal(refusal.text());
    if (const WireView extra = message["extra_content"]) extra_content_ = extra.copy();
  }

  // The pieces of one entry share its type and index; its signature comes last. Encrypted entries come whole.
  void merge_detail(WireView piece) {
    if (!piece.is_object()) return;
    const json::value whole = piece.copy();
    reply_.count(json_text(whole).size());
    std::pair entry(std::string(piece["type"].text()), piece["index"].number());
    if (details_.empty() || entry != last_entry_ || piece["data"] || (last_signed_ && !piece["text"].text().empty())) {
      details_.emplace_back(json::object());
      last_entry_ = std::move(entry);
      last_signed_ = false;
    }
    last_signed_ = last_signed_ || !piece["signature"].text().empty();
    for (const auto& member : whole.get_object()) {
      json::value& kept = details_.back().get_object()[member.key()];
      if ((member.key() == "text" || member.key() == "summary") && kept.is_string()) {
        kept.get_string().append(piece[member.key()].text());
      } else if (kept.is_null() || (!member.value().is_null() && member.value() != "")) {
        kept = member.value();
      }
    }
  }

  ReplyBuilder& reply_;
  CallAssembler calls_;
  const char* reasoning_field_ = nullptr;
  json::array details_;
  std::pair<std::string, std::optional<std::int64_t>> last_entry_;
  bool last_signed_ = false;
  std::string thinking_signature_;
  json::value extra_content_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(ReplyBuilder& reply) { return std::make_unique<ChatDecoder>(reply); }

}  // namespace libagent::openai_chat
