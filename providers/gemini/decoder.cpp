#include "codec/reply/finish_reason.hpp"
#include "gemini/gemini.hpp"

#include <algorithm>

namespace libagent::gemini {
namespace {

void record_candidate_finish(ReplyBuilder& reply, std::string_view reason) {
  const std::initializer_list<std::string_view> filters{
      "SAFETY",     "RECITATION",           "BLOCKLIST",  "PROHIBITED_CONTENT", "SPII", "LANGUAGE",
      "ESCALATION", "PUP_LIMITED_DISABLED", "MODEL_ARMOR"};
  if (reason == "STOP") {
    reply.set_finish(FinishReason::stop, reason);
  } else if (reason == "MAX_TOKENS" || reason == "CONTINUATION") {
    reply.set_finish(FinishReason::length, reason);
  } else if (std::ranges::any_of(filters, [&](std::string_view filter) { return reason.ends_with(filter); })) {
    reply.set_finish(FinishReason::content_filter, reason);
  } else {
    // Any other reason is a failed generation, such as MALFORMED_FUNCTION_CALL, unless the request is the cause.
    const bool is_bad_request = reason == "MISSING_THOUGHT_SIGNATURE";
    record_finish_failure(reply, is_bad_request ? ErrorCode::bad_request : ErrorCode::invalid_output, reason);
  }
}

class ContentDecoder final : public Decoder {
 public:
  explicit ContentDecoder(ReplyBuilder& reply) : reply_(reply) {}

  void read_event(WireView event) override {
    const WireView candidate = event["candidates"].first();
    for (const WireView part : candidate["content"]["parts"].items()) read_part(part);
    if (const WireView usage = event["usageMetadata"]) {
      const std::int64_t thoughts = usage["thoughtsTokenCount"].count();
      reply_.usage() = Usage{usage["promptTokenCount"].count() + usage["toolUsePromptTokenCount"].count(),
                             usage["candidatesTokenCount"].count() + thoughts, usage["cachedContentTokenCount"].count(),
                             0, thoughts};
      if (continuation_) *reply_.usage() += continuation_->earlier_usage;
    }
    const std::string_view reason = candidate["finishReason"].text();
    if (candidate["continuationToken"] || reason == "CONTINUATION") read_continuation(candidate);
    if (!reason.empty() && reason != "FINISH_REASON_UNSPECIFIED") record_candidate_finish(reply_, reason);
    // The Gemini API spells "not blocked" BLOCK_REASON_UNSPECIFIED, and Vertex AI BLOCKED_REASON_UNSPECIFIED.
    const std::string_view block_reason = event["promptFeedback"]["blockReason"].text();
    if (!block_reason.empty() && !block_reason.ends_with("_UNSPECIFIED"))
      reply_.set_finish(FinishReason::content_filter, block_reason);
  }

  void read_whole(WireView body) override { read_event(body); }

  std::string take_continuation_token() override {
    // This bounds the requests that a faulty server can cause. The reply then ends as truncated.
    constexpr int max_continuations = 64;
    if (!continuation_ || !std::exchange(continuation_->requested, false)) return "";
    if (continuation_->token == continuation_->used_token || ++continuation_->count > max_continuations) return "";
    continuation_->earlier_usage = reply_.usage().value_or(Usage());
    return continuation_->used_token = continuation_->token;
  }

 private:
  struct ContinuationState {
    std::string token;  // The latest, which may precede the finish reason.
    std::string used_token;
    bool requested = false;
    int count = 0;
    Usage earlier_usage;  // Of the responses before this one.
  };

  void read_continuation(WireView candidate) {
    if (!continuation_) continuation_ = std::make_unique<ContinuationState>();
    if (const auto token = candidate["continuationToken"].text(); !token.empty())
      continuation_->token = to_valid_utf8(std::string(token));
    continuation_->requested = candidate["finishReason"].text() == "CONTINUATION";
  }

  void read_part(WireView part) {
    const bool thought = part["thought"].is_true();
    const WireView signature = part[signature_key];
    if (const WireView call = part["functionCall"]) {
      const std::size_t index =
          reply_.open(ToolCall{std::string(call["id"].text()), std::string(call["name"].text()), ""});
      reply_.append_arguments(index, call["args"]);
      reply_.keep(index, signature_key, signature);
    } else if (signature) {
      // A signed part goes back as it came, so it is never joined with its neighbours.
      const std::size_t index = reply_.open(thought ? Part(Reasoning()) : Part(Text()));
      reply_.append(index, part["text"].text());
      reply_.keep(index, signature_key, signature);
    } else if (thought) {
      reply_.append_to_last<Reasoning>(part["text"].text());
    } else {
      reply_.append_to_last<Text>(part["text"].text());
    }
  }

  ReplyBuilder& reply_;
  std::unique_ptr<ContinuationState> continuation_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(ReplyBuilder& reply) { return std::make_unique<ContentDecoder>(reply); }

}  // namespace libagent::gemini
