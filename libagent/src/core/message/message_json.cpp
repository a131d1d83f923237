#include <libagent/core/json_mapping.hpp>
#include <libagent/core/message_json.hpp>
#include <libagent/core/text.hpp>

#include <stdexcept>

namespace libagent {

namespace json = boost::json;

namespace {

json::object stored_part(std::string_view type, std::initializer_list<std::pair<const char*, std::string_view>> texts,
                         const json::object& vendor = {}) {
  json::object stored;
  stored["type"] = type;
  for (const auto& [key, text] : texts) {
    if (!text.empty()) stored[key] = text;
  }
  if (!vendor.empty()) stored["vendor"] = vendor;
  return stored;
}

struct PartToJson {
  json::object operator()(const Text& part) const { return stored_part("text", {{"text", part.text}}, part.vendor); }
  json::object operator()(const Reasoning& part) const {
    return stored_part("reasoning", {{"text", part.text}}, part.vendor);
  }

  json::object operator()(const Media& part) const {
    return stored_part("media", {{"media_type", part.media_type},
                                 {"base64", base64_encode(part.bytes)},
                                 {"url", part.url},
                                 {"filename", part.filename}});
  }

  json::object operator()(const ToolCall& part) const {
    auto stored =
        stored_part("tool_call", {{"id", part.id}, {"name", part.name}, {"arguments", part.arguments}}, part.vendor);
    if (!part.wire_keys.empty()) stored["wire_keys"] = part.wire_keys;
    return stored;
  }

  json::object operator()(const ToolResult& part) const {
    auto stored = stored_part("tool_result", {{"call_id", part.call_id}, {"name", part.name}});
    if (part.is_error) stored["is_error"] = true;
    auto& content = stored["content"].emplace_array();
    for (const auto& block : part.content) content.emplace_back(std::visit(*this, block));
    return stored;
  }
};

// What is empty is not stored.
template <class T = std::string>
T stored_field(const json::value& stored, std::string_view key) {
  const auto* value = stored.as_object().if_contains(key);
  return value != nullptr ? from_json<T>(*value) : T();
}

ContentBlock block_from_json(const json::value& stored) {
  const std::string type = stored_field(stored, "type");
  if (type == "text") return Text{stored_field(stored, "text"), stored_field<json::object>(stored, "vendor")};
  if (type != "media") throw std::invalid_argument("a part has the unknown type '" + type + "'");
  return Media{stored_field(stored, "media_type"), base64_decode(stored_field(stored, "base64")).value(),
               stored_field(stored, "url"), stored_field(stored, "filename")};
}

}  // namespace

json::object part_to_json(const Part& part) { return std::visit(PartToJson(), part); }

json::object message_to_json(const Message& message) {
  json::object stored;
  stored["role"] = to_json(message.role());
  if (!message.origin().empty()) stored["origin"] = message.origin();
  auto& parts = stored["parts"].emplace_array();
  for (const auto& part : message.parts()) parts.emplace_back(part_to_json(part));
  return stored;
}

Part part_from_json(const json::value& stored) {
  const auto text = [&](std::string_view key) { return stored_field(stored, key); };
  const std::string type = text("type");
  if (type == "reasoning") return Reasoning{text("text"), stored_field<json::object>(stored, "vendor")};
  if (type == "tool_call") {
    return ToolCall{text("id"), text("name"), text("arguments"), stored_field<json::object>(stored, "vendor"),
                    stored_field<json::object>(stored, "wire_keys")};
  }
  if (type != "tool_result")
    return std::visit([](auto block) { return Part(std::move(block)); }, block_from_json(stored));
  ToolResult result{text("call_id"), text("name"), {}, stored_field<bool>(stored, "is_error")};
  for (const auto& block : stored.at("content").as_array()) result.content.push_back(block_from_json(block));
  return result;
}

Message message_from_json(const json::value& stored) {
  std::vector<Part> parts;
  for (const auto& part : stored.at("parts").as_array()) parts.push_back(part_from_json(part));
  return {from_json<Role>(stored.at("role")), std::move(parts), stored_field(stored, "origin")};
}

}  // namespace libagent
