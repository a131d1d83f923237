#include "support/protocols.hpp"

namespace libagent::testing {
namespace {

using WireEntries = std::vector<WireEntry>;

void add_signature_entry(WireEntries& entries, JsonView signature) {
  if (!signature.text().empty()) entries.push_back({"signature", "", std::string(signature.text())});
}

void add_call_entry(WireEntries& entries, JsonView id, JsonView name, JsonView arguments) {
  json::value parsed = arguments.is_string() ? json_of(arguments.text()) : *arguments;
  if (parsed.is_null()) parsed.emplace_object();
  entries.push_back({"call", std::string(id.text()), std::string(name.text()), std::move(parsed)});
}

void add_result_entry(WireEntries& entries, JsonView id, JsonView content) {
  std::string text = content.is_object() ? json_text(*content) : std::string(content.text());
  for (const JsonView block : content.items()) text += block["text"].text();
  entries.push_back({"result", std::string(id.text()), std::move(text)});
}

void read_chat_entries(WireEntries& entries, JsonView message) {
  for (const JsonView detail : message["reasoning_details"].items()) {
    add_signature_entry(entries, detail["signature"].otherwise(detail["data"]));
  }
  for (const JsonView call : message["tool_calls"].items()) {
    add_call_entry(entries, call["id"], call["function"]["name"], call["function"]["arguments"]);
  }
  if (message["tool_call_id"]) add_result_entry(entries, message["tool_call_id"], message["content"]);
}

void read_responses_entries(WireEntries& entries, JsonView item) {
  add_signature_entry(entries, item["encrypted_content"]);
  if (item["arguments"]) add_call_entry(entries, item["call_id"], item["name"], item["arguments"]);
  if (item["output"]) add_result_entry(entries, item["call_id"], item["output"]);
}

void read_anthropic_entries(WireEntries& entries, JsonView message) {
  for (const JsonView block : message["content"].items()) {
    add_signature_entry(entries, block["signature"].otherwise(block["data"]));
    if (block["input"]) add_call_entry(entries, block["id"], block["name"], block["input"]);
    if (block["tool_use_id"]) add_result_entry(entries, block["tool_use_id"], block["content"]);
  }
}

void read_gemini_entries(WireEntries& entries, JsonView content) {
  for (const JsonView part : content["parts"].items()) {
    if (const JsonView call = part["functionCall"]) add_call_entry(entries, call["id"], call["name"], call["args"]);
    add_signature_entry(entries, part["thoughtSignature"]);
    if (const JsonView result = part["functionResponse"]) {
      add_result_entry(entries, result["id"], result["response"]["output"].otherwise(result["response"]));
    }
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const WireEntry& entry) {
  return out << entry.kind << '(' << entry.id << ", " << entry.text << ", " << json_text(entry.arguments) << ')';
}

std::vector<WireEntry> entries_of(Protocol protocol, const json::value& body) {
  constexpr std::array readers{read_chat_entries, read_responses_entries, read_anthropic_entries, read_gemini_entries};
  const JsonView view(body);
  WireEntries entries;
  for (const JsonView message : view["messages"].otherwise(view["input"]).otherwise(view["contents"]).items()) {
    entries.push_back({"message", "", std::string(message["role"].text())});
    readers.at(static_cast<std::size_t>(protocol))(entries, message);
    if (entries.back().kind == "message") entries.pop_back();
  }
  return entries;
}

}  // namespace libagent::testing
