#include "codec/request/encoding.hpp"
#include "codec/request/media.hpp"
#include "codec/wire_names.hpp"
#include "openai_responses/openai_responses.hpp"
#include "schema/wire_schema.hpp"

#include <algorithm>

namespace libagent::openai_responses {
namespace {

std::string call_id(std::string_view id, bool own) {
  return own && is_issued_call_id(id) ? std::string(id) : wire_call_id(id, 64);
}

json::object media_part(const Media& media) {
  if (media.is_image()) return {{"type", "input_image"}, {"image_url", make_media_url(media)}, {"detail", "auto"}};
  if (normalise_media_type(media).starts_with("audio/"))
    return {{"type", "input_audio"}, {"audio_url", make_media_url(media)}};
  if (!media.url.empty()) return {{"type", "input_file"}, {"file_url", media.url}};
  return {{"type", "input_file"}, {"filename", make_media_filename(media)}, {"file_data", make_media_url(media)}};
}

template <class Parts>
json::value input_content(const Parts& parts, std::string_view text_alone) {
  if (parts_of<Media>(parts).empty()) return json::string(text_alone);
  json::array content;
  for (const auto& part : parts) {
    if (const auto* media = std::get_if<Media>(&part)) content.emplace_back(media_part(*media));
    if (const auto* text = std::get_if<Text>(&part); text != nullptr && !text->text.empty()) {
      content.emplace_back(json::object{{"type", "input_text"}, {"text", text->text}});
    }
  }
  return content;
}

json::object text_item(const Text& text, bool own, bool with_id) {
  json::object item{{"role", "assistant"}, {"content", text.text}};
  if (own) merge_patch(item, text.vendor);
  if (!with_id) item.erase("id");
  if (!item.contains("id")) return item;
  const json::object block{{"type", "output_text"}, {"text", text.text}, {"annotations", json::array()}};
  merge_patch(item, {{"type", "message"}, {"status", "completed"}, {"content", json::array(1, block)}});
  return item;
}

json::object call_item(const ToolCall& call, bool own, bool with_id) {
  json::object item{{"type", "function_call"},
                    {"call_id", call_id(call.id, own)},
                    {"name", wire_tool_name(call.name)},
                    {"arguments", replayable_arguments_text(call, own)}};
  if (with_id) merge_patch(item, call.vendor);
  return item;
}

// An item with nothing but its id would be looked up at the provider, which has not stored it.
bool stands_alone(const Reasoning* reasoning) {
  return reasoning->vendor.contains("encrypted_content") || reasoning->vendor.contains("content");
}

json::array assistant_items(const Message& message, bool own) {
  // An item's id ties it to the reasoning before it, without which it is refused.
  const bool with_ids = own && std::ranges::all_of(parts_of<Reasoning>(message.parts()), stands_alone);
  json::array items;
  std::size_t followed = 0;
  for (const auto& part : message.parts()) {
    if (const auto* reasoning = std::get_if<Reasoning>(&part)) {
      if (!own || !stands_alone(reasoning)) continue;
      json::object item{{"type", "reasoning"}, {"summary", json::array()}};
      merge_patch(item, reasoning->vendor);
      if (!with_ids) item.erase("id");
      items.emplace_back(std::move(item));
    } else if (const auto* call = std::get_if<ToolCall>(&part)) {
      items.emplace_back(call_item(*call, own, with_ids));
      followed = items.size();
    } else if (const auto* text = std::get_if<Text>(&part); text != nullptr && !trim(text->text).empty()) {
      items.emplace_back(text_item(*text, own, with_ids));
      followed = items.size();
    }
  }
  // Reasoning without the item that followed it is refused.
  items.resize(followed);
  return items;
}

json::array encode_message(const Message& message, bool own, const Target& /*target*/) {
  if (message.role() == Role::assistant) return assistant_items(message, own);
  json::array items;
  if (message.role() == Role::user) {
    items.emplace_back(json::object{{"role", "user"}, {"content", input_content(message.parts(), message.text())}});
  }
  for (const auto* result : parts_of<ToolResult>(message.parts())) {
    items.emplace_back(json::object{{"type", "function_call_output"},
                                    {"call_id", call_id(result->call_id, own)},
                                    {"output", input_content(result->content, result_text(result->content))}});
  }
  return items;
}

json::array encode_tools(std::span<const ToolSpec> tools, WireSchemaDialect dialect) {
  json::array items;
  for (const auto& tool : tools) {
    items.emplace_back(json::object{{"type", "function"},
                                    {"name", wire_tool_name(tool.name)},
                                    {"description", tool.description},
                                    {"parameters", get_wire_schema(tool, dialect)},
                                    {"strict", false}});
  }
  return items;
}

json::object fields_of(const Request& request, const ModelSettings& settings, const Target& target) {
  json::object fields{{"model", target.model}, {"stream", target.stream}, {"store", false}};
  // A model that does not reason rejects this field.
  if (target.profile.thinking != ThinkingMode::unsupported) {
    fields["include"].emplace_array().emplace_back("reasoning.encrypted_content");
  }
  set_if(fields, "temperature", settings.temperature);
  set_if(fields, "top_p", settings.top_p);
  set_if(fields, "max_output_tokens", settings.max_tokens);
  set_if(fields, "parallel_tool_calls", settings.parallel_tool_calls);
  if (settings.reasoning_effort) {
    json::object& reasoning = fields["reasoning"].emplace_object();
    reasoning["effort"] = effort_name(*settings.reasoning_effort);
    if (settings.reasoning_effort != ReasoningEffort::none) reasoning["summary"] = "auto";
  }
  if (const ToolChoice& choice = settings.tool_choice; !choice.tool.empty()) {
    fields["tool_choice"] = json::object{{"type", "function"}, {"name", wire_tool_name(choice.tool)}};
  } else if (choice.mode != ToolChoice::Mode::automatic) {
    fields["tool_choice"] = choice.mode == ToolChoice::Mode::none ? "none" : "required";
  }
  if (request.output) {
    json::object format = make_openai_output_format(*request.output);
    format["type"] = "json_schema";
    fields["text"].emplace_object()["format"] = std::move(format);
  }
  return fields;
}

}  // namespace

std::string path(const Target& /*target*/) { return "/responses"; }

RequestBody encode(const Request& request, const RequestSettings& settings, const Target& target) {
  RequestBody body(fields_of(request, settings, target), settings.extra_body);
  body.add_tools(encoded_tools(request.tools, target, encode_tools));
  const bool system_is_input = target.profile.caching == CachingMode::input_only;
  if (!system_is_input) add_system_text(body, request, settings, R"("instructions":)", ",");
  body.add(R"("input":[)");
  if (system_is_input) add_system_text(body, request, settings, R"({"role":"system","content":)", "}");
  add_messages(body, request, target, encode_message);
  body.add("]}");
  return body;
}

}  // namespace libagent::openai_responses
