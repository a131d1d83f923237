#include "integration/current_models/strict_server.hpp"

namespace libagent::testing::current_models {
namespace {

Protocol detect_protocol(std::string_view target) {
  if (target.ends_with("/chat/completions")) return Protocol::openai_chat;
  if (target.ends_with("/responses")) return Protocol::openai_responses;
  return target.ends_with("/messages") ? Protocol::anthropic : Protocol::gemini;
}

bool ends_with_result(Protocol protocol, JsonView body) {
  const auto messages = body["messages"].otherwise(body["input"]).otherwise(body["contents"]).items();
  const auto entries = entries_of(protocol, json::object{{"messages", json::array(1, messages.back())}});
  return !entries.empty() && entries.back().kind == "result";
}

bool requests_json(JsonView body) {
  return body["response_format"] || body["text"]["format"] || body["output_config"]["format"] ||
         body["generationConfig"]["responseJsonSchema"];
}

}  // namespace

ScriptedServer::Handler make_strict_handler(const ModelRules& rules, ToolCall call) {
  return [rules, call, call_count = 0](const ReceivedRequest& request) mutable {
    const Protocol protocol = detect_protocol(request.target);
    const std::string violation = find_violation(rules, protocol, request);
    if (!violation.empty()) return chat_error(400, violation);
    const json::value parsed = request.json();
    const JsonView body(parsed);
    const char* const typed_answer = R"({"total":3})";
    call.id = "call_" + std::to_string(++call_count);
    WireTurn turn;
    if (body["tools"] && !ends_with_result(protocol, body)) {
      turn.calls = {call};
    } else if (request.body.find(R"("name":"final_answer")") != std::string::npos) {
      turn.calls = {{call.id, "final_answer", typed_answer}};
    } else {
      turn.text = requests_json(body) ? typed_answer : final_text;
    }
    if (!signs_reply(rules, protocol, body)) {
      return body["stream"].is_true() ? streamed_reply(protocol, turn) : whole_reply(protocol, turn);
    }
    turn.signature = make_signature(body, body["messages"].items().size());
    return whole_reply(protocol, turn);
  };
}

const ModelRules& get_rules(std::string_view spec) {
  const auto& models = get_current_models();
  return models.at(static_cast<std::size_t>(std::ranges::find(models, spec, &ModelRules::spec) - models.begin()));
}

}  // namespace libagent::testing::current_models
