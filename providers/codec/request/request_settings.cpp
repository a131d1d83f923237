#include "codec/request/request_settings.hpp"

#include "codec/codec.hpp"
#include "codec/wire_names.hpp"
#include "support/llm/tool_choice.hpp"

#include <libagent/core/json.hpp>

#include <algorithm>

namespace libagent::detail {
namespace {

// Unlike a patch that is applied, this keeps a null, which is to remove a field from the body later.
void overlay_object(boost::json::object& base, const boost::json::object& top) {
  for (const auto& member : top) {
    auto& value = base[member.key()];
    if (value.is_object() && member.value().is_object()) {
      overlay_object(value.get_object(), member.value().get_object());
    } else {
      value = member.value();
    }
  }
}

void apply_overrides(ModelSettings& settings, const Request& request) {
  const ModelSettings& overrides = request.settings;
  const auto override_field = [&](auto field) {
    if (overrides.*field) settings.*field = overrides.*field;
  };
  override_field(&ModelSettings::temperature);
  override_field(&ModelSettings::top_p);
  override_field(&ModelSettings::max_tokens);
  override_field(&ModelSettings::seed);
  override_field(&ModelSettings::reasoning_effort);
  override_field(&ModelSettings::parallel_tool_calls);
  if (!overrides.stop.empty()) settings.stop = overrides.stop;
  overlay_object(settings.extra_body, overrides.extra_body);
  settings.tool_choice = resolve_tool_choice(settings.tool_choice, request);
  if (overrides.tool_choice.mode != ToolChoice::Mode::automatic) settings.tool_choice = overrides.tool_choice;
  if (request.tools.empty()) {
    settings.tool_choice = {};
    settings.parallel_tool_calls.reset();
  }
}

// Returns the lowest of `accepted` that is at least `requested`, or else the highest. An empty list accepts all.
ReasoningEffort select_effort(ReasoningEffort requested, const std::vector<ReasoningEffort>& accepted) {
  if (accepted.empty()) return requested;
  ReasoningEffort selected = std::ranges::max(accepted);
  for (const ReasoningEffort effort : accepted) {
    if (effort >= requested) selected = std::min(selected, effort);
  }
  return selected;
}

void adapt_effort(ModelSettings& settings, const Request& request, const Target& target) {
  const ModelProfile& profile = target.profile;
  std::optional<ReasoningEffort>& effort = settings.reasoning_effort;
  const bool is_chat = target.protocol == Protocol::openai_chat;
  if (!effort && is_chat && profile.chat_tools_require_no_effort && !request.tools.empty() &&
      target.quirks.effort_field == EffortField::reasoning_effort &&
      select_effort(ReasoningEffort::none, profile.efforts) == ReasoningEffort::none) {
    effort = ReasoningEffort::none;
  }
  if (profile.thinking == ThinkingMode::unsupported) effort.reset();
  if (effort) effort = select_effort(*effort, profile.efforts);
  if (effort && is_chat) effort = select_effort(*effort, target.quirks.efforts);
}

void adapt_sampling(ModelSettings& settings, const ModelProfile& profile) {
  const bool thinks =
      settings.reasoning_effort ? settings.reasoning_effort != ReasoningEffort::none : profile.thinks_by_default;
  if (profile.sampling == SamplingSupport::never || (profile.sampling == SamplingSupport::without_thinking && thinks)) {
    settings.temperature.reset();
    settings.top_p.reset();
  }
  if (settings.temperature && !profile.accepts_temperature_with_top_p) settings.top_p.reset();
}

void adapt_max_tokens(ModelSettings& settings, const Target& target) {
  if (!settings.max_tokens) {
    settings.max_tokens = target.quirks.default_max_tokens;
    if (!target.stream && target.quirks.default_unstreamed_max_tokens) {
      settings.max_tokens = target.quirks.default_unstreamed_max_tokens;
    }
  }
  if (settings.max_tokens && target.profile.max_output_tokens) {
    settings.max_tokens = std::min(settings.max_tokens, target.profile.max_output_tokens);
  }
}

void add_instruction(RequestSettings& settings, const std::string& text) {
  settings.instruction += settings.instruction.empty() ? text : "\n\n" + text;
}

void replace_forced_tool_choice(RequestSettings& settings) {
  const std::string tool = std::exchange(settings.tool_choice, {}).tool;
  add_instruction(settings, "Your next reply must call " +
                                (tool.empty() ? "at least one of your tools" : "the tool " + wire_tool_name(tool)) +
                                ".");
}

}  // namespace

RequestSettings resolve_settings(const Request& request, const ModelSettings& defaults, const Target& target) {
  RequestSettings settings{defaults};
  apply_overrides(settings, request);
  adapt_effort(settings, request, target);
  adapt_sampling(settings, target.profile);
  adapt_max_tokens(settings, target);
  if (settings.tool_choice.mode == ToolChoice::Mode::required && !target.profile.accepts_forced_tool_choice) {
    replace_forced_tool_choice(settings);
  }
  if (request.output && target.quirks.output_schema_in_prompt) {
    add_instruction(settings, "Give your final answer as JSON of this schema: " +
                                  json_text(request.output->schema.json()) + " " + request.output->description);
  }
  return settings;
}

}  // namespace libagent::detail
