#pragma once

#include "conversations/marker.hpp"
#include "support/protocols.hpp"

namespace libagent::testing::conversations {

struct WireImage {
  std::string media_type;
  std::string bytes;
};

/// A message of a request, in no protocol's format. Its views refer to the request's body.
struct WireMessage {
  Role role = Role::user;                      ///< `tool` if it holds results.
  std::vector<std::string_view> call_ids{};    ///< On Gemini, which pairs calls and results by order, their names.
  std::vector<std::string_view> result_ids{};  ///< Likewise.
  std::vector<WireImage> images{};
  std::string_view signature{};
  Markers markers{};
  std::size_t text_bytes = 0;
  bool has_empty_text = false;
};

struct WireHistory {
  Markers system_markers{};
  std::vector<WireMessage> messages{};
  Markers markers{};  ///< Of all `messages`.

  bool shows(const Marker& marker) const { return contains_marker(markers, marker); }
  bool shows(MarkerKind kind, std::size_t index) const { return shows(make_marker(kind, index)); }
};

WireHistory read_history(Protocol protocol, JsonView body);

/// Returns the role and the markers of each message, such as `user q0 | assistant c0 | tool r0`.
std::string format_history(const WireHistory& history);

}  // namespace libagent::testing::conversations
