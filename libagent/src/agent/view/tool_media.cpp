#include "agent/view/tool_media.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>
#include <array>

namespace libagent::detail {
namespace {

using namespace std::string_view_literals;

struct FileSignature {
  std::string_view media_type;
  std::string_view prefix;
  std::string_view riff_format{};  // At offset 8.
};

constexpr std::array file_signatures{FileSignature{"image/png", "\x89PNG\r\n\x1A\n"},
                                     FileSignature{"image/jpeg", "\xFF\xD8\xFF"},
                                     FileSignature{"image/gif", "GIF87a"},
                                     FileSignature{"image/gif", "GIF89a"},
                                     FileSignature{"image/webp", "RIFF", "WEBP"},
                                     FileSignature{"image/tiff", "II*\0"sv},
                                     FileSignature{"image/tiff", "MM\0*"sv},
                                     FileSignature{"audio/wav", "RIFF", "WAVE"},
                                     FileSignature{"application/pdf", "%PDF-"}};

constexpr std::array unsupported_image_types{"image/svg+xml"sv, "image/bmp"sv, "image/tiff"sv, "image/x-icon"sv,
                                             "image/vnd.microsoft.icon"sv};

// Returns the media's own type if its bytes have no known signature.
std::string_view detect_media_type(const Media& media) {
  const std::string_view bytes = media.bytes;
  const std::string_view format = bytes.substr(std::min<std::size_t>(8, bytes.size()));
  for (const FileSignature& signature : file_signatures) {
    if (bytes.starts_with(signature.prefix) && format.starts_with(signature.riff_format)) return signature.media_type;
  }
  return media.media_type;
}

}  // namespace

Text make_media_marker(const Media& media, std::string_view reason) {
  constexpr std::size_t max_name_bytes = 100;
  std::string text = "[Media of type " + std::string(utf8_prefix(media.media_type, max_name_bytes));
  if (!media.filename.empty()) text.append(" (").append(utf8_prefix(media.filename, max_name_bytes)).append(")");
  return {text.append(" was omitted, because ").append(reason).append(".]")};
}

std::optional<ContentBlock> repair_tool_media(const Media& media) {
  if (media.bytes.empty() && media.url.empty()) return make_media_marker(media, "it is empty");
  const std::string_view type = detect_media_type(media);
  if (std::ranges::count(unsupported_image_types, lower_case(trim(type.substr(0, type.find(';'))))) > 0)
    return make_media_marker(media, "its format is not supported");
  if (type == media.media_type) return std::nullopt;
  return Media{std::string(type), media.bytes, media.url, media.filename};
}

}  // namespace libagent::detail
