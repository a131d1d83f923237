#include "anthropic/thinking.hpp"

#include "codec/request/encoding.hpp"
#include "support/json/json_view.hpp"

#include <algorithm>

namespace libagent::anthropic {
namespace {

// The API requires a limit, and thinking counts against it. These apply if the profile has none.
constexpr int default_max_tokens = 8192;
constexpr int default_max_tokens_with_thinking = 32000;
constexpr int min_thinking_budget = 1024;

// Whether the calls since the last user message, if any, started with thinking that goes back to the target.
bool turn_began_with_thinking(const Request& request, const Target& target) {
  const Message* first = nullptr;
  for (const auto& message : request.messages) {
    if (message.role() == Role::user) first = nullptr;
    if (message.role() == Role::assistant && first == nullptr) first = &message;
  }
  return first == nullptr || (target.wrote(*first) && !parts_of<Reasoning>(first->parts()).empty());
}

// A budget must be below `max_tokens`, and is rejected with a forced call and in a turn that began without thinking.
bool accepts_budget(const Request& request, const ModelSettings& settings, const Target& target, int max_tokens) {
  return settings.tool_choice.mode != ToolChoice::Mode::required && max_tokens > min_thinking_budget &&
         turn_began_with_thinking(request, target);
}

// Whether `extra_body` removes `thinking` or sets a type that rejects the members of adaptive thinking.
bool overrides_adaptive_thinking(const ModelSettings& settings) {
  const json::value* thinking = settings.extra_body.if_contains("thinking");
  if (thinking == nullptr) return false;
  const JsonView type = JsonView(*thinking)["type"];
  return !thinking->is_object() || (type && type.text() != "adaptive");
}

json::object make_adaptive_thinking(const ModelProfile& profile) {
  json::object thinking{{"type", "adaptive"}};
  if (profile.omits_thinking_text) thinking["display"] = "summarized";
  if (profile.binds_thinking_blocks) {
    thinking["block_binding"].emplace_object()["prefix_mismatch_behavior"] = "drop_block";
  }
  return thinking;
}

}  // namespace

void set_thinking(json::object& fields, const Request& request, const ModelSettings& settings, const Target& target) {
  const ModelProfile& profile = target.profile;
  const std::optional<ReasoningEffort> effort = settings.reasoning_effort;
  const bool uses_budget = profile.thinking == ThinkingMode::budget;
  const bool thinks = effort ? effort != ReasoningEffort::none : profile.thinks_by_default && !uses_budget;
  const int max_tokens = settings.max_tokens.value_or(
      profile.max_output_tokens.value_or(thinks ? default_max_tokens_with_thinking : default_max_tokens));
  fields["max_tokens"] = max_tokens;
  if (!thinks || (uses_budget && !accepts_budget(request, settings, target, max_tokens))) {
    if (effort)
      fields["thinking"].emplace_object()["type"] = profile.thinks_between_tools ? "between_tools" : "disabled";
    return;
  }
  // No model accepts these while it thinks.
  fields.erase("temperature");
  fields.erase("top_p");
  if (uses_budget) {
    const int budget = std::max(min_thinking_budget, std::min(thinking_budget(*effort), max_tokens / 4 * 3));
    fields["thinking"] = json::object{{"type", "enabled"}, {"budget_tokens", budget}};
    return;
  }
  if (!overrides_adaptive_thinking(settings)) fields["thinking"] = make_adaptive_thinking(profile);
  if (effort) fields["output_config"].emplace_object()["effort"] = effort_name(std::max(*effort, ReasoningEffort::low));
}

bool can_replay_thinking(const json::object& fields, const Target& target) {
  if (!target.profile.binds_thinking_blocks) return true;
  const json::value* thinking = fields.if_contains("thinking");
  return thinking != nullptr && JsonView(*thinking)["block_binding"].is_object();
}

}  // namespace libagent::anthropic
