#include "codec/request/encoding.hpp"
#include "codec/request/media.hpp"
#include "codec/wire_names.hpp"
#include "openai_chat/openai_chat.hpp"
#include "schema/wire_schema.hpp"

#include <libagent/core/error.hpp>

namespace libagent::openai_chat {
namespace {

constexpr std::string_view filler_message = R"({"role":"assistant","content":"OK"})";

std::string call_id(std::string_view id, bool own, const Target& target) {
  if (own && is_issued_call_id(id)) return std::string(id);
  if (target.quirks.short_call_ids) return short_call_id(id);
  return target.quirks.bounded_call_ids ? wire_call_id(id, 40) : std::string(id);
}

json::object text_part(std::string_view text) { return {{"type", "text"}, {"text", text}}; }

// Returns `std::nullopt` if the target has no part for this media.
std::optional<json::object> encode_media(const Media& media, const Target& target) {
  if (media.is_image()) {
    return json::object{{"type", "image_url"}, {"image_url", json::object{{"url", make_media_url(media)}}}};
  }
  // A `file` part takes only PDFs.
  if (const auto text = get_media_text(media)) {
    return text_part("The file " + make_media_filename(media) + " contains:\n" + std::string(*text));
  }
  const std::string type = normalise_media_type(media);
  if (media.url.empty() && (type == "audio/wav" || type == "audio/mpeg")) {
    json::object audio{{"data", base64_encode(media.bytes)}, {"format", type == "audio/wav" ? "wav" : "mp3"}};
    return json::object{{"type", "input_audio"}, {"input_audio", std::move(audio)}};
  }
  if (target.quirks.document_urls)
    return json::object{{"type", "document_url"}, {"document_url", make_media_url(media)}};
  if (!target.quirks.file_parts) return std::nullopt;
  json::object file{{"filename", make_media_filename(media)}, {"file_data", make_media_url(media)}};
  return json::object{{"type", "file"}, {"file", std::move(file)}};
}

// The caller can correct an attachment, so one that cannot be sent is an error. A tool's file becomes a marker.
json::object media_part(const Media& media, bool from_tool, const Target& target) {
  if (auto part = encode_media(media, target)) return std::move(*part);
  if (from_tool) return text_part("[A file of type " + media.media_type + ", which this model cannot receive.]");
  throw Error(ErrorCode::invalid_config,
              "the server of '" + target.model + "' accepts no attachment of type '" + media.media_type +
                  "' on Chat Completions; send the file's text, or use Responses, as azure-responses does");
}

json::object user_message(const Message& message, bool from_tool, const Target& target) {
  if (parts_of<Media>(message.parts()).empty()) return {{"role", "user"}, {"content", message.text()}};
  json::array content;
  for (const auto& part : message.parts()) {
    if (const auto* media = std::get_if<Media>(&part)) content.emplace_back(media_part(*media, from_tool, target));
    if (const auto* text = std::get_if<Text>(&part); text != nullptr && !text->text.empty()) {
      content.emplace_back(text_part(text->text));
    }
  }
  return {{"role", "user"}, {"content", std::move(content)}};
}

void return_reasoning(json::object& encoded, const Message& message) {
  const auto parts = parts_of<Reasoning>(message.parts());
  if (parts.empty()) return;
  const json::object& vendor = parts.front()->vendor;
  const std::string text = text_of<Reasoning>(message.parts());
  if (const auto* details = vendor.if_contains(reasoning_details_key)) {
    encoded[reasoning_details_key] = *details;
  } else if (const auto* field = vendor.if_contains(reasoning_field_key); field != nullptr && *field == "content") {
    json::object thinking{{"type", "thinking"}, {"thinking", json::array(1, text_part(text))}};
    if (const auto* signature = vendor.if_contains("signature")) thinking["signature"] = *signature;
    json::array content(1, thinking);
    if (!message.text().empty()) content.emplace_back(text_part(message.text()));
    encoded["content"] = std::move(content);
  } else if (field != nullptr) {
    encoded[field->as_string()] = text;
  }
}

std::optional<json::object> assistant_message(const Message& message, bool own, const Target& target) {
  json::array calls;
  for (const auto* call : parts_of<ToolCall>(message.parts())) {
    json::object function{{"name", wire_tool_name(call->name)}, {"arguments", replayable_arguments_text(*call, own)}};
    json::object encoded{
        {"id", call_id(call->id, own, target)}, {"type", "function"}, {"function", std::move(function)}};
    if (own) merge_patch(encoded, call->vendor);
    calls.emplace_back(std::move(encoded));
  }
  const std::string text = message.text();
  if (calls.empty() && trim(text).empty()) return std::nullopt;
  json::object encoded{{"role", "assistant"}, {"content", text}};
  if (!calls.empty() && target.quirks.reasoning_with_calls) encoded["reasoning_content"] = "";
  if (own && target.quirks.returns_reasoning) return_reasoning(encoded, message);
  for (const auto* part : parts_of<Text>(message.parts())) {
    if (own) merge_patch(encoded, part->vendor);
  }
  if (!calls.empty()) encoded["tool_calls"] = std::move(calls);
  return encoded;
}

json::array encode_message(const Message& message, bool own, const Target& target) {
  json::array items;
  if (message.role() == Role::user) {
    items.emplace_back(user_message(message, false, target));
  } else if (message.role() == Role::tool) {
    for (const auto* result : parts_of<ToolResult>(message.parts())) {
      json::object& item = items.emplace_back(json::object(3)).get_object();
      item.emplace("role", "tool");
      item.emplace("tool_call_id", call_id(result->call_id, own, target));
      item.emplace("content", result_string(result->content));
    }
    if (const auto media = make_result_media_message(message)) {
      if (target.quirks.no_user_after_tool) items.push_back(parse_json(filler_message).value());
      items.emplace_back(user_message(*media, true, target));
    }
  } else if (auto encoded = assistant_message(message, own, target)) {
    items.emplace_back(std::move(*encoded));
  }
  return items;
}

json::array encode_tools(std::span<const ToolSpec> tools, WireSchemaDialect dialect) {
  json::array items;
  for (const auto& tool : tools) {
    json::object function{{"name", wire_tool_name(tool.name)},
                          {"description", tool.description},
                          {"parameters", get_wire_schema(tool, dialect)}};
    items.emplace_back(json::object{{"type", "function"}, {"function", std::move(function)}});
  }
  return items;
}

void set_effort(json::object& fields, ReasoningEffort effort, EffortField field) {
  if (field == EffortField::reasoning_object) {
    fields["reasoning"] = json::object{{"effort", effort_name(effort)}};
  } else if (field == EffortField::thinking_switch) {
    fields["thinking"] = json::object{{"type", effort == ReasoningEffort::none ? "disabled" : "enabled"}};
    if (effort != ReasoningEffort::none) fields["reasoning_effort"] = effort_name(effort);
  } else {
    fields["reasoning_effort"] = effort_name(effort);
  }
}

bool needs_cache_control(const Target& target) {
  return target.quirks.forwards_cache_control && target.quirks.prompt_caching &&
         target.profile.caching == CachingMode::cache_control;
}

json::object fields_of(const Request& request, const ModelSettings& settings, const Target& target) {
  json::object fields{{"model", target.model}, {"stream", target.stream}};
  if (target.stream && target.quirks.stream_options) fields["stream_options"].emplace_object()["include_usage"] = true;
  set_if(fields, "temperature", settings.temperature);
  set_if(fields, "top_p", settings.top_p);
  set_if(fields, target.quirks.max_tokens_field, settings.max_tokens);
  set_if(fields, target.quirks.seed_field, settings.seed);
  set_if(fields, "stop", settings.stop);
  set_if(fields, "parallel_tool_calls", settings.parallel_tool_calls);
  if (target.quirks.truncates_max_tokens) fields["context_length_exceeded_behavior"] = "truncate";
  // Servers with this switch may think by default, and refuse a forced call while they do.
  if (target.quirks.effort_field == EffortField::thinking_switch &&
      settings.tool_choice.mode == ToolChoice::Mode::required) {
    set_effort(fields, ReasoningEffort::none, target.quirks.effort_field);
  } else if (settings.reasoning_effort) {
    set_effort(fields, *settings.reasoning_effort, target.quirks.effort_field);
  }
  if (const ToolChoice& choice = settings.tool_choice; !choice.tool.empty()) {
    fields["tool_choice"] =
        json::object{{"type", "function"}, {"function", json::object{{"name", wire_tool_name(choice.tool)}}}};
  } else if (choice.mode != ToolChoice::Mode::automatic) {
    fields["tool_choice"] = choice.mode == ToolChoice::Mode::none ? "none" : "required";
  }
  if (request.output) {
    fields["response_format"] =
        json::object{{"type", "json_schema"}, {"json_schema", make_openai_output_format(*request.output)}};
  }
  if (needs_cache_control(target)) fields["cache_control"].emplace_object()["type"] = "ephemeral";
  return fields;
}

}  // namespace

std::string path(const Target& /*target*/) { return "/chat/completions"; }

RequestBody encode(const Request& request, const RequestSettings& settings, const Target& target) {
  RequestBody body(fields_of(request, settings, target), settings.extra_body);
  body.add_tools(encoded_tools(request.tools, target, encode_tools));
  body.add(R"("messages":[)");
  if (needs_cache_control(target)) {
    add_system_text(body, request, settings, R"({"role":"system","content":[{"type":"text","text":)",
                    R"(,"cache_control":{"type":"ephemeral"}}]})");
  } else {
    add_system_text(body, request, settings, R"({"role":"system","content":)", "}");
  }
  add_messages(body, request, target, encode_message, target.quirks.no_user_after_tool ? filler_message : "");
  body.add("]}");
  return body;
}

}  // namespace libagent::openai_chat
