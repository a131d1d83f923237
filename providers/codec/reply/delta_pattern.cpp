#include "codec/reply/delta_pattern.hpp"

#include "support/json/json_syntax.hpp"

#include <algorithm>

namespace libagent::detail {
namespace {

constexpr std::size_t max_pattern_bytes = 1024;

// Up to the closing quote, if there is one.
std::size_t escaped_length(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at, text.size());
}

// 0 for what JSON does not allow.
std::size_t integer_length(std::string_view text) {
  return text.starts_with('0') ? 1 : std::min(text.find_first_not_of("0123456789"), text.size());
}

// Removes the last brace of `event`, and the spaces before it, whose number Anthropic varies with each event.
std::string_view remove_ending(std::string_view event) {
  event.remove_suffix(1);
  while (event.ends_with(' ')) event.remove_suffix(1);
  return event;
}

// Returns the characters of `event` that spell the string `text` of `parsed`, or an empty view if they are not known.
std::string_view find_source(std::string_view event, const WireJson& parsed, std::string_view text) {
  if (lies_within(event, text)) return text;
  const std::size_t first_escape = event.find('\\');
  if (first_escape == std::string_view::npos || !parsed.is_only_escaped_string(text)) return {};
  event.remove_prefix(event.rfind('"', first_escape) + 1);
  return event.substr(0, escaped_length(event));
}

}  // namespace

void DeltaPattern::learn(std::string_view event, const WireJson& parsed,
                         const std::optional<Continuation>& continuation) {
  gaps_.clear();
  if (!continuation || event.size() > max_pattern_bytes || !event.ends_with('}')) return;
  const std::string_view delta = find_source(event, parsed, continuation->delta);
  if (delta.empty()) return;
  // The last two are OpenAI's members that change with each event. No decoder reads them.
  std::array fillings{std::pair(delta, Filling::delta), std::pair(parsed.view()["obfuscation"].text(), Filling::string),
                      std::pair(parsed.view()["sequence_number"].digits(), Filling::number)};
  std::ranges::sort(fillings, {}, [](const auto& one) { return one.first.data(); });

  fixed_.clear();
  fixed_.reserve(event.size());
  const char* from = event.begin();
  for (const auto& [text, filling] : fillings) {
    if (!lies_within(event, text)) continue;
    fixed_.append(from, text.begin());
    gaps_.push_back({static_cast<std::uint16_t>(fixed_.size()), filling});
    from = text.end();
  }
  fixed_.append(from, remove_ending(event).end());
  part_ = continuation->part;
}

bool DeltaPattern::apply(std::string_view event, ReplyBuilder& reply) const {
  if (gaps_.empty() || !event.ends_with('}')) return false;
  event = remove_ending(event);
  std::string_view delta;
  bool has_escapes = false;
  std::size_t from = 0;
  for (const Gap gap : gaps_) {
    const std::string_view before = std::string_view(fixed_).substr(from, gap.at - from);
    if (!event.starts_with(before)) return false;
    event.remove_prefix(before.size());
    from = gap.at;
    std::size_t length = gap.filling == Filling::number ? integer_length(event) : count_unescaped_bytes(event);
    if (gap.filling == Filling::number && length == 0) return false;
    if (gap.filling == Filling::delta) {
      has_escapes = event.substr(length).starts_with('\\');
      if (has_escapes) length = escaped_length(event);
      delta = event.substr(0, length);
    }
    event.remove_prefix(length);
  }
  // Without text, a decoder may look elsewhere in the event.
  if (delta.empty() || event != std::string_view(fixed_).substr(from)) return false;
  if (!has_escapes) {
    reply.append(part_, delta);
    return true;
  }
  const WireJson quoted({delta.data() - 1, delta.size() + 2}, {});
  if (quoted.valid()) reply.append(part_, quoted.view().text());
  return quoted.valid();
}

}  // namespace libagent::detail
