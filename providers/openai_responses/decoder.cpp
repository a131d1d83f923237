#include "codec/error/provider_error.hpp"
#include "codec/reply/finish_reason.hpp"
#include "openai_responses/openai_responses.hpp"
#include "openai_responses/output_items.hpp"

namespace libagent::openai_responses {
namespace {

class ResponsesDecoder final : public Decoder {
 public:
  explicit ResponsesDecoder(ReplyBuilder& reply) : reply_(reply), items_(reply) {}

  void read_event(WireView event) override {
    using enum OutputItems::Kind;
    const std::string_view type = event["type"].text();
    const std::string_view delta = event["delta"].text();
    if (type == "response.output_text.delta") {
      reply_.append(items_.resolve_delta(message, event).part, delta);
    } else if (type == "response.function_call_arguments.delta") {
      reply_.append(items_.resolve_delta(function_call, event).part, delta);
    } else if (type == "response.function_call_arguments.done") {
      const auto& item = items_.resolve_delta(function_call, event);
      if (!item.done) reply_.set_final_arguments(item.part, event["arguments"]);
    } else if (type == "response.reasoning_summary_text.delta" || type == "response.reasoning_text.delta") {
      reply_.append(items_.resolve_delta(reasoning, event).part, delta);
    } else if (type == "response.refusal.delta") {
      refusal_streamed_ = true;
      reply_.append_refusal(delta);
    } else if (type == "response.output_item.added" || type == "response.output_item.done") {
      const bool is_added = type.ends_with("added");
      if (const auto kind = OutputItems::get_kind(event["item"]))
        read_item(items_.resolve_item_event(*kind, event, is_added), event["item"], !is_added);
    } else if (type == "response.completed" || type == "response.incomplete" || type == "response.failed") {
      // Some servers end every stream with `response.completed`, whatever the status.
      const std::string_view status = event["response"]["status"].text();
      const bool use_status = type == "response.completed" && !status.empty() && status != "in_progress";
      read_response(event["response"], use_status ? status : type.substr(type.find('.') + 1));
    }
  }

  void read_whole(WireView body) override {
    const std::string_view status = body["status"].text();
    if (body["output"] && status != "queued" && status != "in_progress") read_response(body, status);
  }

 private:
  // The first finished copy of an item counts: the ciphertext of reasoning differs in each.
  void read_item(OutputItems::Item& item, WireView wire_item, bool done) {
    if (item.done) return;
    item.done = done;
    if (item.kind == OutputItems::Kind::function_call) {
      read_call(item.part, wire_item, done);
    } else if (done && reply_.is_empty(item.part)) {
      read_unstreamed_text(item.part, wire_item);
    }
    if (!done) return;
    for (const char* key : {"id", "phase", "encrypted_content", "summary", "signature"})
      reply_.keep(item.part, key, wire_item[key]);
    if (item.kind == OutputItems::Kind::reasoning && wire_item["content"].first())
      reply_.keep(item.part, "content", wire_item["content"]);
  }

  void read_call(std::size_t part, WireView item, bool done) {
    auto& call = std::get<ToolCall>(reply_.parts()[part]);
    if (const auto id = item["call_id"].text(); !id.empty()) call.id = id;
    if (const auto name = item["name"].text(); !name.empty()) call.name = name;
    reply_.count(call.id.size() + call.name.size());
    if (done) {
      reply_.set_final_arguments(part, item["arguments"]);
    } else if (reply_.is_empty(part)) {
      reply_.append_arguments(part, item["arguments"]);
    }
  }

  void read_unstreamed_text(std::size_t part, WireView item) {
    for (const WireView block : item["summary"].items()) reply_.append(part, block["text"].text());
    for (const WireView block : item["content"].items()) {
      reply_.append(part, block["text"].text());
      if (!refusal_streamed_) reply_.append_refusal(block["refusal"].text());
    }
  }

  void read_response(WireView response, std::string_view status) {
    if (const WireView usage = response["usage"]) {
      const WireView input = usage["input_tokens_details"];
      reply_.usage() =
          Usage{usage["input_tokens"].count(), usage["output_tokens"].count(), input["cached_tokens"].count(),
                input["cache_write_tokens"].count(), usage["output_tokens_details"]["reasoning_tokens"].count()};
    }
    reply_.set_ended();
    if (status == "failed" || status == "cancelled" || !response["error"]["message"].text().empty()) {
      reply_.set_failure(read_failure(200, response, "the response has the status '" + std::string(status) + "'"));
      return;
    }
    for (const auto& [wire_item, item] : items_.resolve_final_output(response["output"]))
      read_item(*item, wire_item, true);
    const std::string_view reason = response["incomplete_details"]["reason"].text();
    if (reason.empty()) {
      record_finish_reason(reply_, status);
    } else {
      reply_.set_finish(reason == "content_filter" ? FinishReason::content_filter : FinishReason::length, reason);
    }
  }

  ReplyBuilder& reply_;
  OutputItems items_;
  bool refusal_streamed_ = false;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(ReplyBuilder& reply) { return std::make_unique<ResponsesDecoder>(reply); }

}  // namespace libagent::openai_responses
