#include "support/protocols.hpp"

namespace libagent::testing {
namespace {

// Fills each `$` of a JSON template with the next value.
json::value filled(std::string_view pattern, const std::vector<json::value>& values) {
  std::string text;
  auto next = values.begin();
  for (std::size_t index = 0; (index = pattern.find('$')) != std::string_view::npos; pattern.remove_prefix(index + 1))
    text.append(pattern.substr(0, index)).append(json_text(*next++));
  return json_of(text.append(pattern));
}

json::value quote(const std::string& text) { return json::string(text); }

json::value whole_chat(const WireTurn& turn) {
  json::array calls;
  for (const auto& call : turn.calls) {
    calls.push_back(filled(R"({"id":$,"type":"function","function":{"name":$,"arguments":$}})",
                           {quote(call.id), quote(call.name), quote(call.arguments)}));
  }
  json::array details;
  if (!turn.signature.empty()) {
    details.push_back(filled(R"({"type":"reasoning.text","text":"Hmm.","signature":$})", {quote(turn.signature)}));
  }
  return filled(
      R"({"choices":[{"finish_reason":"stop","message":{"content":$,"tool_calls":$,"reasoning_details":$}}]})",
      {quote(turn.text), calls, details});
}

json::value whole_response(const WireTurn& turn) {
  json::array items;
  if (!turn.signature.empty()) {
    items.push_back(filled(
        R"({"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"Hmm."}],"encrypted_content":$})",
        {quote(turn.signature)}));
  }
  if (!turn.text.empty()) {
    items.push_back(
        filled(R"({"type":"message","id":"msg_1","content":[{"type":"output_text","text":$}]})", {quote(turn.text)}));
  }
  for (const auto& call : turn.calls) {
    items.push_back(filled(R"({"type":"function_call","id":"fc_1","call_id":$,"name":$,"arguments":$})",
                           {quote(call.id), quote(call.name), quote(call.arguments)}));
  }
  return filled(R"({"status":"completed","output":$})", {items});
}

json::value whole_message(const WireTurn& turn) {
  json::array blocks;
  if (!turn.signature.empty()) {
    blocks.push_back(filled(R"({"type":"thinking","thinking":"Hmm.","signature":$})", {quote(turn.signature)}));
  }
  if (!turn.text.empty()) blocks.push_back(filled(R"({"type":"text","text":$})", {quote(turn.text)}));
  for (const auto& call : turn.calls) {
    blocks.push_back(filled(R"({"type":"tool_use","id":$,"name":$,"input":$})",
                            {quote(call.id), quote(call.name), json_of(call.arguments)}));
  }
  return filled(R"({"stop_reason":"end_turn","content":$})", {blocks});
}

json::value whole_content(const WireTurn& turn) {
  json::array parts;
  if (!turn.text.empty()) parts.push_back(filled(R"({"text":$})", {quote(turn.text)}));
  const std::size_t signed_part = turn.calls.empty() ? 0 : parts.size();
  for (const auto& call : turn.calls) {
    parts.push_back(filled(R"({"functionCall":{"name":$,"args":$}})", {quote(call.name), json_of(call.arguments)}));
  }
  if (!turn.signature.empty()) parts.at(signed_part).as_object()["thoughtSignature"] = turn.signature;
  return filled(R"({"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":$}}]})", {parts});
}

}  // namespace

ServerReply whole_reply(Protocol protocol, const WireTurn& turn) {
  constexpr std::array writers{whole_chat, whole_response, whole_message, whole_content};
  return json_reply(json_text(writers.at(static_cast<std::size_t>(protocol))(turn)));
}

ServerReply streamed_reply(Protocol protocol, const WireTurn& turn) {
  std::vector<json::value> events;
  if (protocol == Protocol::openai_chat) {
    std::vector<ChatCall> calls;
    calls.reserve(turn.calls.size());
    for (const auto& call : turn.calls) calls.push_back({call.name, call.arguments});
    return calls.empty() ? chat_text(turn.text) : chat_calls(calls, turn.text);
  }
  if (protocol == Protocol::gemini) {
    events.push_back(whole_content(turn));
  } else if (protocol == Protocol::openai_responses) {
    events.push_back(filled(R"({"type":"response.output_text.delta","delta":$})", {quote(turn.text)}));
    events.push_back(filled(R"({"type":"response.completed","response":$})", {whole_response(turn)}));
  } else {
    const json::value message = whole_message(turn);
    for (const json::value& block : message.at("content").as_array()) {
      events.push_back(filled(R"({"type":"content_block_start","index":$,"content_block":$})", {events.size(), block}));
    }
    events.push_back(json_of(R"({"type":"message_delta","delta":{"stop_reason":"end_turn"}})"));
    events.push_back(json_of(R"({"type":"message_stop"})"));
  }
  std::string body;
  for (const json::value& event : events) body += sse({json_text(event)});
  return sse_reply(std::move(body));
}

}  // namespace libagent::testing
