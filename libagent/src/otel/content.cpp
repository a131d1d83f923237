#include "otel/content.hpp"

#include "support/namespace.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/json_mapping.hpp>

namespace libagent::otel {
namespace {

struct ConventionalPart {
  json::object operator()(const Text& part) const { return {{"type", "text"}, {"content", part.text}}; }
  json::object operator()(const Reasoning& part) const { return {{"type", "reasoning"}, {"content", part.text}}; }
  json::object operator()(const Media& part) const { return {{"type", "media"}, {"mime_type", part.media_type}}; }

  json::object operator()(const ToolCall& call) const {
    const json::value arguments = parse_json(call.arguments).value_or(json::string(call.arguments));
    return {{"type", "tool_call"}, {"id", call.id}, {"name", call.name}, {"arguments", arguments}};
  }

  json::object operator()(const ToolResult& result) const {
    return {{"type", "tool_call_response"}, {"id", result.call_id}, {"response", result_text(result.content)}};
  }
};

json::object conventional_message(Role role, const std::vector<Part>& parts) {
  json::array converted;
  for (const Part& part : parts) converted.emplace_back(std::visit(ConventionalPart(), part));
  return {{"role", to_json(role)}, {"parts", std::move(converted)}};
}

}  // namespace

std::string input_messages(std::span<const Message> messages) {
  json::array converted;
  for (const Message& message : messages) converted.emplace_back(conventional_message(message.role(), message.parts()));
  return json_text(json::value(std::move(converted)));
}

std::string output_messages(const std::vector<Part>& parts, FinishReason finish) {
  json::object message = conventional_message(Role::assistant, parts);
  message["finish_reason"] = finish_reason_name(finish);
  return json_text(json::array(1, message));
}

const char* finish_reason_name(FinishReason finish) {
  return finish == FinishReason::tool_calls ? "tool_call" : boost::describe::enum_to_string(finish, "error");
}

}  // namespace libagent::otel
