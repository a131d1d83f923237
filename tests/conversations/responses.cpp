#include "conversations/responses.hpp"

namespace libagent::testing::conversations {
namespace {

using ProtocolTexts = std::array<std::string_view, all_protocols.size()>;

// Returns `protocol`'s pattern, with each `$` replaced by the next of `values`.
std::string fill_pattern(Protocol protocol, const ProtocolTexts& patterns, std::initializer_list<std::string> values) {
  std::string text(patterns.at(static_cast<std::size_t>(protocol)));
  for (const std::string& value : values) {
    if (const std::size_t index = text.find('$'); index != std::string::npos) text.replace(index, 1, value);
  }
  return text;
}

// Returns a member of a JSON object.
std::string format_usage(Protocol protocol, const Usage& usage) {
  constexpr ProtocolTexts patterns{
      R"("usage":{"prompt_tokens":$,"completion_tokens":$,"prompt_tokens_details":{"cached_tokens":$}})",
      R"("usage":{"input_tokens":$,"output_tokens":$,"input_tokens_details":{"cached_tokens":$}})",
      R"("usage":{"input_tokens":$,"output_tokens":$,"cache_read_input_tokens":$})",
      R"("usageMetadata":{"promptTokenCount":$,"candidatesTokenCount":$,"cachedContentTokenCount":$})"};
  const auto input_tokens = usage.input_tokens - (protocol == Protocol::anthropic ? usage.cache_read_tokens : 0);
  return fill_pattern(
      protocol, patterns,
      {std::to_string(input_tokens), std::to_string(usage.output_tokens), std::to_string(usage.cache_read_tokens)});
}

std::string format_usage_event(Protocol protocol, const Usage& usage) {
  constexpr ProtocolTexts patterns{R"({"choices":[],$})", R"({"type":"response.created","response":{}})",
                                   R"({"type":"message_start","message":{$}})", "{$}"};
  return sse({fill_pattern(protocol, patterns, {format_usage(protocol, usage)})});
}

}  // namespace

ServerReply make_reply_response(Protocol protocol, const WireTurn& turn, const Usage& usage, bool is_streamed) {
  ServerReply response = is_streamed ? streamed_reply(protocol, turn) : whole_reply(protocol, turn);
  std::string& body = response.body;
  if (!is_streamed) {
    body.insert(1, format_usage(protocol, usage) + ',');
  } else if (protocol == Protocol::openai_responses) {
    body.insert(body.rfind(R"("status":)"), format_usage(protocol, usage) + ',');
  } else if (protocol == Protocol::openai_chat) {
    body.insert(body.rfind("data: [DONE]"), format_usage_event(protocol, usage));  // The last report counts.
  } else {
    body.insert(0, format_usage_event(protocol, usage));
  }
  return response;
}

ServerReply make_filtered_response(Protocol protocol, const std::string& text, const Usage& usage) {
  constexpr ProtocolTexts patterns{
      R"({$,"choices":[{"finish_reason":"content_filter","message":{"content":"$"}}]})",
      R"({$,"status":"incomplete","incomplete_details":{"reason":"content_filter"},)"
      R"("output":[{"type":"message","id":"msg_1","content":[{"type":"output_text","text":"$"}]}]})",
      R"({$,"stop_reason":"refusal","content":[{"type":"text","text":"$"}]})",
      R"({$,"candidates":[{"finishReason":"SAFETY","content":{"role":"model","parts":[{"text":"$"}]}}]})"};
  return json_reply(fill_pattern(protocol, patterns, {format_usage(protocol, usage), text}));
}

ServerReply make_partial_response(Protocol protocol, const std::string& text, const Usage& usage, Ending ending) {
  constexpr ProtocolTexts patterns{
      R"({"choices":[{"delta":{"content":"$"}}]})", R"({"type":"response.output_text.delta","delta":"$"})",
      R"({"type":"content_block_start","index":0,"content_block":{"type":"text","text":"$"}})",
      R"({"candidates":[{"content":{"role":"model","parts":[{"text":"$"}]}}]})"};
  ServerReply response =
      sse_reply(format_usage_event(protocol, usage) + sse({fill_pattern(protocol, patterns, {text})}));
  response.ending = ending;
  return response;
}

ServerReply make_too_long_response(Protocol protocol, std::size_t token_count, std::size_t max_token_count) {
  constexpr ProtocolTexts patterns{
      "Your messages resulted in $ tokens. However, this model's maximum context length is $ tokens.",
      "Your input exceeds the context window of this model. Please adjust your input and try again.",
      "prompt is too long: $ tokens > $ maximum",
      "The input token count ($) exceeds the maximum number of tokens allowed ($)."};
  return chat_error(400,
                    fill_pattern(protocol, patterns, {std::to_string(token_count), std::to_string(max_token_count)}));
}

ServerReply make_invalid_image_response(Protocol protocol) {
  constexpr ProtocolTexts messages{"You uploaded an unsupported image. Please make sure your image is valid.",
                                   "The image data you provided does not represent a valid image.",
                                   "Could not process image", "Request contains an invalid argument."};
  return chat_error(400, fill_pattern(protocol, messages, {}));
}

}  // namespace libagent::testing::conversations
