#include "codec/request/media.hpp"

#include <libagent/core/text.hpp>

#include <map>

namespace libagent::detail {

std::string normalise_media_type(const Media& media) {
  std::string type = lower_case(trim(std::string_view(media.media_type).substr(0, media.media_type.find(';'))));
  if (type == "audio/x-wav" || type == "audio/wave" || type == "audio/vnd.wave") return "audio/wav";
  return type == "audio/mp3" ? "audio/mpeg" : type;
}

std::string make_media_url(const Media& media) {
  if (!media.url.empty()) return media.url;
  return "data:" + normalise_media_type(media) + ";base64," + base64_encode(media.bytes);
}

std::string make_media_filename(const Media& media) {
  // The types whose extension is not their subtype.
  static const std::map<std::string_view, std::string_view> extensions{
      {"application/msword", "doc"},
      {"application/octet-stream", "bin"},
      {"application/vnd.ms-excel", "xls"},
      {"application/vnd.ms-powerpoint", "ppt"},
      {"application/vnd.oasis.opendocument.text", "odt"},
      {"application/vnd.openxmlformats-officedocument.presentationml.presentation", "pptx"},
      {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"},
      {"application/vnd.openxmlformats-officedocument.wordprocessingml.document", "docx"},
      {"audio/mpeg", "mp3"},
      {"text/javascript", "js"},
      {"text/markdown", "md"},
      {"text/plain", "txt"},
      {"text/tab-separated-values", "tsv"},
      {"text/x-python", "py"}};
  if (!media.filename.empty()) return media.filename;
  const std::string type = normalise_media_type(media);
  const auto known = extensions.find(type);
  return "document." +
         (known != extensions.end() ? std::string(known->second) : type.substr(type.find_last_of("/+-.") + 1));
}

std::optional<std::string_view> get_media_text(const Media& media) {
  const std::string type = normalise_media_type(media);
  const std::string format = type.substr(type.find_last_of("/+-") + 1);
  const bool is_text =
      type.starts_with("text/") || format == "json" || format == "xml" || format == "yaml" || format == "toml";
  if (!is_text || media.is_image() || !media.url.empty() || !is_valid_utf8(media.bytes)) return std::nullopt;
  return media.bytes;
}

std::optional<Message> make_result_media_message(const Message& message) {
  std::vector<Part> parts;
  for (const auto* result : parts_of<ToolResult>(message.parts())) {
    for (const auto* media : parts_of<Media>(result->content)) {
      parts.emplace_back(Text{"The tool " + result->name + " returned this:"});
      parts.emplace_back(*media);
    }
  }
  if (parts.empty()) return std::nullopt;
  return Message(Role::user, std::move(parts));
}

}  // namespace libagent::detail
