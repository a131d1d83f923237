#include "agui/thread_view.hpp"
#include "support/posix/random.hpp"

#include <libagent/agui/encoder.hpp>
#include <libagent/core/json.hpp>
#include <libagent/core/json_mapping.hpp>
#include <libagent/core/text.hpp>

#include <algorithm>
#include <list>

namespace libagent::agui {
namespace {

// The message that one agent's step has of one kind.
struct Draft {
  std::optional<std::size_t> place;  // In the thread.
  std::string delta_opening;         // A delta's event up to its text, while the message is open.
};

// The run itself, or an agent inside it.
struct Speaker {
  std::shared_ptr<const EventSource> source;
  int step = 0;
  Draft text{};
  Draft reasoning{};

  std::string_view call_id() const { return source ? std::string_view(source->call_id) : std::string_view(); }
};

// These say only what the client did, or which limit the run met.
bool is_for_the_client(ErrorCode code) {
  using enum ErrorCode;
  constexpr std::array codes{conflict, not_found, deadline_exceeded, max_steps_exceeded, max_rounds_exceeded, parked};
  return std::ranges::count(codes, code) > 0;
}

json::object answer_schema(const PendingCall& call) {
  json::object arguments = call.schema;
  // With an id it stays the root of its own references.
  if (json_text(arguments).find(R"("$ref")") != std::string::npos) arguments.emplace("$id", "urn:libagent:arguments");
  json::object properties{
      {"approved", {{"type", "boolean"}}}, {"reason", {{"type", "string"}}}, {"arguments", arguments}};
  return {{"type", "object"}, {"properties", std::move(properties)}, {"required", json::array(1, "approved")}};
}

}  // namespace

class Encoder::Writer {
 public:
  explicit Writer(RunInput input)
      : thread_id_(std::move(input.thread_id)), run_id_(std::move(input.run_id)), thread_(std::move(input.messages)) {}

  std::string take() { return std::exchange(out_, {}); }

  void start() { send("RUN_STARTED", {{"threadId", thread_id_}, {"runId", run_id_}, {"protocolVersion", "1.0"}}); }

  void write(const Event& event) {
    if (ended_) return;
    Speaker& speaker = speaker_of(event.source);
    if (speaker.step != event.step) {
      close_drafts(speaker);
      speaker = {speaker.source, event.step};
    }
    std::visit([&](const auto& payload) { on(speaker, payload); }, event.payload);
  }

  void fail(const Error& error) {
    if (ended_) return;
    const std::string code(to_string(error.code()));
    const std::string message = is_for_the_client(error.code()) ? error.what() : "The run failed (" + code + ").";
    end_speakers("SUBAGENT_ERROR", {{"message", message}});
    if (error.code() == ErrorCode::cancelled) return finish({{"type", "cancelled"}});
    send("RUN_ERROR", {{"message", message}, {"code", code}});
    ended_ = true;
  }

 private:
  void on(Speaker& speaker, const TextDelta& delta) { append(speaker, speaker.text, delta.text); }
  void on(Speaker& speaker, const ReasoningDelta& delta) { append(speaker, speaker.reasoning, delta.text); }
  void on(Speaker& /*speaker*/, const Usage& usage) { usage_ += usage; }
  void on(Speaker& speaker, const Action& action) { announce(speaker, action.call_id, action.tool, action.arguments); }

  // A thought that repeats what was streamed is not shown twice.
  void on(Speaker& speaker, const Thought& thought) {
    if (!speaker.text.place && !speaker.reasoning.place) append(speaker, speaker.reasoning, thought.text);
  }

  void on(Speaker& speaker, const Progress& progress) {
    json::object value{{"toolCallId", progress.call_id}, {"text", progress.text}};
    if (progress.fraction) value["fraction"] = *progress.fraction;
    send("CUSTOM", of(speaker, {{"name", "progress"}, {"value", std::move(value)}}));
  }

  void on(Speaker& speaker, const UserMessage& message) {
    close_drafts(speaker);
    thread_.add({{"id", make_random_id("msg_")}, {"role", "user"}, {"content", message.text}});
    send("MESSAGES_SNAPSHOT", {{"messages", thread_.snapshot()}});
  }

  void on(Speaker& speaker, const Compaction& compaction) {
    json::object value{{"reason", to_json(compaction.reason)},
                       {"droppedMessages", compaction.dropped_messages},
                       {"shortenedMessages", compaction.shortened_messages},
                       {"summarized", compaction.summarized}};
    send("CUSTOM", of(speaker, {{"name", "compaction"}, {"value", std::move(value)}}));
  }

