#include "conversations/history_rules.hpp"

#include <libagent/core/text.hpp>

namespace libagent::testing::conversations {
namespace {

// The signature, and the length and type of the IHDR chunk.
constexpr std::string_view png_prefix("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 16);

// Chat Completions and Gemini accept no image in a result, so a user message carries it.
bool carries_result_images(const WireMessage& previous, const WireMessage& message) {
  return previous.role == Role::tool && message.role == Role::user && !message.images.empty() &&
         std::ranges::count(message.markers, MarkerKind::query, get_kind) == 0;
}

std::string_view check_order(const WireMessage& previous, const WireMessage& message) {
  if (message.result_ids != previous.call_ids) return "its results do not match the calls of the previous message";
  if (message.role == Role::system) return "a system message must be first";
  const bool alternates = (message.role == Role::assistant) != (previous.role == Role::assistant);
  return alternates || carries_result_images(previous, message) ? "" : "roles must alternate";
}

std::string_view check_content(const WireMessage& message) {
  const bool is_empty = message.text_bytes == 0 && message.images.empty() && message.result_ids.empty();
  return is_empty || message.has_empty_text ? "its content is empty" : "";
}

std::string_view check_signature(Protocol protocol, const WireMessage& message, bool is_in_current_turn) {
  if (message.signature.empty()) {
    const bool is_required = protocol == Protocol::gemini || (is_in_current_turn && protocol != Protocol::openai_chat);
    return is_required && !message.call_ids.empty() ? "its calls have no signature" : "";
  }
  if (!message.markers.empty() && message.signature == make_signature(protocol, message.markers.front())) return "";
  const bool is_exempt =
      protocol == Protocol::gemini && base64_decode(message.signature) == "skip_thought_signature_validator";
  return is_exempt ? "" : "its signature belongs to another reply or model";
}

std::size_t find_current_turn_start(const std::vector<WireMessage>& messages) {
  std::size_t index = messages.size() - 1;
  while (index > 0 && (messages[index].role != Role::user || messages[index - 1].role == Role::tool)) --index;
  return index;
}

bool is_valid_image(const WireImage& image) {
  if (image.media_type != "image/png" || !image.bytes.starts_with(png_prefix)) return false;
  const auto get_byte = [&](std::size_t index) { return static_cast<unsigned char>(image.bytes.at(index)); };
  return get_byte(png_prefix.size() + 2) * 256 + get_byte(png_prefix.size() + 3) <= max_image_pixels;
}

}  // namespace

std::string make_signature(Protocol protocol, const Marker& reply_marker) {
  return "signature" + std::to_string(static_cast<int>(protocol)) + reply_marker;
}

std::string find_history_violation(Protocol protocol, const WireHistory& history) {
  const auto& messages = history.messages;
  if (messages.empty() || messages.back().role == Role::assistant) return "a user message or a result must be last";
  const std::size_t turn_start = find_current_turn_start(messages);
  const WireMessage before_first{Role::assistant};
  std::vector<std::string_view> call_ids;
  for (std::size_t index = 0; index < messages.size(); ++index) {
    const WireMessage& message = messages[index];
    for (const std::string_view violation :
         {check_order(index > 0 ? messages[index - 1] : before_first, message), check_content(message),
          check_signature(protocol, message, index > turn_start)}) {
      if (!violation.empty()) return "messages[" + std::to_string(index) + "]: " + std::string(violation);
    }
    call_ids.insert(call_ids.end(), message.call_ids.begin(), message.call_ids.end());
  }
  std::ranges::sort(call_ids);
  const bool has_duplicate = protocol != Protocol::gemini && std::ranges::adjacent_find(call_ids) != call_ids.end();
  return has_duplicate ? "call ids must be unique" : "";
}

std::string make_png(std::uint16_t pixel_count, const Marker& marker) {
  const std::string dimension{'\0', '\0', static_cast<char>(pixel_count / 256), static_cast<char>(pixel_count % 256)};
  return std::string(png_prefix).append(dimension).append(dimension).append(format_marker(marker));
}

const WireImage* find_invalid_image(const WireHistory& history) {
  for (const WireMessage& message : history.messages) {
    const auto image = std::ranges::find_if_not(message.images, is_valid_image);
    if (image != message.images.end()) return &*image;
  }
  return nullptr;
}

std::size_t measure_context_bytes(const WireHistory& history) {
  std::size_t byte_count = 0;
  for (const WireMessage& message : history.messages)
    byte_count += 16 + message.text_bytes + 1000 * message.images.size();
  return byte_count;
}

}  // namespace libagent::testing::conversations
