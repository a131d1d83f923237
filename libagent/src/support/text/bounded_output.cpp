#include "support/text/bounded_output.hpp"

#include <libagent/core/secret.hpp>
#include <libagent/core/text.hpp>

#include <algorithm>

namespace libagent::detail {
namespace {

constexpr const char* truncation_marker_suffix =
    " parts shown; the rest are past the limits on a tool's text and media]";

}  // namespace

bool is_truncation_marker(const Text& block) {
  return block.text.starts_with("[cut: ") && block.text.ends_with(truncation_marker_suffix);
}

// Secrets are redacted before truncation, which could otherwise leave the start of one.
Content limit_tool_output(ToolOutput output, std::size_t max_bytes, std::size_t max_media_bytes) {
  Content content = std::move(output).content();
  if (content.empty()) content.emplace_back(Text());
  std::size_t kept = 0;
  for (ContentBlock& block : content) {
    if (auto* text = std::get_if<Text>(&block)) {
      if (max_bytes == 0 && kept > 0) continue;
      text->text = clip(to_valid_utf8(redact(std::move(text->text), shortest_key_in_results)), max_bytes);
      max_bytes -= std::min(max_bytes, text->text.size());
    } else {
      const std::size_t size = std::get<Media>(block).bytes.size() + std::get<Media>(block).url.size();
      if (size > max_media_bytes) continue;
      max_media_bytes -= size;
    }
    if (&content[kept] != &block) content[kept] = std::move(block);
    ++kept;
  }
  if (kept == content.size()) return content;
  content[kept] =
      Text{"[cut: " + std::to_string(kept) + " of " + std::to_string(content.size()) + truncation_marker_suffix};
  content.resize(kept + 1);
  return content;
}

}  // namespace libagent::detail
