#pragma once

#include <libagent/core/request.hpp>

#include <algorithm>

namespace libagent::detail {

/// The tools and the tool choice that a system message describes to a text model. It is kept in the memo of that
/// message, so that hooks below the adapter that wrote the message can still restrict the tools.
struct ToolPrompt {
  ToolSpecs tools;
  ToolChoice choice;
  /// Replaces the tools and the tool choice of a request with such a message.
  void (*embed_tools)(Request&);
};

/// The first call for a `message` sets its value to `initial`.
inline const std::optional<ToolPrompt>& get_tool_prompt(const Message& message,
                                                        std::optional<ToolPrompt> initial = std::nullopt) {
  return message.memo().get(std::hash<std::string_view>()("tool_prompt"), [&] { return std::move(initial); });
}

/// The inverse of `ToolPrompt::embed_tools`. Returns `std::nullopt` if `request` has no such message.
inline std::optional<ToolPrompt> extract_tool_prompt(Request& request) {
  const auto message = std::ranges::find_if(request.messages, [](const Message& candidate) {
    return candidate.role() == Role::system && get_tool_prompt(candidate).has_value();
  });
  auto prompt = message != request.messages.end() ? get_tool_prompt(*message) : std::nullopt;
  if (!prompt) return std::nullopt;
  request.messages.erase(message);
  request.tools = prompt->tools;
  request.settings.tool_choice = prompt->choice;
  return prompt;
}

}  // namespace libagent::detail
