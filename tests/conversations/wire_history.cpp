#include "conversations/wire_history.hpp"

#include <libagent/core/text.hpp>

#include <boost/describe/enum_to_string.hpp>

namespace libagent::testing::conversations {
namespace {

void add_markers(WireMessage& message, std::string_view text) {
  for (Marker& marker : parse_markers(text)) message.markers.push_back(std::move(marker));
}

void add_text(WireMessage& message, std::string_view text) {
  message.text_bytes += text.size();
  message.has_empty_text = message.has_empty_text || trim(text).empty();
  add_markers(message, text);
}

void add_image(WireMessage& message, std::string_view media_type, std::string_view base64) {
  message.images.push_back({std::string(media_type), base64_decode(base64).value_or("")});
  add_markers(message, message.images.back().bytes);
}

void add_call(WireMessage& message, JsonView id, JsonView arguments) {
  message.call_ids.push_back(id.text());
  add_text(message, arguments.is_object() ? json_text(*arguments) : std::string(arguments.text()));
}

void add_result(WireMessage& message, JsonView id) {
  message.role = Role::tool;
  message.result_ids.push_back(id.text());
}

// Reads a string or a list of blocks, of OpenAI's protocols or of Anthropic's.
void add_content(WireMessage& message, JsonView content) {
  if (content.is_string()) add_text(message, content.text());
  for (const JsonView block : content.items()) {
    const std::string_view type = block["type"].text();
    if (type.ends_with("text")) {
      add_text(message, block["text"].text());
    } else if (type == "image") {
      add_image(message, block["source"]["media_type"].text(), block["source"]["data"].text());
    } else if (type == "image_url" || type == "input_image") {
      const std::string_view url = block["image_url"]["url"].otherwise(block["image_url"]).text();
      const std::string_view data = url.substr(url.find(':') + 1);
      add_image(message, data.substr(0, data.find(';')), data.substr(data.find(',') + 1));
    } else if (type == "thinking") {
      message.signature = block["signature"].text();
    } else if (type == "tool_use") {
      add_call(message, block["id"], block["input"]);
    } else if (type == "tool_result") {
      add_result(message, block["tool_use_id"]);
      add_content(message, block["content"]);
    }
  }
}

WireMessage& add_message(WireHistory& history, JsonView item) {
  const std::string_view role = item["role"].text();
  WireMessage& message = history.messages.emplace_back();
  if (role == "assistant" || role == "model") message.role = Role::assistant;
  if (role == "system") message.role = Role::system;
  return message;
}

// OpenAI's protocols have an item for each result, and Responses one for each call.
WireMessage& continue_message(WireHistory& history, Role role) {
  if (history.messages.empty() || history.messages.back().role != role) history.messages.push_back({role});
  return history.messages.back();
}

void read_chat_item(WireHistory& history, JsonView item) {
  WireMessage& message = item["tool_call_id"] ? continue_message(history, Role::tool) : add_message(history, item);
  if (item["tool_call_id"]) add_result(message, item["tool_call_id"]);
  if (!item["tool_calls"] || !item["content"].text().empty()) add_content(message, item["content"]);
  for (const JsonView call : item["tool_calls"].items()) add_call(message, call["id"], call["function"]["arguments"]);
}

void read_responses_item(WireHistory& history, JsonView item) {
  const std::string_view type = item["type"].text();
  if (type == "reasoning") {
    history.messages.push_back({.role = Role::assistant, .signature = item["encrypted_content"].text()});
  } else if (type == "function_call") {
    add_call(continue_message(history, Role::assistant), item["call_id"], item["arguments"]);
  } else if (type == "function_call_output") {
    WireMessage& message = continue_message(history, Role::tool);
    add_result(message, item["call_id"]);
    add_content(message, item["output"]);
  } else {
    const bool follows_reasoning = item["role"].text() == "assistant" && !history.messages.empty() &&
                                   !history.messages.back().signature.empty() &&
                                   history.messages.back().text_bytes == 0;
    add_content(follows_reasoning ? history.messages.back() : add_message(history, item), item["content"]);
  }
}

void read_anthropic_item(WireHistory& history, JsonView item) {
  add_content(add_message(history, item), item["content"]);
}

void read_gemini_item(WireHistory& history, JsonView item) {
  WireMessage& message = add_message(history, item);
  for (const JsonView part : item["parts"].items()) {
    if (const JsonView signature = part["thoughtSignature"]) message.signature = signature.text();
    if (const JsonView text = part["text"]) add_text(message, text.text());
    if (const JsonView data = part["inlineData"]) add_image(message, data["mimeType"].text(), data["data"].text());
    if (const JsonView call = part["functionCall"]) add_call(message, call["name"], call["args"]);
    if (const JsonView result = part["functionResponse"]) {
      add_result(message, result["name"]);
      add_text(message, result["response"]["output"].otherwise(result["response"]["error"]).text());
    }
  }
}

}  // namespace

WireHistory read_history(Protocol protocol, JsonView body) {
  constexpr std::array readers{read_chat_item, read_responses_item, read_anthropic_item, read_gemini_item};
  WireHistory history;
  for (const JsonView item : body["messages"].otherwise(body["input"]).otherwise(body["contents"]).items())
    readers.at(static_cast<std::size_t>(protocol))(history, item);

  WireMessage system;
  add_content(system, body["system"].otherwise(body["instructions"]));
  for (const JsonView part : body["systemInstruction"]["parts"].items()) add_text(system, part["text"].text());
  if (!history.messages.empty() && history.messages.front().role == Role::system) {
    system = std::move(history.messages.front());
    history.messages.erase(history.messages.begin());
  }
  history.system_markers = std::move(system.markers);
  for (const WireMessage& message : history.messages)
    history.markers.insert(history.markers.end(), message.markers.begin(), message.markers.end());
  return history;
}

std::string format_history(const WireHistory& history) {
  std::string text;
  for (const WireMessage& message : history.messages) {
    text.append(text.empty() ? "" : " | ").append(boost::describe::enum_to_string(message.role, ""));
    for (const Marker& marker : message.markers) text.append(" ").append(marker);
    if (message.text_bytes > 500) text.append(" (").append(std::to_string(message.text_bytes)).append(" bytes)");
  }
  return text;
}

}  // namespace libagent::testing::conversations
