#include "unit/providers/support.hpp"

namespace libagent::testing::codecs {
namespace {

// The request's fields other than the conversation, the tools and those that are always there.
json::value settings_sent(const std::string& spec, const ModelSettings& settings) {
  json::value body =
      body_for(spec, {.messages = {Message::user("Hi")}, .tools = ToolSpecs({spec_with("{}")}), .settings = settings});
  for (const char* key : {"model", "stream", "stream_options", "messages", "input", "contents", "tools", "store",
                          "include", "cache_control"}) {
    body.as_object().erase(key);
  }
  return body;
}

TEST(Settings, WhatIsUnsetIsNotSent) {
  for (const Protocol protocol : all_protocols) {
    EXPECT_EQ(json_text(settings_sent(spec_of(protocol), {})),
              protocol == Protocol::anthropic ? R"({"max_tokens":8192})" : "{}");
  }
}

TEST(Settings, SamplingUsesEachProvidersNamesAndOmitsWhatItLacks) {
  const ModelSettings settings{.temperature = 0.5, .top_p = 0.25, .max_tokens = 9, .seed = 7, .stop = {"END"}};
  EXPECT_EQ(settings_sent("openai:m", settings),
            json_of(R"({"temperature":0.5,"top_p":0.25,"max_completion_tokens":9,"seed":7,"stop":["END"]})"));
  EXPECT_EQ(settings_sent("mistral:m", settings),
            json_of(R"({"temperature":0.5,"top_p":0.25,"max_tokens":9,"random_seed":7,"stop":["END"]})"));
  EXPECT_EQ(settings_sent("openai-responses:m", settings),
            json_of(R"({"temperature":0.5,"top_p":0.25,"max_output_tokens":9})"));
  EXPECT_EQ(settings_sent("anthropic:m", settings),
            json_of(R"({"temperature":0.5,"top_p":0.25,"max_tokens":9,"stop_sequences":["END"]})"));
  EXPECT_EQ(settings_sent("gemini:m", settings).at("generationConfig"),
            json_of(R"({"temperature":0.5,"topP":0.25,"maxOutputTokens":9,"seed":7,"stopSequences":["END"]})"));
}

TEST(Settings, ToolChoiceIsTranslated) {
  const auto choices = [](const char* spec, const char* pointer) {
    std::vector<std::string> sent;
    for (const auto& choice : {ToolChoice::none(), ToolChoice::required(), ToolChoice::required("f")}) {
      sent.push_back(at(settings_sent(spec, {.tool_choice = choice}), pointer));
    }
    return sent;
  };
  EXPECT_THAT(choices("openai:m", "/tool_choice"),
              ElementsAre(R"("none")", R"("required")", R"({"type":"function","function":{"name":"f"}})"));
  EXPECT_THAT(choices("openai-responses:m", "/tool_choice"),
              ElementsAre(R"("none")", R"("required")", R"({"type":"function","name":"f"})"));
  EXPECT_THAT(choices("anthropic:m", "/tool_choice"),
              ElementsAre(R"({"type":"none"})", R"({"type":"any"})", R"({"type":"tool","name":"f"})"));
  EXPECT_THAT(choices("gemini:m", "/toolConfig/functionCallingConfig"),
              ElementsAre(R"({"mode":"NONE"})", R"({"mode":"ANY"})", R"({"mode":"ANY","allowedFunctionNames":["f"]})"));
  EXPECT_EQ(at(settings_sent("openai:m", {.parallel_tool_calls = false}), "/parallel_tool_calls"), "false");
  EXPECT_EQ(at(settings_sent("anthropic:m", {.parallel_tool_calls = false}), "/tool_choice"),
            R"({"type":"auto","disable_parallel_tool_use":true})");
}

TEST(Settings, ReasoningEffortIsTranslated) {
  const auto low = [](const char* spec) {
    return json_text(settings_sent(spec, {.reasoning_effort = ReasoningEffort::low}));
  };
  EXPECT_EQ(low("openai:m"), R"({"reasoning_effort":"low"})");
  EXPECT_EQ(low("openrouter:m"), R"({"reasoning":{"effort":"low"}})");
  EXPECT_EQ(low("deepseek:m"), R"({"thinking":{"type":"enabled"},"reasoning_effort":"low"})");
  EXPECT_EQ(low("openai-responses:m"), R"({"reasoning":{"effort":"low","summary":"auto"}})");
  EXPECT_THAT(low("anthropic:claude-haiku-4-5"), HasSubstr(R"({"type":"enabled","budget_tokens":2048})"));
  EXPECT_THAT(low("anthropic:claude-opus-5"),
              AllOf(HasSubstr(R"({"type":"adaptive","display":"summarized"})"), HasSubstr(R"({"effort":"low"})")));
  EXPECT_THAT(low("gemini:gemini-2.5-flash"), HasSubstr(R"({"includeThoughts":true,"thinkingBudget":2048})"));
  EXPECT_THAT(low("gemini:gemini-3.5-flash"), HasSubstr(R"({"includeThoughts":true,"thinkingLevel":"LOW"})"));
}

TEST(Settings, CombinationsThatAreAlwaysRefusedAreNotSent) {
  const ModelSettings forced{.reasoning_effort = ReasoningEffort::high, .tool_choice = ToolChoice::required()};
  EXPECT_EQ(at(settings_sent("anthropic:claude-haiku-4-5", forced), "/thinking/type"), R"("disabled")");
  EXPECT_EQ(at(settings_sent("deepseek:m", {.tool_choice = ToolChoice::required()}), "/thinking/type"),
            R"("disabled")");
  const ModelSettings brief{.max_tokens = 1024, .reasoning_effort = ReasoningEffort::high};
  EXPECT_EQ(at(settings_sent("anthropic:claude-haiku-4-5", brief), "/thinking/type"), R"("disabled")");
  const json::value thinking = settings_sent(
      "anthropic:claude-haiku-4-5", {.temperature = 0, .max_tokens = 2000, .reasoning_effort = ReasoningEffort::high});
  EXPECT_EQ(thinking, json_of(R"({"max_tokens":2000,"thinking":{"type":"enabled","budget_tokens":1500}})"));
}

TEST(Settings, BudgetedThinkingWaitsForANewTurnAfterCallsWithoutIt) {
  const std::string spec = "anthropic:claude-haiku-4-5";
  const ToolCall call{"c", "f", "{}"};
  Request request{.messages = {Message::user("Hi"), written_by(spec, {call}), result_for("c", {})},
                  .settings = {.reasoning_effort = ReasoningEffort::low}};
  EXPECT_EQ(at(body_for(spec, request), "/thinking/type"), R"("disabled")");
  request.messages.insert(request.messages.end(),
                          {Message::user("Again"), written_by(spec, {Reasoning{"", {{"signature", "s"}}}, call}),
                           result_for("c", {}), written_by(spec, {call}), result_for("c", {})});
  EXPECT_EQ(at(body_for(spec, request), "/thinking/type"), R"("enabled")");
}

TEST(Settings, OnlyModelsThatReasonAreAskedForEncryptedReasoning) {
  EXPECT_EQ(at(body_for("openai-responses:gpt-5-mini", {}), "/include"), R"(["reasoning.encrypted_content"])");
  EXPECT_EQ(at(body_for("openai-responses:gpt-4o-mini", {}), "/include"), "absent");
  EXPECT_EQ(at(body_for("openai-responses:gpt-4.1", {}), "/include"), "absent");
}

TEST(Settings, UsageIsAskedForUnlessTheProviderRefusesThat) {
  EXPECT_EQ(at(body_for("vllm:m", {}), "/stream_options"), R"({"include_usage":true})");
  EXPECT_EQ(at(body_for("mistral:m", {}), "/stream_options"), "absent");
}

TEST(Settings, AnthropicsCacheMarksAreOnUnlessSwitchedOff) {
  const Request request{.messages = {Message::system("Be brief."), Message::user("Hi")}};
  Provider provider = find_provider("anthropic");
  const json::value body = encode(provider, "m", request);
  EXPECT_EQ(at(body, "/cache_control"), R"({"type":"ephemeral"})");
  EXPECT_EQ(at(body, "/system/0/cache_control"), R"({"type":"ephemeral"})");
  provider.quirks.prompt_caching = false;
  EXPECT_THAT(json_text(encode(provider, "m", request)), Not(HasSubstr("cache_control")));
}

TEST(Settings, ExtraBodyMergesRemovesAndAddsToolsButCannotReplaceTheConversation) {
  Request request{.tools = ToolSpecs({spec_with("{}")}), .settings = {.temperature = 0.5, .seed = 1}};
  request.settings.extra_body =
      json_of(R"({"generationConfig":{"topK":3,"seed":null},"tools":[{"googleSearch":{}}]})").as_object();
  const json::value body = body_for("gemini:m", request);
  EXPECT_EQ(body.at("generationConfig"), json_of(R"({"temperature":0.5,"topK":3})"));
  EXPECT_EQ(at(body, "/tools/0/functionDeclarations/0/name"), R"("f")");
  EXPECT_EQ(at(body, "/tools/1"), R"({"googleSearch":{}})");
  request.settings.extra_body["contents"] = 1;
  EXPECT_EQ(thrown_by([&] { body_for("gemini:m", request); }).code(), ErrorCode::invalid_config);
}

}  // namespace
}  // namespace libagent::testing::codecs
