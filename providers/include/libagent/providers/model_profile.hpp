#pragma once

#include <libagent/core/request.hpp>
#include <libagent/providers/protocol.hpp>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace libagent {

/// How a model is asked to reason.
enum class ThinkingMode : std::uint8_t {
  unsupported,  ///< The model does not reason, so `reasoning_effort` is not sent.
  budget,       ///< By a number of tokens, on Anthropic's and Gemini's protocols.
  effort,       ///< By the name of an effort level.
};

/// When a model accepts `temperature` and `top_p`. Otherwise they are not sent.
enum class SamplingSupport : std::uint8_t { always, without_thinking, never };

/// What a request must do for the model to cache its prefix.
enum class CachingMode : std::uint8_t {
  automatic,      ///< Nothing.
  cache_control,  ///< Send `cache_control`, also on Chat Completions if `Quirks::forwards_cache_control` is set.
  input_only,     ///< Send the system text as the first input message of Responses, and not as `instructions`.
};

/// What a model accepts, whichever provider serves it. The default value describes an unknown model, whose settings
/// are sent as they are given.
struct ModelProfile {
  /// Replaces `Provider::protocol` if it is among `Provider::other_protocols`.
  std::optional<Protocol> protocol{};
  /// A larger `max_tokens` is lowered to this. It is also the default on Anthropic's protocol, which requires a limit.
  std::optional<int> max_output_tokens{};
  /// The accepted levels, in any order; empty accepts all. Another level is replaced by the next higher accepted one,
  /// or else by the highest.
  std::vector<ReasoningEffort> efforts{};
  ThinkingMode thinking = ThinkingMode::effort;
  bool thinks_by_default = false;  ///< The model reasons when `reasoning_effort` is unset.
  SamplingSupport sampling = SamplingSupport::always;
  bool accepts_temperature_with_top_p = true;  ///< If false and both are set, `top_p` is not sent.
  /// If false, a required tool choice is sent as an automatic one, with an instruction to call the tool.
  bool accepts_forced_tool_choice = true;
  /// If false, or if the schema exceeds one of the next two limits, a typed answer is requested through a tool.
  bool accepts_output_schema = true;
  int max_optional_output_properties = 10;  ///< On Anthropic's protocol, as is the next.
  int max_output_unions = 8;
  CachingMode caching = CachingMode::automatic;

  /// Claude: the model's schema rules also apply when it is reached through Chat Completions.
  bool requires_anthropic_schemas = false;
  /// Claude: the text of a thinking block is empty unless the request asks for a summary.
  bool omits_thinking_text = false;
  /// Claude: a thinking block is valid only after the system prompt, tools and messages that it was written for.
  bool binds_thinking_blocks = false;
  /// Claude: the effort `none` is sent as the thinking type `between_tools`, and not as `disabled`.
  bool thinks_between_tools = false;
  /// GPT: Chat Completions rejects function tools unless the request sets the effort `none`.
  bool chat_tools_require_no_effort = false;
};

/// Returns the profile of `model`, which is a name without the `provider:` prefix, or the default profile if no
/// registered name matches. A registered name matches the same and later versions of its family, with any suffix:
/// `gpt-5.4` matches `gpt-5.4-mini` and `gpt-7`. The match with the highest version is used, and among those the
/// longest. Letter case and a prefix that ends in `/` are ignored. Safe on any thread.
ModelProfile find_model_profile(std::string_view model);

/// Adds a profile for `model` in the whole process, replacing any profile of the same name. It applies to later calls
/// of `make_llm`. Throws `Error` with `invalid_config` for an empty name or a limit out of range. Safe on any thread.
void register_model_profile(std::string_view model, ModelProfile profile);

}  // namespace libagent
