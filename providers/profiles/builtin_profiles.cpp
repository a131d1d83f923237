#include "profiles/builtin_profiles.hpp"

namespace libagent::detail {
namespace {

using Effort = ReasoningEffort;
using Efforts = std::vector<Effort>;
using ProfileRows = std::vector<NamedProfile>;

Efforts make_efforts(Effort lowest, Effort highest) {
  Efforts efforts;
  for (int level = static_cast<int>(lowest); level <= static_cast<int>(highest); ++level) {
    efforts.push_back(static_cast<Effort>(level));
  }
  return efforts;
}

// The levels from `low` to `highest`, and `none`.
Efforts make_optional_efforts(Effort highest) {
  Efforts efforts = make_efforts(Effort::low, highest);
  efforts.push_back(Effort::none);
  return efforts;
}

void add_rows(ProfileRows& rows, std::initializer_list<std::string_view> names, ModelProfile profile,
              const Efforts& efforts) {
  profile.efforts = efforts;
  for (const std::string_view name : names) rows.push_back({ModelName(name), profile});
}

// In each function, `profile` accumulates the changes from one version to the next.

void add_openai_profiles(ProfileRows& rows) {
  ModelProfile profile{.thinking = ThinkingMode::unsupported, .accepts_output_schema = false};
  add_rows(rows, {"gpt-3.5", "gpt-35"}, profile, {});
  profile.accepts_output_schema = true;
  add_rows(rows, {"gpt-4o", "gpt-4.1", "gpt-5-chat"}, profile, {});

  profile = {.thinks_by_default = true, .sampling = SamplingSupport::without_thinking};
  add_rows(rows, {"o1", "o3", "o4"}, profile, make_efforts(Effort::low, Effort::high));
  add_rows(rows, {"gpt-5"}, profile, make_efforts(Effort::minimal, Effort::high));
  add_rows(rows, {"gpt-5-pro"}, profile, {Effort::high});
  add_rows(rows, {"gpt-5.1-codex"}, profile, make_efforts(Effort::low, Effort::high));
  add_rows(rows, {"gpt-5.1-chat", "gpt-5.2-chat"}, profile, {Effort::medium});
  add_rows(rows, {"gpt-5.2-pro"}, profile, make_efforts(Effort::medium, Effort::xhigh));
  profile.thinks_by_default = false;
  add_rows(rows, {"gpt-5.1"}, profile, make_optional_efforts(Effort::high));
  add_rows(rows, {"gpt-5.2"}, profile, make_optional_efforts(Effort::xhigh));

  profile.protocol = Protocol::openai_responses;
  add_rows(rows, {"gpt-5.4"}, profile, make_optional_efforts(Effort::xhigh));
  profile.thinks_by_default = true;
  add_rows(rows, {"gpt-5.5"}, profile, make_optional_efforts(Effort::xhigh));
  add_rows(rows, {"gpt-5.4-pro", "gpt-5.5-pro"}, profile, make_efforts(Effort::medium, Effort::xhigh));
  profile.chat_tools_require_no_effort = true;
  add_rows(rows, {"gpt-5.6"}, profile, make_optional_efforts(Effort::max));
  add_rows(rows, {"gpt-6-luna", "gpt-6-sol", "gpt-6.1-terra"}, profile, make_optional_efforts(Effort::max));
  add_rows(rows, {"gpt-6", "gpt-6.1"}, profile, make_efforts(Effort::low, Effort::max));
  profile.caching = CachingMode::input_only;
  add_rows(rows, {"gpt-6.2"}, profile, make_efforts(Effort::low, Effort::max));
}

void add_claude_profiles(ProfileRows& rows) {
  ModelProfile profile{.thinking = ThinkingMode::budget,
                       .sampling = SamplingSupport::without_thinking,
                       .accepts_output_schema = false,
                       .caching = CachingMode::cache_control,
                       .requires_anthropic_schemas = true};
  add_rows(rows, {"claude-3", "claude-opus-4", "claude-sonnet-4"}, profile, {});
  profile.max_output_tokens = 64'000;
  profile.accepts_temperature_with_top_p = false;
  profile.accepts_output_schema = true;
  add_rows(rows, {"claude-opus-4-5", "claude-sonnet-4-5", "claude-haiku-4-5"}, profile, {});
  profile.max_output_tokens = 128'000;
  profile.thinking = ThinkingMode::effort;
  add_rows(rows, {"claude-opus-4-6", "claude-sonnet-4-6"}, profile,
           {Effort::none, Effort::low, Effort::medium, Effort::high, Effort::max});

  const Efforts optional = make_optional_efforts(Effort::max);
  const Efforts mandatory = make_efforts(Effort::low, Effort::max);
  profile.sampling = SamplingSupport::never;
  profile.omits_thinking_text = true;
  add_rows(rows, {"claude-opus-4-7"}, profile, optional);
  profile.thinks_by_default = true;
  add_rows(rows, {"claude-opus-5", "claude-sonnet-5"}, profile, optional);
  add_rows(rows, {"claude-fable-5", "claude-mythos-5"}, profile, mandatory);
  add_rows(rows, {"claude-mythos-preview"}, profile, {Effort::low, Effort::medium, Effort::high, Effort::max});
  profile.accepts_forced_tool_choice = false;
  add_rows(rows, {"claude-mythos-5-1"}, profile, mandatory);
  profile.binds_thinking_blocks = true;
  add_rows(rows, {"claude-opus-5-5", "claude-sonnet-5-6", "claude-fable-5-1", "claude-mythos-5-2"}, profile, mandatory);

  ModelProfile haiku = profile;
  haiku.accepts_forced_tool_choice = true;
  add_rows(rows, {"claude-haiku-5-5"}, haiku, optional);
  profile.thinks_between_tools = true;
  add_rows(rows, {"claude-sonnet-5-5"}, profile, optional);
}

void add_gemini_profiles(ProfileRows& rows) {
  add_rows(rows, {"gemini-1"}, {.thinking = ThinkingMode::unsupported}, {});
  ModelProfile profile{.thinking = ThinkingMode::budget};
  add_rows(rows, {"gemini-2.5-flash-lite"}, profile, {});
  // Google serves these names with later models, which reject a budget of 0.
  profile.thinks_by_default = true;
  add_rows(rows, {"gemini-2.5"}, profile, make_efforts(Effort::minimal, Effort::max));

  profile.thinking = ThinkingMode::effort;
  add_rows(rows, {"gemini-3"}, profile, make_efforts(Effort::minimal, Effort::high));
  add_rows(rows, {"gemini-3-pro"}, profile, {Effort::low, Effort::high});
  add_rows(rows,
           {"gemini-3.1-pro", "gemini-3.7", "gemini-flash-latest", "gemini-flash-lite-latest", "gemini-pro-latest"},
           profile, make_efforts(Effort::low, Effort::high));
  add_rows(rows, {"gemini-4-hydrogen", "gemini-4-neon"}, profile, make_efforts(Effort::low, Effort::xhigh));
  add_rows(rows, {"gemini-helium"}, profile, make_efforts(Effort::none, Effort::xhigh));
}

void add_open_weight_profiles(ProfileRows& rows) {
  add_rows(rows, {"mistral-small", "mistral-medium", "magistral"}, {}, {Effort::none, Effort::high});
  add_rows(rows, {"mistral-large-4", "mistral-large-latest", "gpt-oss"}, {.thinks_by_default = true},
           make_efforts(Effort::low, Effort::high));
  add_rows(rows, {"deepseek-reasoner"}, {.thinks_by_default = true, .accepts_forced_tool_choice = false}, {});
}

}  // namespace

std::vector<NamedProfile> make_builtin_profiles() {
  ProfileRows rows;
  add_openai_profiles(rows);
  add_claude_profiles(rows);
  add_gemini_profiles(rows);
  add_open_weight_profiles(rows);
  return rows;
}

}  // namespace libagent::detail
