#include "anthropic/anthropic.hpp"
#include "anthropic/thinking.hpp"
#include "codec/request/encoding.hpp"
#include "codec/request/media.hpp"
#include "codec/wire_names.hpp"
#include "schema/wire_schema.hpp"

#include <libagent/core/error.hpp>

namespace libagent::anthropic {
namespace {

struct BlockEncoder {
  void operator()(const Text& text) const {
    if (!trim(text.text).empty()) blocks.emplace_back(json::object{{"type", "text"}, {"text", text.text}});
  }

  void operator()(const Media& media) const {
    json::object source;
    if (const auto text = get_media_text(media)) {
      source = {{"type", "text"}, {"media_type", "text/plain"}, {"data", *text}};
    } else if (media.url.empty()) {
      source = {{"type", "base64"}, {"media_type", normalise_media_type(media)}, {"data", base64_encode(media.bytes)}};
    } else {
      source = {{"type", "url"}, {"url", media.url}};
    }
    blocks.emplace_back(json::object{{"type", media.is_image() ? "image" : "document"}, {"source", std::move(source)}});
  }

  void operator()(const Reasoning& reasoning) const {
    if (!own || reasoning.vendor.empty()) return;
    json::object block{{"type", "thinking"}, {"thinking", reasoning.text}};
    if (reasoning.vendor.contains("data")) block = {{"type", "redacted_thinking"}};
    merge_patch(block, reasoning.vendor);
    blocks.emplace_back(std::move(block));
  }

  void operator()(const ToolCall& call) const {
    blocks.emplace_back(json::object{{"type", "tool_use"},
                                     {"id", call_id(call.id)},
                                     {"name", wire_tool_name(call.name)},
                                     {"input", replayable_arguments(call, own)}});
  }

  void operator()(const ToolResult& result) const {
    json::array content;
    for (const auto& block : result.content) std::visit(BlockEncoder{content, own}, block);
    // An error without content is refused.
    if (result.is_error && content.empty()) BlockEncoder{content, own}(Text{"error"});
    json::object block{{"type", "tool_result"}, {"tool_use_id", call_id(result.call_id)}};
    if (!content.empty()) block["content"] = std::move(content);
    if (result.is_error) block["is_error"] = true;
    blocks.emplace_back(std::move(block));
  }

  std::string call_id(std::string_view id) const {
    return own && is_issued_call_id(id) ? std::string(id) : wire_call_id(id, 128);
  }

  json::array& blocks;
  bool own;
};

json::array encode_message(const Message& message, bool own, const Target& /*target*/) {
  json::array blocks;
  for (const auto& part : message.parts()) std::visit(BlockEncoder{blocks, own}, part);
  json::array items;
  const char* const role = message.role() == Role::assistant ? "assistant" : "user";
  if (!blocks.empty()) items.emplace_back(json::object{{"role", role}, {"content", std::move(blocks)}});
  return items;
}

json::array encode_tools(std::span<const ToolSpec> tools, WireSchemaDialect dialect) {
  json::array items;
  for (const auto& tool : tools) {
    items.emplace_back(json::object{{"name", wire_tool_name(tool.name)},
                                    {"description", tool.description},
                                    {"input_schema", get_wire_schema(tool, dialect)}});
  }
  return items;
}

const json::object* find_output_schema(const ToolSpec& output, const ModelProfile& profile) {
  return get_anthropic_strict_schema(output, profile.max_optional_output_properties, profile.max_output_unions);
}

void set_tool_choice(json::object& fields, const ModelSettings& settings) {
  const ToolChoice& choice = settings.tool_choice;
  if (choice.mode == ToolChoice::Mode::automatic && !settings.parallel_tool_calls) return;
  json::object& encoded = fields["tool_choice"].emplace_object();
  if (choice.mode == ToolChoice::Mode::none) {
    encoded["type"] = "none";
    return;
  }
  encoded["type"] = choice.mode == ToolChoice::Mode::required ? "any" : "auto";
  if (!choice.tool.empty()) encoded = {{"type", "tool"}, {"name", wire_tool_name(choice.tool)}};
  if (settings.parallel_tool_calls) encoded["disable_parallel_tool_use"] = !*settings.parallel_tool_calls;
}

json::object fields_of(const Request& request, const ModelSettings& settings, const Target& target) {
  json::object fields{{"model", target.model}, {"stream", target.stream}};
  set_if(fields, "temperature", settings.temperature);
  set_if(fields, "top_p", settings.top_p);
  set_if(fields, "stop_sequences", settings.stop);
  set_tool_choice(fields, settings);
  set_thinking(fields, request, settings, target);
  if (request.output) {
    const json::object* schema = find_output_schema(*request.output, target.profile);
    if (schema == nullptr)
      throw Error(ErrorCode::invalid_config, "Request::output is not a schema that Anthropic's native output accepts");
    const json::object format{{"type", "json_schema"}, {"schema", *schema}};
    merge_patch(fields, {{"output_config", json::object{{"format", format}}}});
  }
  // This mark moves to the end of each request, so that each step reads what the one before wrote.
  if (target.quirks.prompt_caching) fields["cache_control"].emplace_object()["type"] = "ephemeral";
  return fields;
}

}  // namespace

std::string path(const Target& /*target*/) { return "/messages"; }

Headers get_header_items(const Target& target) {
  if (!target.profile.binds_thinking_blocks) return {};
  return {{"anthropic-beta", "thinking-binding-controls-2026-08-01"}};
}

bool expresses_output(const ToolSpec& output, const Target& target) {
  return find_output_schema(output, target.profile) != nullptr;
}

RequestBody encode(const Request& request, const RequestSettings& settings, const Target& target) {
  json::object fields = fields_of(request, settings, target);
  const bool replays_thinking = can_replay_thinking(fields, target);
  RequestBody body(std::move(fields), settings.extra_body);
  body.add_tools(encoded_tools(request.tools, target, encode_tools));
  // This mark covers the tools and the system prompt, which all of an agent's runs share.
  add_system_text(body, request, settings, R"("system":[{"type":"text","text":)",
                  target.quirks.prompt_caching ? R"(,"cache_control":{"type":"ephemeral"}}],)" : "}],");
  body.add(R"("messages":[)");
  add_messages(body, request, target, encode_message, "", replays_thinking);
  body.add("]}");
  return body;
}

}  // namespace libagent::anthropic
