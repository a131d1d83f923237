#pragma once

#include "support/namespace.hpp"

#include <libagent/core/message.hpp>

#include <optional>

namespace libagent::detail {

enum class Label : std::uint8_t { thought, action_input, action, observation, final_answer };

struct LabelMatch {
  Label label;
  std::size_t length;         ///< Up to where the content starts.
  std::string_view unclosed;  ///< Emphasis that opened before the label and is still open.
};

/// The label that `line` starts with, in any case, perhaps bold or a heading, before a plain or full-width colon.
/// Looks at no more than the first `max_label_bytes`.
std::optional<LabelMatch> match_label(std::string_view line);
inline constexpr std::size_t max_label_bytes = 48;

/// Whether what follows `Action:` on its line says that there is no action.
bool is_no_action(std::string_view content);

struct ParsedAction {
  ToolCall call;
  bool delimited;  ///< The input is a complete JSON object, so no truncation can have changed the call.
};

/// Reads the first action from all that follows `Action:`, and ignores whatever comes after its input.
std::optional<ParsedAction> parse_action(std::string_view text);

}  // namespace libagent::detail
