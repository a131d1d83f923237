#include "integration/current_models/api_rules.hpp"

namespace libagent::testing::current_models {
namespace {

// Keeps the first violation.
struct RuleChecker {
  void reject_if(bool violated, const std::string& message) {
    if (violated && violation.empty()) violation = message;
  }
  void check_effort(std::string_view effort) {
    reject_if(!effort.empty() && !rules.efforts.contains(effort), "unsupported value: " + std::string(effort));
  }
  bool has_trait(std::string_view trait) const { return rules.traits.contains(trait); }

  const ModelRules& rules;
  JsonView body;
  std::string violation{};
};

std::string_view get_openai_effort(JsonView body) {
  return body["reasoning_effort"].otherwise(body["reasoning"]["effort"]).text();
}

bool openai_reasons(const ModelRules& rules, JsonView body) {
  const std::string_view effort = get_openai_effort(body);
  return effort.empty() ? rules.traits.contains("thinks") : effort != "none";
}

void check_openai_request(RuleChecker& checker, Protocol protocol) {
  const JsonView body = checker.body;
  const bool reasons = openai_reasons(checker.rules, body);
  checker.check_effort(get_openai_effort(body));
  checker.reject_if(reasons && (body["temperature"] || body["top_p"]), "sampling is not supported while reasoning");
  checker.reject_if(static_cast<bool>(body["max_tokens"]), "unsupported parameter: max_tokens");
  if (protocol == Protocol::openai_chat) {
    checker.reject_if(reasons && body["tools"] && !checker.has_trait("chat_tools"),
                      "function tools with reasoning require /v1/responses");
    checker.reject_if(get_openai_effort(body) == "max", "unsupported value: max");
  }
  for (const JsonView item : body["input"].items()) {
    checker.reject_if(item["type"].text() == "reasoning" && !item["encrypted_content"],
                      "item not found: store is false");
  }
}

std::string_view get_thinking_type(const ModelRules& rules, JsonView body) {
  if (body["thinking"]) return body["thinking"]["type"].text();
  return rules.traits.contains("thinks") ? "adaptive" : "disabled";
}

void check_thinking_blocks(RuleChecker& checker, const ReceivedRequest& request) {
  const JsonView binding = checker.body["thinking"]["block_binding"];
  checker.reject_if(
      binding && request.header("anthropic-beta").find("thinking-binding-controls-2026-08-01") == std::string::npos,
      "thinking.block_binding: extra inputs are not permitted");
  if (!checker.has_trait("binds") || binding["prefix_mismatch_behavior"].text() == "drop_block") return;
  std::size_t index = 0;
  for (const JsonView message : checker.body["messages"].items()) {
    for (const JsonView block : message["content"].items()) {
      checker.reject_if(block["signature"] && block["signature"].text() != make_signature(checker.body, index),
                        "the block is bound to a different conversation");
    }
    ++index;
  }
}

void check_anthropic_request(RuleChecker& checker, const ReceivedRequest& request) {
  const JsonView body = checker.body;
  const JsonView thinking = body["thinking"];
  const std::string_view type = get_thinking_type(checker.rules, body);
  const std::string_view choice = body["tool_choice"]["type"].text();
  const std::int64_t max_tokens = body["max_tokens"].count();
  const std::int64_t budget = thinking["budget_tokens"].count();
  const bool thinks = type == "adaptive" || type == "enabled";
  checker.check_effort(thinking["type"].text());
  checker.check_effort(body["output_config"]["effort"].text());
  checker.reject_if(max_tokens < 1 || max_tokens > (checker.has_trait("64k") ? 64'000 : 128'000), "invalid max_tokens");
  checker.reject_if(type == "enabled" && (budget < 1024 || budget >= max_tokens), "invalid budget_tokens");
  checker.reject_if(!thinks && thinking["display"], "thinking.display: extra inputs are not permitted");
  checker.reject_if(type != "adaptive" && thinking["block_binding"], "block_binding requires adaptive thinking");
  checker.reject_if((choice == "any" || choice == "tool") && (checker.has_trait("unforced") || type == "enabled"),
                    "forced tool_choice is not supported");
  checker.reject_if((body["temperature"] || body["top_p"]) && (thinks || checker.has_trait("no_sampling")),
                    "sampling is not supported");
  checker.reject_if(body["temperature"] && body["top_p"], "temperature and top_p cannot both be specified");
  const JsonView schema = body["output_config"]["format"]["schema"];
  checker.reject_if(schema && (*schema["properties"]).as_object().size() > schema["required"].items().size() + 12,
                    "the schema is too complex for compilation");
  check_thinking_blocks(checker, request);
}

void check_gemini_request(RuleChecker& checker) {
  const JsonView config = checker.body["generationConfig"]["thinkingConfig"];
  checker.check_effort(config["thinkingLevel"].text());
  if (const auto budget = config["thinkingBudget"].number()) checker.check_effort(*budget == 0 ? "budget0" : "budget");
  checker.reject_if(config["thinkingLevel"] && config["thinkingBudget"], "only one of thinking budget and level");
  for (const JsonView content : checker.body["contents"].items()) {
    const auto parts = content["parts"].items();
    const auto call = std::ranges::find_if(parts, [](JsonView part) { return part["functionCall"].is_object(); });
    checker.reject_if(call != parts.end() && !JsonView(*call)["thoughtSignature"], "missing a thought_signature");
  }
}

}  // namespace

const std::vector<ModelRules>& get_current_models() {
  using Names = std::set<std::string, std::less<>>;
  const auto with_levels = [](Names names) {
    names.insert({"low", "medium", "high"});
    return names;
  };
  static const Names gemini_levels{"budget", "LOW", "MEDIUM", "HIGH"};
  static const Names adaptive_only = with_levels({"adaptive", "xhigh", "max"});
  static const Names adaptive_or_off = with_levels({"adaptive", "disabled", "xhigh", "max"});
  static const Names newest_claude{"thinks", "no_sampling", "unforced", "binds"};
  static const std::vector<ModelRules> models{
      {"openai:gpt-5.2", with_levels({"none", "xhigh"}), {"chat_tools"}},
      {"openai:gpt-5.4-mini", with_levels({"none", "xhigh"})},
      {"openai:gpt-5.5", with_levels({"none", "xhigh"}), {"thinks"}},
      {"openai:gpt-5.5-pro", {"medium", "high", "xhigh"}, {"thinks"}},
      {"openai:gpt-5.6-sol", with_levels({"none", "xhigh", "max"}), {"thinks"}},
      {"openai:gpt-6-luna", with_levels({"none", "xhigh", "max"}), {"thinks"}},
      {"openai:gpt-6-sol", with_levels({"none", "xhigh", "max"}), {"thinks"}},
      {"openai:gpt-6-astra", with_levels({"xhigh", "max"}), {"thinks"}},
      {"openai:gpt-6.1-terra", with_levels({"none", "xhigh", "max"}), {"thinks"}},
      {"openai:gpt-6.1-sol", with_levels({"xhigh", "max"}), {"thinks"}},
      {"openai:gpt-6.2-sol", with_levels({"xhigh", "max"}), {"thinks"}},
      {"openai:gpt-6.3-astra", with_levels({"xhigh", "max"}), {"thinks"}},
      {"azure:gpt-6.1-sol", with_levels({"xhigh", "max"}), {"thinks"}},
      {"anthropic:claude-haiku-4-5-20251001", {"enabled", "disabled"}, {"64k"}},
      {"anthropic:claude-opus-4-5", with_levels({"enabled", "disabled"}), {"64k"}},
      {"anthropic:claude-sonnet-4-6", with_levels({"adaptive", "enabled", "disabled", "max"})},
      {"anthropic:claude-opus-4-6", with_levels({"adaptive", "enabled", "disabled", "max"})},
      {"anthropic:claude-opus-4-8", adaptive_or_off, {"no_sampling"}},
      {"anthropic:claude-opus-5", adaptive_or_off, {"thinks", "no_sampling"}},
      {"anthropic:claude-sonnet-5", adaptive_or_off, {"thinks", "no_sampling"}},
      {"anthropic:claude-fable-5", adaptive_only, {"thinks", "no_sampling"}},
      {"anthropic:claude-mythos-5-1", adaptive_only, {"thinks", "no_sampling", "unforced"}},
      {"anthropic:claude-haiku-5-5", adaptive_or_off, {"thinks", "no_sampling", "binds"}},
      {"anthropic:claude-sonnet-5-5", with_levels({"adaptive", "between_tools", "xhigh", "max"}), newest_claude},
      {"anthropic:claude-opus-5-5", adaptive_only, newest_claude},
      {"anthropic:claude-fable-5-1", adaptive_only, newest_claude},
      {"anthropic:claude-opus-5-6", adaptive_only, newest_claude},
      {"anthropic:claude-sonnet-5-6", adaptive_only, newest_claude},
      {"anthropic:claude-fable-5-2", adaptive_only, newest_claude},
      {"anthropic:claude-mythos-5-2", adaptive_only, newest_claude},
      {"gemini:gemini-2.5-flash", {"budget", "MINIMAL", "LOW", "MEDIUM", "HIGH"}},
      {"gemini:gemini-3.1-pro-preview", gemini_levels},
      {"gemini:gemini-3.5-flash-lite", {"budget", "MINIMAL", "LOW", "MEDIUM", "HIGH"}},
      {"gemini:gemini-3.7-flash", gemini_levels},
      {"gemini:gemini-3.8-flash", gemini_levels},
      {"gemini:gemini-4-argon", gemini_levels},
      {"gemini:gemini-4-neon", {"LOW", "MEDIUM", "HIGH", "XHIGH"}},
      {"gemini:gemini-helium", {"budget0", "MINIMAL", "LOW", "MEDIUM", "HIGH", "XHIGH"}}};
  return models;
}

std::string find_violation(const ModelRules& rules, Protocol protocol, const ReceivedRequest& request) {
  const json::value body = request.json();
  RuleChecker checker{rules, body};
  if (protocol == Protocol::anthropic) {
    check_anthropic_request(checker, request);
  } else if (protocol == Protocol::gemini) {
    check_gemini_request(checker);
  } else {
    check_openai_request(checker, protocol);
  }
  std::ptrdiff_t unanswered_calls = 0;
  for (const WireEntry& entry : entries_of(protocol, body)) {
    unanswered_calls += static_cast<int>(entry.kind == "call") - static_cast<int>(entry.kind == "result");
    checker.reject_if(unanswered_calls < 0, "a result has no call");
  }
  checker.reject_if(unanswered_calls != 0, "a call has no result");
  return checker.violation;
}

bool signs_reply(const ModelRules& rules, Protocol protocol, JsonView body) {
  if (protocol == Protocol::anthropic) return get_thinking_type(rules, body) != "disabled";
  return protocol == Protocol::gemini || (protocol == Protocol::openai_responses && openai_reasons(rules, body));
}

std::string make_signature(JsonView body, std::size_t message_count) {
  std::string prefix;
  for (const json::value& item : body["system"].items()) prefix += json_text(item);
  for (const json::value& item : body["tools"].items()) prefix += json_text(item);
  for (const json::value& item : body["messages"].items().first(message_count)) prefix += json_text(item);
  return "signature" + std::to_string(std::hash<std::string>()(prefix));
}

}  // namespace libagent::testing::current_models