  void on(Speaker& speaker, const Observation& seen) {
    close_drafts(speaker);
    const auto inner = std::ranges::find(speakers_, std::string_view(seen.call_id), &Speaker::call_id);
    if (inner != speakers_.end()) {
      end_speaker(inner, seen.error ? "SUBAGENT_ERROR" : "SUBAGENT_FINISHED",
                  seen.error ? json::object{{"message", seen.text}} : json::object());
    }
    if (!thread_.add_result(seen.call_id)) return;
    const std::string id = make_random_id("msg_");
    thread_.add(of(speaker, {{"id", id}, {"role", "tool"}, {"toolCallId", seen.call_id}, {"content", seen.text}}));
    send("TOOL_CALL_RESULT", of(speaker, {{"messageId", id}, {"toolCallId", seen.call_id}, {"content", seen.text}}));
  }

  void on(Speaker& speaker, const Restart& /*restart*/) {
    close_drafts(speaker);
    for (Draft* draft : {&speaker.text, &speaker.reasoning}) {
      if (const auto place = std::exchange(draft->place, std::nullopt)) thread_.withdraw(*place);
    }
    send("MESSAGES_SNAPSHOT", {{"messages", thread_.snapshot()}});
  }

  // A team's answer and a stored one have not been streamed.
  void on(Speaker& speaker, const Answer& answer) {
    if (speaker.text.delta_opening.empty()) {
      speaker.text = {};
      append(speaker, speaker.text, answer.text);
    }
    end_speakers("SUBAGENT_FINISHED", {});
    finish({{"type", "success"}});
  }

  void on(Speaker& speaker, const Paused& paused) {
    json::array interrupts;
    for (const PendingCall& call : paused.calls) {
      announce(speaker, call.call_id, call.tool, call.arguments);
      if (call.awaits_result) continue;  // Nobody can approve it, so it is only a call without a result.
      interrupts.push_back(json::object{{"id", interrupt_id(paused.run_id, call.call_id)},
                                        {"reason", "tool_approval"},
                                        {"toolCallId", call.call_id},
                                        {"message", call.tool + "(" + json_text(call.arguments) + ")"},
                                        {"responseSchema", answer_schema(call)}});
    }
    end_speakers("SUBAGENT_FINISHED", {{"outcome", json::object{{"type", "suspended"}}}});
    if (interrupts.empty()) return finish({{"type", "success"}});
    finish({{"type", "interrupt"}, {"interrupts", std::move(interrupts)}});
  }

  void send(std::string_view type, json::object fields) {
    out_.append(opening(type, std::move(fields))).append("}\n\n");
  }

  static std::string opening(std::string_view type, json::object fields) {
    std::string members = json_text(json::value(std::move(fields)));
    members.front() = ',';
    members.pop_back();
    return to_valid_utf8(R"(data: {"type":")" + std::string(type) + '"' + members);
  }

  static json::object of(const Speaker& speaker, json::object fields) {
    if (speaker.source) fields["subagentRunId"] = speaker.source->call_id;
    return fields;
  }

  Speaker& speaker_of(const std::shared_ptr<const EventSource>& source) {
    const auto known = std::ranges::find(speakers_, Speaker{source}.call_id(), &Speaker::call_id);
    if (known != speakers_.end()) return *known;
    json::object fields{{"name", source->agent}, {"parentToolCallId", source->call_id}};
    if (const Speaker& outer = speaker_of(source->outer); outer.source) fields["parentSubagentRunId"] = outer.call_id();
    Speaker& added = speakers_.emplace_back(Speaker{source});
    send("SUBAGENT_STARTED", of(added, std::move(fields)));
    return added;
  }

  // With those inside it, which started later.
  void end_speaker(std::list<Speaker>::iterator speaker, std::string_view type, const json::object& fields) {
    const auto is_inside = [&](const Speaker& other) {
      return other.source && Speaker{other.source->outer}.call_id() == speaker->call_id();
    };
    for (auto inner = speaker; (inner = std::ranges::find_if(speakers_, is_inside)) != speakers_.end();) {
      end_speaker(inner, type, fields);
    }
    close_drafts(*speaker);
    if (!speaker->source) return;
    send(type, of(*speaker, fields));
    speakers_.erase(speaker);
  }

