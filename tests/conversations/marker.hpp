#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace libagent::testing::conversations {

/// Identifies one text or image of a conversation, as a `MarkerKind` and an index: `q3`. In text it is written `@q3;`,
/// so that the oracle finds it wherever the library moves, joins or truncates messages.
using Marker = std::string;
using Markers = std::vector<Marker>;

enum class MarkerKind : char {
  agent = 'g',       ///< In a system prompt.
  query = 'q',       ///< This and the next three have the index of a task.
  attachment = 'u',  ///< In the bytes of an image.
  answer = 'a',
  summarized = 's',  ///< In a summary that covers the query.
  call = 'c',        ///< In the arguments. This and the next three have the index of a call.
  result = 'r',
  image = 'i',     ///< In the bytes of an image.
  redacted = 'e',  ///< In a tool's error, from which `after_tool` removes it.
  blocked = 'x',   ///< In a reply that is filtered or vetoed. This and the next have the index of a turn.
  partial = 'p',   ///< In a stream that does not complete.
};

inline Marker make_marker(MarkerKind kind, std::size_t index) {
  return static_cast<char>(kind) + std::to_string(index);
}
inline MarkerKind get_kind(const Marker& marker) { return static_cast<MarkerKind>(marker.front()); }
inline std::size_t get_index(const Marker& marker) { return std::stoul(marker.substr(1)); }

inline std::string format_marker(const Marker& marker) { return '@' + marker + ';'; }
inline std::string format_marker(MarkerKind kind, std::size_t index) { return format_marker(make_marker(kind, index)); }

inline Markers parse_markers(std::string_view text) {
  Markers markers;
  for (std::size_t start = text.find('@'); start != std::string_view::npos; start = text.find('@', start + 1)) {
    const std::size_t end = text.find_first_not_of("0123456789", start + 2);
    if (end != std::string_view::npos && end > start + 2 && text[end] == ';')
      markers.emplace_back(text.substr(start + 1, end - start - 1));
  }
  return markers;
}

inline bool contains_marker(const Markers& markers, const Marker& marker) {
  return std::ranges::find(markers, marker) != markers.end();
}

}  // namespace libagent::testing::conversations
