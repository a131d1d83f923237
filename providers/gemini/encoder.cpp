#include "codec/request/encoding.hpp"
#include "codec/request/media.hpp"
#include "codec/wire_names.hpp"
#include "gemini/gemini.hpp"
#include "schema/wire_schema.hpp"

#include <libagent/net/url.hpp>

#include <algorithm>

namespace libagent::gemini {
namespace {

// Gemini 3 refuses an unsigned call. This value, which Google documents for the purpose, marks one from another model.
constexpr std::string_view foreign_signature = "skip_thought_signature_validator";

json::object named_function(std::string_view name, std::string_view id) {
  json::object function{{"name", wire_tool_name(name)}};
  // Gemini mostly gives no ids, and pairs calls with results by their order.
  if (is_issued_call_id(id)) function["id"] = id;
  return function;
}

struct PartEncoder {
  void operator()(const Text& text) {
    if (!text.text.empty() || (own && !text.vendor.empty())) add({{"text", text.text}}, text.vendor);
  }

  void operator()(const Reasoning& reasoning) {
    if (own) add({{"text", reasoning.text}, {"thought", true}}, reasoning.vendor);
  }

  void operator()(const Media& media) {
    const bool linked = !media.url.empty();
    json::object data{{"mimeType", media.media_type}};
    data[linked ? "fileUri" : "data"] = linked ? media.url : base64_encode(media.bytes);
    add({{linked ? "fileData" : "inlineData", std::move(data)}}, {});
  }

  void operator()(const ToolCall& call) {
    json::object function = named_function(call.name, call.id);
    function["args"] = replayable_arguments(call, own);
    json::object part{{"functionCall", std::move(function)}};
    if (!own && !std::exchange(has_call, true)) part[signature_key] = base64_encode(foreign_signature);
    add(std::move(part), call.vendor);
  }

  void operator()(const ToolResult& result) {
    json::object function = named_function(result.name, result.call_id);
    function["response"].emplace_object()[result.is_error ? "error" : "output"] = result_string(result.content);
    add({{"functionResponse", std::move(function)}}, {});
  }

  void add(json::object part, const json::object& vendor) {
    if (own) merge_patch(part, vendor);
    parts.emplace_back(std::move(part));
  }

  bool own;
  bool has_call = false;
  json::array parts{};
};

json::array encode_message(const Message& message, bool own, const Target& target) {
  PartEncoder encoder{own};
  for (const auto& part : message.parts()) std::visit(encoder, part);
  json::array items;
  const char* const role = message.role() == Role::assistant ? "model" : "user";
  if (!encoder.parts.empty()) items.emplace_back(json::object{{"role", role}, {"parts", std::move(encoder.parts)}});
  if (const auto media = make_result_media_message(message))
    items.push_back(encode_message(*media, false, target).front());
  return items;
}

json::array encode_tools(std::span<const ToolSpec> tools, WireSchemaDialect dialect) {
  json::array declarations;
  for (const auto& tool : tools) {
    declarations.emplace_back(json::object{{"name", wire_tool_name(tool.name)},
                                           {"description", tool.description},
                                           {"parametersJsonSchema", get_wire_schema(tool, dialect)}});
  }
  return json::array(1, json::object{{"functionDeclarations", std::move(declarations)}});
}

json::object thinking_config(ReasoningEffort effort, const Target& target) {
  json::object config{{"includeThoughts", effort != ReasoningEffort::none}};
  if (effort == ReasoningEffort::none || target.profile.thinking == ThinkingMode::budget) {
    config["thinkingBudget"] = thinking_budget(effort);
  } else {
    // Only a model whose profile lists it accepts `xhigh`, and the protocol has no higher level.
    const ReasoningEffort highest = target.profile.efforts.empty() ? ReasoningEffort::high : ReasoningEffort::xhigh;
    std::string level(effort_name(std::min(effort, highest)));
    std::ranges::transform(level, level.begin(), [](char c) { return c - 'a' + 'A'; });
    config["thinkingLevel"] = level;
  }
  return config;
}

json::object fields_of(const Request& request, const RequestSettings& settings, const Target& target) {
  json::object generation;
  set_if(generation, "temperature", settings.temperature);
  set_if(generation, "topP", settings.top_p);
  set_if(generation, "maxOutputTokens", settings.max_tokens);
  set_if(generation, "seed", settings.seed);
  set_if(generation, "stopSequences", settings.stop);
  if (settings.reasoning_effort) generation["thinkingConfig"] = thinking_config(*settings.reasoning_effort, target);
  if (request.output) {
    generation["responseMimeType"] = "application/json";
    generation["responseJsonSchema"] = get_wire_schema(*request.output, WireSchemaDialect::gemini);
  }
  json::object fields;
  if (!settings.continuation_token.empty()) fields["continuationToken"] = settings.continuation_token;
  if (!generation.empty()) fields["generationConfig"] = std::move(generation);
  if (const ToolChoice& choice = settings.tool_choice; choice.mode != ToolChoice::Mode::automatic) {
    json::object calling{{"mode", choice.mode == ToolChoice::Mode::none ? "NONE" : "ANY"}};
    if (!choice.tool.empty()) calling["allowedFunctionNames"].emplace_array().emplace_back(wire_tool_name(choice.tool));
    fields["toolConfig"].emplace_object()["functionCallingConfig"] = std::move(calling);
  }
  return fields;
}

}  // namespace

std::string path(const Target& target) {
  constexpr std::string_view collection = "models/";
  const std::string_view model =
      std::string_view(target.model).substr(target.model.starts_with(collection) ? collection.size() : 0);
  return "/models/" + percent_encode(model) + (target.stream ? ":streamGenerateContent?alt=sse" : ":generateContent");
}

RequestBody encode(const Request& request, const RequestSettings& settings, const Target& target) {
  RequestBody body(fields_of(request, settings, target), settings.extra_body);
  body.add_tools(encoded_tools(request.tools, target, encode_tools));
  add_system_text(body, request, settings, R"("systemInstruction":{"parts":[{"text":)", "}]},");
  body.add(R"("contents":[)");
  add_messages(body, request, target, encode_message);
  body.add("]}");
  return body;
}

}  // namespace libagent::gemini
