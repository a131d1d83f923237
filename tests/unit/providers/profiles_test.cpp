#include "unit/providers/support.hpp"

namespace libagent::testing::codecs {
namespace {

using Effort = ReasoningEffort;

json::value encode_with_tool(const std::string& spec, const ModelSettings& settings = {}) {
  return body_for(spec, {.messages = {Message::system("Be brief."), Message::user("Hi")},
                         .tools = ToolSpecs({spec_with("{}")}),
                         .settings = settings});
}

// The value at `pointer` for each effort from `none` to `max`, separated by spaces and without quotes.
std::string list_efforts_sent(const std::string& spec, const char* pointer) {
  std::string sent;
  for (int level = 0; level <= static_cast<int>(Effort::max); ++level) {
    sent +=
        (level == 0 ? "" : " ") + at(encode_with_tool(spec, {.reasoning_effort = static_cast<Effort>(level)}), pointer);
  }
  std::erase(sent, '"');
  return sent;
}

ReceivedRequest receive_request(const std::string& spec, const std::function<void(LLMOptions&)>& configure = {}) {
  const ScriptedServer server({chat_error(400, "Recorded.")}, {.tls = false});
  LLMOptions options = options_for(server);
  if (configure) configure(options);
  EXPECT_EQ(failure_of<Error>(make_llm(spec, options).complete("Hi")).code(), ErrorCode::bad_request);
  return server.requests().at(0);
}

TEST(ModelProfiles, SelectResponsesFromGpt54On) {
  for (const std::string model : {"gpt-5.4", "gpt-5.4-mini-2026-03-17", "gpt-5.10", "GPT-6-Luna", "gpt-6.3-astra-law",
                                  "gpt-7", "gpt-10-nova", "ft:gpt-5.6-luna:acme::7p4lURel"}) {
    EXPECT_EQ(receive_request("openai:" + model).target, "/v1/responses") << model;
  }
  for (const std::string model : {"gpt-5.2", "gpt-5-2025-08-07", "gpt-5.3-chat-latest", "gpt-4o-mini", "gpt-4.1", "o3",
                                  "gpt-35-turbo", "gpt-41-mini", "gpt-oss-20b", "gpt-oss:20b", "gpt-j-6b", "gpt-neo-7",
                                  "my-gpt-6", "gpt-", "llama-6", "claude-opus-5-6"}) {
    EXPECT_EQ(receive_request("openai:" + model).target, "/v1/chat/completions") << model;
  }
}

TEST(ModelProfiles, SelectOnlyAProtocolThatThePresetOffers) {
  for (const char* spec : {"openai-chat:gpt-6-luna", "azure-chat:gpt-6-luna", "azure:production", "vllm:gpt-6-luna",
                           "openrouter:openai/gpt-6-luna"}) {
    EXPECT_EQ(receive_request(spec).target, "/v1/chat/completions") << spec;
  }
  for (const char* spec : {"azure:gpt-6-luna", "azure-responses:production", "openai-responses:gpt-4.1"}) {
    EXPECT_EQ(receive_request(spec).target, "/v1/responses") << spec;
  }
  const auto use_deployment_url = [](LLMOptions& options) { options.base_url += "/deployments/gpt-6-luna"; };
  EXPECT_EQ(receive_request("azure:gpt-6-luna", use_deployment_url).target,
            "/v1/deployments/gpt-6-luna/chat/completions");
}

TEST(ModelProfiles, ReplaceAnEffortWithTheNextAcceptedOne) {
  EXPECT_EQ(list_efforts_sent("openai:gpt-6-luna", "/reasoning/effort"), "none low low medium high xhigh max");
  EXPECT_EQ(list_efforts_sent("openai:gpt-6.1-sol", "/reasoning/effort"), "low low low medium high xhigh max");
  EXPECT_EQ(list_efforts_sent("openai:gpt-5.5", "/reasoning/effort"), "none low low medium high xhigh xhigh");
  EXPECT_EQ(list_efforts_sent("openai-chat:gpt-6-luna", "/reasoning_effort"), "none low low medium high xhigh xhigh");
  EXPECT_EQ(list_efforts_sent("openai:unknown", "/reasoning_effort"), "none minimal low medium high xhigh xhigh");
  EXPECT_EQ(list_efforts_sent("vllm:unknown", "/reasoning_effort"), "none minimal low medium high xhigh max");
  EXPECT_EQ(list_efforts_sent("anthropic:claude-opus-5-6", "/output_config/effort"),
            "low low low medium high xhigh max");
  EXPECT_EQ(list_efforts_sent("anthropic:claude-opus-4-6", "/output_config/effort"),
            "absent low low medium high max max");
  const char* const level = "/generationConfig/thinkingConfig/thinkingLevel";
  EXPECT_EQ(list_efforts_sent("gemini:gemini-3.5-flash", level), "MINIMAL MINIMAL LOW MEDIUM HIGH HIGH HIGH");
  EXPECT_EQ(list_efforts_sent("gemini:models/gemini-4-neon", level), "LOW LOW LOW MEDIUM HIGH XHIGH XHIGH");
  EXPECT_EQ(list_efforts_sent("gemini:unknown", level), "absent MINIMAL LOW MEDIUM HIGH HIGH HIGH");
  EXPECT_EQ(list_efforts_sent("mistral:mistral-medium-3.5", "/reasoning_effort"), "none high high high high high high");
  EXPECT_EQ(list_efforts_sent("mistral:mistral-small-latest", "/reasoning_effort"),
            "none high high high high high high");
  EXPECT_EQ(list_efforts_sent("groq:openai/gpt-oss-120b", "/reasoning_effort"), "low low low medium high high high");
  EXPECT_EQ(list_efforts_sent("deepseek:deepseek-v4-flash", "/reasoning_effort"),
            "absent low low medium high xhigh max");
  EXPECT_EQ(at(encode_with_tool("openai:gpt-4.1", {.reasoning_effort = Effort::low}), "/reasoning_effort"), "absent");
}

TEST(ModelProfiles, OfALaterVersionAreTheNewestOfItsFamily) {
  const ModelSettings settings{
      .temperature = 0.5, .reasoning_effort = Effort::none, .tool_choice = ToolChoice::required()};
  for (const auto& [later, newest] : {std::pair("openai:gpt-7-luna", "openai:gpt-6.3-astra"),
                                      {"anthropic:claude-opus-5-10", "anthropic:claude-opus-5-6"},
                                      {"anthropic:claude-sonnet-7-20280101", "anthropic:claude-sonnet-5-6"},
                                      {"anthropic:claude-haiku-6", "anthropic:claude-haiku-5-5"},
                                      {"gemini:gemini-5-flash", "gemini:gemini-3.8-flash"}}) {
    json::object actual = encode_with_tool(later, settings).as_object();
    json::object expected = encode_with_tool(newest, settings).as_object();
    actual.erase("model");
    expected.erase("model");
    EXPECT_EQ(actual, expected) << later;
  }
}

TEST(ModelProfiles, SetTheOutputLimit) {
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-sonnet-4-6"), "/max_tokens"), "128000");
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-haiku-4-5-20251001"), "/max_tokens"), "64000");
  EXPECT_EQ(at(encode_with_tool("anthropic:us.anthropic.claude-opus-5-6-v1:0"), "/max_tokens"), "128000");
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-sonnet-4-20250514"), "/max_tokens"), "8192");
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-haiku-4-5", {.max_tokens = 100'000}), "/max_tokens"), "64000");
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-opus-5-6", {.max_tokens = 500}), "/max_tokens"), "500");
  EXPECT_EQ(at(encode_with_tool("openrouter:anthropic/claude-opus-5.6"), "/max_tokens"), "absent");
  for (const char* spec : {"together:m", "fireworks:m"}) {
    EXPECT_EQ(at(encode_with_tool(spec), "/max_tokens"), "32768");
    EXPECT_EQ(at(encode_with_tool(spec), "/context_length_exceeded_behavior"), R"("truncate")");
    EXPECT_EQ(at(encode_with_tool(spec, {.max_tokens = 9}), "/max_tokens"), "9");
  }
  EXPECT_EQ(
      at(receive_request("fireworks:m", [](LLMOptions& options) { options.stream = false; }).json(), "/max_tokens"),
      "4096");
}

TEST(ModelProfiles, ALargeOutputLimitIsNotReservedFromTheRateLimit) {
  const ScriptedServer server({whole_reply(Protocol::anthropic, {.text = "Hello"})});
  // Reserving 128,000 tokens would delay the second call by over a minute, and so reject it.
  const LLM llm =
      with_rate_limit(llm_at(server, "anthropic:claude-opus-5-6"), {.tokens_per_minute = 100'000, .max_wait = 20s});
  for (int call = 0; call < 3; ++call) EXPECT_EQ(wait(llm.complete("Hi")).text(), "Hello");
  EXPECT_EQ(server.requests().at(2).json().at("max_tokens"), 128'000);
}

TEST(ModelProfiles, KeepSamplingWhereTheModelAcceptsIt) {
  const ModelSettings warm{.temperature = 0.5};
  EXPECT_EQ(at(encode_with_tool("openai:gpt-5.4", warm), "/temperature"), "0.5");
  EXPECT_EQ(
      at(encode_with_tool("openai:gpt-6-luna", {.temperature = 0.5, .reasoning_effort = Effort::none}), "/temperature"),
      "0.5");
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-sonnet-4-6", warm), "/temperature"), "0.5");
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-sonnet-4-6", {.top_p = 0.5}), "/top_p"), "0.5");
}

TEST(ModelProfiles, ReplaceAForcedCallWithAnInstruction) {
  const json::value named = encode_with_tool("anthropic:claude-opus-5-6", {.tool_choice = ToolChoice::required("f")});
  EXPECT_EQ(at(named, "/tool_choice"), "absent");
  EXPECT_EQ(named.at_pointer("/system/0/text"), "Be brief.\n\nYour next reply must call the tool f.");
  const json::value any =
      encode_with_tool("openrouter:anthropic/claude-sonnet-5.5", {.tool_choice = ToolChoice::required()});
  EXPECT_EQ(at(any, "/tool_choice"), "absent");
  EXPECT_THAT(at(any, "/messages/0"), HasSubstr("must call at least one of your tools"));
}

TEST(ModelProfiles, ChooseClaudesThinkingType) {
  const ModelSettings off{.reasoning_effort = Effort::none};
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-opus-5-6"), "/thinking"),
            R"({"type":"adaptive","display":"summarized","block_binding":{"prefix_mismatch_behavior":"drop_block"}})");
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-opus-5"), "/thinking"),
            R"({"type":"adaptive","display":"summarized"})");
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-opus-4-8"), "/thinking"), "absent");
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-sonnet-5-5", off), "/thinking"), R"({"type":"between_tools"})");
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-haiku-5-5", off), "/thinking"), R"({"type":"disabled"})");
  const ModelSettings overridden{.extra_body = json_of(R"({"thinking":{"type":"disabled"}})").as_object()};
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-haiku-5-5", overridden), "/thinking"), R"({"type":"disabled"})");
}

TEST(ModelProfiles, ReplayBoundThinkingBlocksOnlyIfTheApiCanDropThem) {
  const std::string spec = "anthropic:claude-sonnet-5-5";
  Request request{.messages = {Message::user("Hi"),
                               written_by(spec, {Reasoning{"", {{"signature", "s"}}}, ToolCall{"toolu_1", "f", "{}"}}),
                               result_for("toolu_1", {})}};
  EXPECT_EQ(at(body_for(spec, request), "/messages/1/content/0/signature"), R"("s")");
  request.settings.reasoning_effort = Effort::none;
  EXPECT_EQ(at(body_for(spec, request), "/messages/1/content"),
            R"([{"type":"tool_use","id":"toolu_1","name":"f","input":{}}])");
}

TEST(ModelProfiles, AddTheBindingBetaToTheHostsOwn) {
  const std::string beta = "thinking-binding-controls-2026-08-01";
  const auto set_beta = [](const std::string& value) {
    return [value](LLMOptions& options) { options.headers = {{"Anthropic-Beta", value}}; };
  };
  EXPECT_EQ(receive_request("anthropic:claude-opus-5-6").header("anthropic-beta"), beta);
  EXPECT_EQ(receive_request("anthropic:claude-opus-5-6", set_beta("other")).header("anthropic-beta"), "other," + beta);
  EXPECT_EQ(receive_request("anthropic:claude-opus-5-6", set_beta(beta)).header("anthropic-beta"), beta);
  EXPECT_EQ(receive_request("anthropic:claude-opus-5").header("anthropic-beta"), "");
}

TEST(ModelProfiles, MakeThePrefixCacheable) {
  EXPECT_EQ(at(encode_with_tool("openai:gpt-6-luna"), "/instructions"), R"("Be brief.")");
  const json::value gpt = encode_with_tool("openai:gpt-6.2-sol");
  EXPECT_EQ(at(gpt, "/instructions"), "absent");
  EXPECT_EQ(at(gpt, "/input"), R"([{"role":"system","content":"Be brief."},{"role":"user","content":"Hi"}])");
  const json::value claude = encode_with_tool("openrouter:anthropic/claude-sonnet-4.6");
  EXPECT_EQ(at(claude, "/cache_control"), R"({"type":"ephemeral"})");
  EXPECT_EQ(at(claude, "/messages/0/content"),
            R"([{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}])");
  for (const char* spec : {"openrouter:openai/gpt-6-luna", "openai:claude-sonnet-4-6"}) {
    EXPECT_THAT(json_text(encode_with_tool(spec)), Not(HasSubstr("cache_control"))) << spec;
  }
}

TEST(ModelProfiles, CanBeAddedAndOverriddenByTheHost) {
  ModelProfile profile = find_model_profile("gpt-6-luna");
  profile.efforts = {Effort::medium};
  register_model_profile("acme-2", profile);
  EXPECT_EQ(at(encode_with_tool("openai:acme-3-large", {.reasoning_effort = Effort::low}), "/reasoning/effort"),
            R"("medium")");
  EXPECT_EQ(at(encode_with_tool("openai:acme-1", {.reasoning_effort = Effort::low}), "/reasoning_effort"), R"("low")");

  const ModelProfile original = find_model_profile("claude-haiku-4-5");
  register_model_profile("claude-haiku-4.5", {.max_output_tokens = 77});
  EXPECT_EQ(at(encode_with_tool("anthropic:claude-haiku-4-5-20251001"), "/max_tokens"), "77");
  register_model_profile("claude-haiku-4-5", original);

  const auto set_profile = [](LLMOptions& options) { options.profile = find_model_profile("gpt-6-luna"); };
  EXPECT_EQ(receive_request("azure:production", set_profile).target, "/v1/responses");
}

TEST(ModelProfiles, WithAnInvalidLimitOrNameAreRejected) {
  const ModelProfile invalid{.max_output_tokens = 0};
  EXPECT_THAT(config_error_of([&] { register_model_profile("m", invalid); }), HasSubstr("max_output_tokens"));
  EXPECT_THAT(config_error_of([&] { make_llm("vllm:m", {.profile = invalid}); }), HasSubstr("max_output_tokens"));
  EXPECT_THAT(config_error_of([] { register_model_profile(" ", {}); }), HasSubstr("must not be empty"));
}

TEST(Presets, ReadTheVariablesOfTheOfficialSdks) {
  const auto clear_key = [](LLMOptions& options) { options.api_key = {}; };
  const ScopedVariable organisation("OPENAI_ORG_ID", "org-1");
  const ScopedVariable project("OPENAI_PROJECT_ID", "proj_1");
  EXPECT_EQ(receive_request("openai:m").header("openai-organization"), "org-1");
  EXPECT_EQ(receive_request("openai-responses:m").header("openai-project"), "proj_1");
  EXPECT_EQ(receive_request("azure:m").header("openai-project"), "");
  const auto set_project = [](LLMOptions& options) { options.headers = {{"OpenAI-Project", "proj_2"}}; };
  EXPECT_EQ(receive_request("openai:m", set_project).header("openai-project"), "proj_2");

  const ScopedVariable google("GOOGLE_API_KEY", "google-test-key");
  const ScopedVariable gemini("GEMINI_API_KEY", "gemini-test-key");
  EXPECT_EQ(receive_request("gemini:m", clear_key).header("x-goog-api-key"), "google-test-key");

  const ScopedVariable no_key("ANTHROPIC_API_KEY", nullptr);
  const ScopedVariable token("ANTHROPIC_AUTH_TOKEN", "anthropic-test-token");
  const ReceivedRequest with_token = receive_request("anthropic:m", clear_key);
  EXPECT_EQ(with_token.header("authorization"), "Bearer anthropic-test-token");
  EXPECT_EQ(with_token.header("x-api-key"), "");
  const ReceivedRequest with_key = receive_request("anthropic:m");
  EXPECT_EQ(with_key.header("authorization"), "");
  EXPECT_EQ(with_key.header("x-api-key"), test_key);
}

TEST(Presets, ThatOnlyConstrainDecodingStateTheSchemaInThePrompt) {
  const Request request{
      .messages = {Message::user("Hi")},
      .output = std::make_shared<ToolSpec>(spec_with(R"({"properties":{"rainfall":{"type":"number"}}})"))};
  for (const char* spec : {"vllm:m", "llamacpp:m", "ollama:m"}) {
    const json::value body = body_for(spec, request);
    EXPECT_THAT(at(body, "/messages/0"), AllOf(HasSubstr("system"), HasSubstr("rainfall"))) << spec;
    EXPECT_THAT(at(body, "/response_format"), HasSubstr("rainfall")) << spec;
  }
  EXPECT_THAT(at(body_for("openai:m", request), "/messages"), Not(HasSubstr("rainfall")));
}

}  // namespace
}  // namespace libagent::testing::codecs
