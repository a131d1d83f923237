#include "support/json/json_number.hpp"
#include "support/json/json_parser.hpp"
#include "support/json/json_view.hpp"

#include <libagent/agui/request.hpp>
#include <libagent/core/error.hpp>
#include <libagent/core/json.hpp>
#include <libagent/core/memory.hpp>
#include <libagent/core/text.hpp>

#include <map>

namespace libagent::agui {
namespace {

[[noreturn]] void refuse_input(const std::string& problem) {
  throw Error(ErrorCode::bad_request, "the AG-UI request cannot be used: " + problem);
}

std::string id_in(JsonView value, const std::string& name) {
  if (value.text().empty() || !get_verbatim_literal(*value).empty())
    refuse_input("`" + name + "` must be a text that is not empty");
  try {
    check_id(name, value.text());
  } catch (const Error& error) {
    refuse_input(error.what());
  }
  return std::string(value.text());
}

std::string text_in(JsonView content) {
  std::string text(content.text());
  for (const JsonView part : content.items()) {
    if (part["type"].text() == "text") text.append(text.empty() ? "" : "\n").append(part["text"].text());
  }
  return text;
}

// A URL is refused, because a model's server on the host's own network would fetch it for the client.
std::vector<Media> media_in(JsonView content) {
  std::vector<Media> media;
  for (const JsonView part : content.items()) {
    if (part["type"].text() == "text") continue;
    const JsonView source = part["source"];
    auto bytes = base64_decode(source["value"].text());
    if (source["type"].text() != "data" || !bytes || source["mimeType"].text().empty()) {
      refuse_input("a part of a message must be text, or have a `data` source with a `mimeType` and base64");
    }
    media.push_back({std::string(source["mimeType"].text()), std::move(*bytes)});
  }
  return media;
}

// Anything but a clear yes leaves the call unmade.
Decision decision_in(JsonView entry, std::string call_id) {
  const JsonView payload = entry["payload"];
  if (entry["status"].text() == "cancelled") return Decision::deny(std::move(call_id));
  const JsonView approved = payload["approved"];
  if (entry["status"].text() != "resolved" || !approved || !(*approved).is_bool()) {
    refuse_input("an answer must be `cancelled`, or `resolved` with a payload whose `approved` is true or false");
  }
  if (!approved.is_true()) return Decision::deny(std::move(call_id), std::string(payload["reason"].text()));
  if (!payload["arguments"]) return Decision::approve(std::move(call_id));
  if (!payload["arguments"].is_object()) refuse_input("an answer's `arguments` must be an object");
  json::value arguments = *payload["arguments"];
  if (const auto literal = resolve_verbatim_numbers(arguments)) {
    refuse_input("an answer's `arguments` are invalid. " + describe_oversized_number(*literal));
  }
  return Decision::edit(std::move(call_id), std::move(arguments.get_object()));
}

void read_answer(JsonView entry, RunInput& input) {
  const json::value named = parse_json(base64_decode(entry["interruptId"].text()).value_or("")).value_or(nullptr);
  const auto ids = JsonView(named).items();
  if (ids.size() != 2) refuse_input("an `interruptId` is not one that this server gave");
  const std::string run = id_in(ids[0], "interruptId");
  if (!input.paused_run.empty() && input.paused_run != run) refuse_input("its interrupts are of different runs");
  input.paused_run = run;
  input.decisions.push_back(decision_in(entry, std::string(JsonView(ids[1]).text())));
}

using ResultsById = std::map<std::string_view, std::string>;

void add_assistant_turn(JsonView message, ResultsById& results, std::vector<Message>& history) {
  std::vector<Part> said;
  std::vector<Part> answered;
  if (std::string text = text_in(message["content"]); !text.empty()) said.emplace_back(Text{std::move(text)});
  for (const JsonView call : message["toolCalls"].items()) {
    auto result = results.extract(call["id"].text());
    if (result.empty() || result.key().empty()) continue;
    const std::string id(result.key());
    const std::string name(call["function"]["name"].text());
    said.emplace_back(ToolCall{id, name, std::string(call["function"]["arguments"].text())});
    answered.emplace_back(ToolResult{id, name, {Text{std::move(result.mapped())}}});
  }
  if (!said.empty()) history.emplace_back(Role::assistant, std::move(said));
  if (!answered.empty()) history.emplace_back(Role::tool, std::move(answered));
}

}  // namespace

std::string interrupt_id(std::string_view paused_run, std::string_view call_id) {
  return base64_encode(json_text(json::array{paused_run, call_id}));
}

RunInput parse_run_input(std::string_view body) {
  json::value whole = parse_json_verbatim(body).value_or(nullptr);
  const JsonView view(whole);
  if (!view.is_object()) refuse_input("its body is not a JSON object");
  RunInput input;
  input.thread_id = id_in(view["threadId"], "threadId");
  input.run_id = id_in(view["runId"], "runId");
  for (const JsonView entry : view["resume"].items()) read_answer(entry, input);
  resolve_verbatim_numbers(whole);
  if (view["forwardedProps"]) input.forwarded_props = *view["forwardedProps"];

  const auto messages = view["messages"].items();
  if (input.paused_run.empty()) {
    const JsonView last = messages.empty() ? JsonView() : JsonView(messages.back());
    if (last["role"].text() != "user") refuse_input("the last of its `messages` must be the user's");
    input.query = text_in(last["content"]);
    input.attachments = media_in(last["content"]);
    if (trim(input.query).empty() && input.attachments.empty()) refuse_input("the user's message is empty");
    for (const JsonView message : messages.first(messages.size() - 1)) {
      if (message["role"].text() == "user") media_in(message["content"]);
    }
  }
  if (!messages.empty()) input.messages = std::move(whole.at("messages").get_array());
  return input;
}

std::vector<Message> RunInput::history() const {
  ResultsById results;
  for (const JsonView message : messages) {
    if (message["role"].text() == "tool") results.emplace(message["toolCallId"].text(), text_in(message["content"]));
  }
  std::vector<Message> earlier;
  for (std::size_t i = 0; i + 1 < messages.size(); ++i) {
    const JsonView message(messages[i]);
    const std::string_view role = message["subagentRunId"] ? "" : message["role"].text();
    if (role == "user") earlier.push_back(Message::user(text_in(message["content"]), media_in(message["content"])));
    if (role == "assistant") add_assistant_turn(message, results, earlier);
  }
  return earlier;
}

}  // namespace libagent::agui
