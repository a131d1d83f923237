#include "codec/reply/reply_builder.hpp"

#include "support/json/json_parser.hpp"

#include <libagent/core/json.hpp>

namespace libagent::detail {
namespace {

// No arguments are spelled in several ways, and some models put the JSON inside a JSON string. Nothing is repaired.
void normalise_arguments(std::string& arguments) {
  arguments = to_valid_utf8(std::move(arguments));
  if (trim(arguments).starts_with('"')) {
    if (const auto inner = parse_json(arguments)) arguments = inner->get_string();
  }
  if (trim(arguments).empty() || trim(arguments) == "null") arguments = "{}";
}

}  // namespace

std::string& ReplyBuilder::content_of(Part& part) {
  if (auto* text = std::get_if<Text>(&part)) return text->text;
  return std::get<Reasoning>(part).text;
}

bool ReplyBuilder::is_empty(std::size_t index) {
  Part& part = reply_.parts[index];
  return std::holds_alternative<ToolCall>(part) ? arguments_[index].is_empty() : content_of(part).empty();
}

void ReplyBuilder::count(std::size_t bytes) {
  ++changes_;
  bytes_ += bytes;
  if (bytes_ > limits_.max_content_bytes) throw_past_limit("max_content_bytes", limits_.max_content_bytes);
}

std::size_t ReplyBuilder::open(Part part) {
  if (reply_.parts.size() >= limits_.max_parts) throw_past_limit("max_parts", limits_.max_parts);
  if (const auto* call = std::get_if<ToolCall>(&part)) count(call->id.size() + call->name.size());
  ++changes_;
  reply_.parts.push_back(std::move(part));
  return reply_.parts.size() - 1;
}

void ReplyBuilder::append(std::size_t index, std::string_view delta) {
  if (delta.empty()) return;
  count(delta.size());
  if (!is_empty(index)) continuation_ = {index, delta};
  if (std::holds_alternative<ToolCall>(reply_.parts[index])) {
    bytes_ -= arguments_[index].append(delta);
    return;
  }
  if (index != joining_) show(std::exchange(joining_, index), joiner_.finish());
  show(index, joiner_.feed(delta));
}

void ReplyBuilder::show(std::size_t index, std::string_view valid_text) {
  if (valid_text.empty()) return;
  Part& part = reply_.parts[index];
  content_of(part) += valid_text;
  std::holds_alternative<Text>(part) ? observer_.on_text(valid_text) : observer_.on_reasoning(valid_text);
}

void ReplyBuilder::append_arguments(std::size_t index, WireView arguments) {
  if (arguments.is_string()) {
    append(index, arguments.text());
  } else if (arguments) {
    append(index, arguments.serialize());
  }
}

void ReplyBuilder::set_final_arguments(std::size_t index, WireView arguments) {
  if (!is_empty(index)) {
    if (arguments_[index].equals(arguments.text())) return;
    const auto parsed = arguments.is_string() ? parse_json_verbatim(arguments.text()) : std::optional(arguments.copy());
    if (!parsed || !parsed->is_object() || parsed->get_object().empty()) return;
    arguments_.erase(index);
  }
  append_arguments(index, arguments);
}

void ReplyBuilder::append_refusal(std::string_view delta) {
  count(delta.size());
  reply_.refusal += delta;
}

void ReplyBuilder::keep(std::size_t index, std::string_view key, WireView value) {
  if (!value) return;
  boost::json::value kept = value.copy();
  count(json_text(kept).size());
  std::visit(
      [&](auto& part) {
        if constexpr (requires { part.vendor; }) part.vendor[key] = std::move(kept);
      },
      reply_.parts[index]);
}

void ReplyBuilder::set_finish(FinishReason finish, std::string_view raw) {
  // A later chunk must not turn a cut reply into a whole one.
  const bool is_normal = reply_.finish == FinishReason::stop || reply_.finish == FinishReason::tool_calls;
  if (!is_normal || (reply_.finish == FinishReason::tool_calls && finish == FinishReason::stop)) return;
  finished_ = true;
  reply_.finish = finish;
  reply_.finish_raw = to_valid_utf8(std::string(utf8_prefix(raw, 64)));
}

void ReplyBuilder::set_failure(ProviderFailure failure) {
  finished_ = true;
  if (!failure_) failure_ = std::make_unique<ProviderFailure>(std::move(failure));
}

Reply ReplyBuilder::take() {
  show(joining_, joiner_.finish());
  reply_.refusal = to_valid_utf8(std::move(reply_.refusal));
  bool has_calls = false;
  for (std::size_t index = 0; index < reply_.parts.size(); ++index) {
    auto* call = std::get_if<ToolCall>(&reply_.parts[index]);
    if (call == nullptr) continue;
    has_calls = true;
    call->arguments = arguments_[index].take();
    call->id = to_valid_utf8(std::move(call->id));
    call->name = to_valid_utf8(std::move(call->name));
    normalise_arguments(call->arguments);
    if (reply_.finish == FinishReason::stop) reply_.finish = FinishReason::tool_calls;
  }
  if (reply_.finish == FinishReason::stop && !reply_.refusal.empty()) reply_.finish = FinishReason::refusal;
  if (reply_.finish == FinishReason::tool_calls && !has_calls)
    reply_.correction = "Your reply announced a tool call, but no call arrived. Make the call again, or answer.";
  reply_.parts.shrink_to_fit();  // A run keeps them until it ends.
  return std::move(reply_);
}

}  // namespace libagent::detail