  void end_speakers(std::string_view type, const json::object& fields) { end_speaker(speakers_.begin(), type, fields); }

  const json::value& message_id(const Speaker& speaker, Draft& draft) {
    if (!draft.place) {
      const char* role = &draft == &speaker.text ? "assistant" : "reasoning";
      draft.place = thread_.add(of(speaker, {{"id", make_random_id("msg_")}, {"role", role}, {"content", ""}}));
    }
    return thread_.at(*draft.place).at("id");
  }

  void append(Speaker& speaker, Draft& draft, std::string_view text) {
    if (text.empty()) return;
    if (draft.delta_opening.empty()) open(speaker, draft);
    thread_.at(*draft.place).at("content").get_string().append(text);
    out_.reserve(out_.size() + draft.delta_opening.size() + text.size() + 16);
    append_json_string(out_.append(draft.delta_opening), text);
    out_.append("}\n\n");
  }

  void open(Speaker& speaker, Draft& draft) {
    const bool is_text = &draft == &speaker.text;
    if (is_text) close(speaker, speaker.reasoning);
    const json::object named = of(speaker, {{"messageId", message_id(speaker, draft)}});
    json::object start = named;
    start["role"] = thread_.at(*draft.place).at("role");
    if (is_text && speaker.source) start["name"] = speaker.source->agent;
    if (!is_text) send("REASONING_START", named);
    send(is_text ? "TEXT_MESSAGE_START" : "REASONING_MESSAGE_START", std::move(start));
    draft.delta_opening =
        opening(is_text ? "TEXT_MESSAGE_CONTENT" : "REASONING_MESSAGE_CONTENT", named) + R"(,"delta":)";
  }

  void close(Speaker& speaker, Draft& draft) {
    if (std::exchange(draft.delta_opening, {}).empty()) return;
    const json::object named = of(speaker, {{"messageId", message_id(speaker, draft)}});
    send(&draft == &speaker.text ? "TEXT_MESSAGE_END" : "REASONING_MESSAGE_END", named);
    if (&draft != &speaker.text) send("REASONING_END", named);
  }

  void close_drafts(Speaker& speaker) {
    close(speaker, speaker.reasoning);
    close(speaker, speaker.text);
  }

  void announce(Speaker& speaker, const std::string& id, const std::string& tool, const json::value& arguments) {
    close_drafts(speaker);
    if (!thread_.add_call(id)) return;
    const std::string text = json_text(arguments);
    const json::value parent = message_id(speaker, speaker.text);
    json::value& calls = thread_.at(*speaker.text.place)["toolCalls"];
    (calls.is_array() ? calls.get_array() : calls.emplace_array())
        .push_back(json::object{{"id", id}, {"type", "function"}, {"function", {{"name", tool}, {"arguments", text}}}});
    send("TOOL_CALL_START", of(speaker, {{"toolCallId", id}, {"toolCallName", tool}, {"parentMessageId", parent}}));
    send("TOOL_CALL_ARGS", of(speaker, {{"toolCallId", id}, {"delta", text}}));
    send("TOOL_CALL_END", of(speaker, {{"toolCallId", id}}));
  }

  void finish(json::object outcome) {
    const json::object usage{{"inputTokens", usage_.input_tokens},
                             {"outputTokens", usage_.output_tokens},
                             {"totalTokens", usage_.total_tokens()}};
    send("RUN_FINISHED", {{"threadId", thread_id_},
                          {"runId", run_id_},
                          {"outcome", std::move(outcome)},
                          {"usage", json::array(1, usage)}});
    ended_ = true;
  }

  std::string thread_id_;
  std::string run_id_;
  ThreadView thread_;
  std::list<Speaker> speakers_{Speaker()};
  Usage usage_;
  std::string out_;
  bool ended_ = false;
};

Encoder::Encoder(RunInput input) : writer_(std::make_unique<Writer>(std::move(input))) {}
Encoder::Encoder(Encoder&&) noexcept = default;
Encoder& Encoder::operator=(Encoder&&) noexcept = default;
Encoder::~Encoder() = default;

std::string Encoder::start() {
  writer_->start();
  return writer_->take();
}

std::string Encoder::encode(const Event& event) {
  writer_->write(event);
  return writer_->take();
}

std::string Encoder::fail(const Error& error) {
  writer_->fail(error);
  return writer_->take();
}

}  // namespace libagent::agui
