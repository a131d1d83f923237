#include "mcp/wire/content.hpp"

#include <libagent/core/text.hpp>
#include <libagent/net/url.hpp>

namespace libagent::mcp {
namespace {

json::object media_block(const Media& media) {
  const std::string type = to_valid_utf8(media.media_type);
  const std::string name = media.filename.empty() ? "attachment" : to_valid_utf8(media.filename);
  const std::string uri = media.url.empty() ? "attachment:///" + percent_encode(name) : to_valid_utf8(media.url);
  if (media.bytes.empty() && !media.url.empty()) {
    return {{"type", "resource_link"}, {"uri", uri}, {"name", name}, {"mimeType", type}};
  }
  if (media.is_image() || type.starts_with("audio/")) {
    return {{"type", type.substr(0, 5)}, {"data", base64_encode(media.bytes)}, {"mimeType", type}};
  }
  json::object resource{{"uri", uri}, {"mimeType", type}};
  const bool readable = holds_text(media);
  resource[readable ? "text" : "blob"] = readable ? media.bytes : base64_encode(media.bytes);
  return {{"type", "resource"}, {"resource", std::move(resource)}};
}

ContentBlock decoded_media(JsonView holder, std::string_view key) {
  std::string text(holder[key].text());
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r'; });
  text.append((4 - text.size() % 4) % 4, '=');
  auto bytes = base64_decode(text);
  if (!bytes || !holder[key].is_string()) return Text{"[The server sent data that is not base64.]"};
  const std::string_view type = holder["mimeType"].text();
  const std::string_view uri = holder["uri"].text();
  // The URI is not kept as `url`, which a provider would try to fetch.
  return Media{.media_type = std::string(type.empty() ? "application/octet-stream" : type),
               .bytes = std::move(*bytes),
               .filename = std::string(uri.substr(uri.rfind('/') + 1))};
}

Text link_text(JsonView link) {
  std::string text = "Resource: " + std::string(link["uri"].text());
  for (const char* key : {"name", "mimeType", "description"}) {
    if (!link[key].text().empty()) text.append("\n").append(key).append(": ").append(link[key].text());
  }
  return {std::move(text)};
}

ContentBlock read_block(JsonView block) {
  const std::string_view type = block["type"].text();
  const JsonView resource = block["resource"];
  if (type == "text") return Text{std::string(block["text"].text())};
  if (type == "image" || type == "audio") return decoded_media(block, "data");
  if (type == "resource_link") return link_text(block);
  if (type == "resource" && resource["blob"]) return decoded_media(resource, "blob");
  if (type == "resource") return Text{link_text(resource).text.append("\n\n").append(resource["text"].text())};
  return Text{"[The server sent content of the unknown type '" + std::string(utf8_prefix(type, 64)) + "'.]"};
}

}  // namespace

bool holds_text(const Media& media) {
  return (media.media_type.starts_with("text/") || media.media_type.ends_with("json")) && is_valid_utf8(media.bytes);
}

void append_content(std::string& out, const Content& content) {
  out += '[';
  for (const auto& block : content) {
    if (&block != content.data()) out += ',';
    if (const auto* text = std::get_if<Text>(&block)) {
      out += R"({"type":"text","text":)";
      append_json_string(out, text->text);
      out += '}';
    } else {
      append_json(out, media_block(std::get<Media>(block)));
    }
  }
  out += ']';
}

Content read_content(JsonView blocks) {
  Content content;
  content.reserve(blocks.items().size());
  for (const auto& block : blocks.items()) content.push_back(read_block(block));
  return content;
}

}  // namespace libagent::mcp
