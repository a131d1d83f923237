#include <libagent/core/event.hpp>
#include <libagent/core/json.hpp>
#include <libagent/core/json_mapping.hpp>
#include <libagent/core/secret.hpp>
#include <libagent/core/text.hpp>

#include <algorithm>

namespace libagent {

namespace json = boost::json;

namespace {

json::object event_object(std::string_view type, json::value content) {
  json::object object;
  object["type"] = type;
  object["content"] = std::move(content);
  return object;
}

json::object text_event(std::string_view type, std::string_view text) { return event_object(type, json::string(text)); }

struct PayloadToJson {
  json::object operator()(const Thought& thought) const { return text_event("thought", thought.text); }
  json::object operator()(const Answer& answer) const { return text_event("answer", answer.text); }
  json::object operator()(const TextDelta& delta) const { return text_event("text_delta", delta.text); }
  json::object operator()(const ReasoningDelta& delta) const { return text_event("reasoning_delta", delta.text); }
  json::object operator()(const UserMessage& message) const { return text_event("user_message", message.text); }
  json::object operator()(const Usage& usage) const { return event_object("usage", to_json(usage)); }
  json::object operator()(const Compaction& compaction) const {
    return event_object("compaction", to_json(compaction));
  }
  json::object operator()(const Restart& /*restart*/) const { return event_object("restart", nullptr); }

  json::object operator()(const Action& action) const {
    json::object call;
    call["tool"] = action.tool;
    call["arguments"] = action.arguments;
    auto object = event_object("action", std::move(call));
    object["call_id"] = action.call_id;
    if (!action.parent_call_id.empty()) object["parent_call_id"] = action.parent_call_id;
    return object;
  }

  json::object operator()(const Observation& observation) const {
    auto object = text_event("observation", observation.text);
    object["call_id"] = observation.call_id;
    object["tool"] = observation.tool;
    object["is_error"] = observation.error != nullptr;
    return object;
  }

  json::object operator()(const Paused& paused) const {
    auto object = event_object("paused", to_json(paused.calls));
    object["run_id"] = paused.run_id;
    return object;
  }

  json::object operator()(const Progress& progress) const {
    auto object = text_event("progress", progress.text);
    object["call_id"] = progress.call_id;
    if (progress.fraction) object["fraction"] = *progress.fraction;
    return object;
  }
};

struct PayloadToLine {
  std::string operator()(const Thought& thought) const { return "Thought: " + thought.text; }
  std::string operator()(const Action& action) const {
    return "Action: " + action.tool + "(" + json_text(action.arguments) + ")";
  }
  std::string operator()(const Observation& observation) const {
    return "Observation: " + clip(observation.text, 2000);
  }
  std::string operator()(const Answer& answer) const { return "Answer: " + answer.text; }
  std::string operator()(const UserMessage& message) const { return "User: " + message.text; }
  std::string operator()(const Progress& progress) const { return "Progress: " + progress.text; }
  std::string operator()(const Restart& /*restart*/) const { return "Asking the model again."; }
  std::string operator()(const Compaction& compaction) const {
    return "Compaction (" + detail::plain_text(to_json(compaction.reason)) +
           "): " + std::to_string(compaction.dropped_messages) +
           (compaction.summarized ? " messages summarized, " : " messages dropped, ") +
           std::to_string(compaction.shortened_messages) + " shortened";
  }
  std::string operator()(const Paused& paused) const {
    std::string line =
        "Paused: the run " + paused.run_id + " awaits " +
        (std::ranges::all_of(paused.calls, &PendingCall::awaits_result) ? "a result for" : "a decision on");
    for (const auto& call : paused.calls)
      line += "\n  " + call.call_id + ": " + call.tool + "(" + json_text(call.arguments) + ")";
    return line;
  }
  std::string operator()(const auto& /*other*/) const { return ""; }
};

}  // namespace

std::string step_line(const Event& event) {
  std::string line = std::visit(PayloadToLine(), event.payload);
  if (line.empty()) return line;
  if (event.source) line.insert(0, "[" + event.source->agent + "] ");
  return printable(redact(std::move(line))) + '\n';
}

json::object to_json(const Event& event) {
  auto object = std::visit(PayloadToJson(), event.payload);
  object["step"] = event.step;
  if (event.cursor != 0) object["cursor"] = event.cursor;
  if (event.source) {
    object["agent"] = event.source->agent;
    object["agent_call_id"] = event.source->call_id;
  }
  return object;
}

void tag_invoke(const json::value_from_tag& /*tag*/, json::value& out, const Event& event) { out = to_json(event); }

}  // namespace libagent
