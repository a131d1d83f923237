#include "support/protocols.hpp"

namespace libagent::testing::driver {
namespace {

using ::testing::EndsWith;

struct PresetCase {
  const char* name;
  const char* variable;
  const char* header;
  const char* target;  // Under a base_url that has no path.
};

TEST(Providers, EachPresetSendsItsVariablesKeyInItsHeaderToItsPath) {
  const std::vector<PresetCase> presets{
      {"openai", "OPENAI_API_KEY", "authorization", "/chat/completions"},
      {"openai-chat", "OPENAI_API_KEY", "authorization", "/chat/completions"},
      {"openai-responses", "OPENAI_API_KEY", "authorization", "/responses"},
      {"azure", "AZURE_OPENAI_API_KEY", "api-key", "/openai/v1/chat/completions"},
      {"azure-responses", "AZURE_OPENAI_API_KEY", "api-key", "/openai/v1/responses"},
      {"anthropic", "ANTHROPIC_API_KEY", "x-api-key", "/v1/messages"},
      {"gemini", "GEMINI_API_KEY", "x-goog-api-key", "/v1beta/models/m:streamGenerateContent?alt=sse"},
      {"mistral", "MISTRAL_API_KEY", "authorization", "/v1/chat/completions"},
      {"deepseek", "DEEPSEEK_API_KEY", "authorization", "/chat/completions"},
      {"openrouter", "OPENROUTER_API_KEY", "authorization", "/chat/completions"},
      {"together", "TOGETHER_API_KEY", "authorization", "/v1/chat/completions"},
      {"fireworks", "FIREWORKS_API_KEY", "authorization", "/v1/chat/completions"},
      {"groq", "GROQ_API_KEY", "authorization", "/openai/v1/chat/completions"},
      {"ollama", "OLLAMA_API_KEY", "authorization", "/v1/chat/completions"},
      {"llamacpp", "OPENAI_API_KEY", "", "/v1/chat/completions"},
      {"vllm", "OPENAI_API_KEY", "", "/v1/chat/completions"}};
  for (const auto& preset : presets) {
    SCOPED_TRACE(preset.name);
    const ScopedVariable key(preset.variable, test_key);
    const ScriptedServer server({whole_reply(find_provider(preset.name).protocol, {.text = "Hi"})}, {.tls = false});
    EXPECT_EQ(wait(make_llm(preset.name + std::string(":m"), {.base_url = server.url()}).complete("Hello")).text(),
              "Hi");
    const ReceivedRequest request = server.requests().at(0);
    EXPECT_EQ(request.target, preset.target);
    for (const std::string name : {"authorization", "api-key", "x-api-key", "x-goog-api-key"}) {
      const std::string signature = (name == "authorization" ? "Bearer " : "") + std::string(test_key);
      EXPECT_EQ(request.header(name), name == preset.header ? signature : "");
    }
  }
}

TEST(Providers, AModelsNameStaysOneSegmentOfGeminisPath) {
  const ScriptedServer server({whole_reply(Protocol::gemini, {.text = "Hi"})});
  LLMOptions options = options_for(server);
  options.stream = false;
  wait(make_llm("gemini:models/a/../b?c", options).complete("Hello"));
  EXPECT_EQ(server.requests().at(0).target, "/v1/models/a%2F..%2Fb%3Fc:generateContent");
}

TEST(Providers, AHostCanRegisterARow) {
  const ScriptedServer server({chat_text("Hi")}, {.tls = false});
  const Provider row{.name = "acme-" + std::to_string(server.port()),
                     .base_url = server.base_url(),
                     .key_header = "x-acme-key",
                     .key_prefix = "",
                     .quirks = {.stream_options = false}};
  register_provider(row);
  EXPECT_EQ(thrown_by([&] { register_provider(row); }).code(), ErrorCode::invalid_config);
  EXPECT_EQ(wait(make_llm(row.name + ":m", {.api_key = test_key}).complete("Hello")).text(), "Hi");
  EXPECT_EQ(server.requests().at(0).header("x-acme-key"), test_key);
  EXPECT_THAT(server.requests().at(0).body, Not(HasSubstr("stream_options")));
}

TEST(Providers, ARotatingKeyIsFetchedForEachAttemptAndKeptOutOfErrors) {
  const ScriptedServer server(
      [](const ReceivedRequest& request) { return chat_error(503, request.header("authorization")); });
  int issued = 0;
  LLMOptions options = options_for(server);
  options.retry.max_retries = 1;
  options.api_key_source = [&]() -> asio::awaitable<std::string> { co_return "token-" + std::to_string(++issued); };
  const auto error = failure_of<Error>(make_llm("openai:m", options).complete("Hello"));
  EXPECT_EQ(server.requests().at(0).header("authorization"), "Bearer token-1");
  EXPECT_EQ(server.requests().at(1).header("authorization"), "Bearer token-2");
  EXPECT_EQ(error.details().provider_message, "Bearer [redacted]");
}

TEST(Providers, ExtraHeadersReplaceOursAndTheirSecretsStayOutOfErrors) {
  ServerReply refusal = chat_error(401, std::string("Bad: ") + test_key + " gateway-secret query-secret");
  refusal.headers.emplace_back("request-id", "req_7");
  const ScriptedServer server({refusal});
  LLMOptions options = options_for(server);
  options.base_url += "?key=query-secret";
  options.headers = {{"Anthropic-Version", "2026-10-21"}, {"X-Gateway-Auth", "Bearer gateway-secret"}};
  const auto error = failure_of<Error>(make_llm("anthropic:m", options).complete("Hello"));
  ASSERT_EQ(server.request_count(), 1);
  EXPECT_EQ(server.requests().at(0).header("anthropic-version"), "2026-10-21");
  EXPECT_EQ(error.code(), ErrorCode::auth);
  EXPECT_EQ(error.details().status, 401);
  EXPECT_EQ(error.details().request_id, "req_7");
  EXPECT_THAT(error.what(), EndsWith("Bad: [redacted] [redacted] [redacted]"));
}

TEST(Providers, AGatewaysPageIsRetriedAndKeptAsAShortExcerpt) {
  const ScriptedServer server({ServerReply{.status = 502, .body = "<html>" + std::string(200'000, 'x')}});
  const auto error = failure_of<Error>(llm_at(server).complete("Hello"));
  EXPECT_EQ(error.code(), ErrorCode::overloaded);
  EXPECT_EQ(server.request_count(), 3);
  EXPECT_THAT(error.details().provider_message, AllOf(HasSubstr("<html>"), SizeIs(::testing::Lt(2100))));
}

TEST(Providers, TheServersRetryHintBeatsTheStatus) {
  const ScriptedServer server({ServerReply{.status = 400, .headers = {{"x-should-retry", "true"}}},
                               ServerReply{.status = 503, .headers = {{"x-should-retry", "false"}}}});
  EXPECT_EQ(failure_of<Error>(llm_at(server).complete("Hello")).details().status, 503);
  EXPECT_EQ(server.request_count(), 2);
}

TEST(Providers, AReplyPastALimitFailsAtOnceNamingIt) {
  const std::vector<std::pair<const char*, ReplyLimits>> cases{{"max_event_bytes", {.max_event_bytes = 50}},
                                                               {"max_content_bytes", {.max_content_bytes = 50}},
                                                               {"max_stream_bytes", {.max_stream_bytes = 50}},
                                                               {"max_parts", {.max_parts = 2}},
                                                               {"max_depth", {.max_depth = 2}},
                                                               {"max_values", {.max_values = 5}}};
  const std::string text(100, 'x');
  for (const auto& reply : {chat_calls({{"f"}, {"g"}}, text),
                            whole_reply(Protocol::openai_chat, {text, {{"a", "f", "{}"}, {"b", "g", "{}"}}})}) {
    const ScriptedServer server({reply}, {.tls = false});
    for (const auto& [name, limits] : cases) {
      const auto error =
          failure_of<Error>(make_llm("vllm:m", {.base_url = server.url(), .limits = limits}).complete("Hi"));
      EXPECT_EQ(error.code(), ErrorCode::limit_exceeded);
      EXPECT_THAT(error.what(), HasSubstr(name));
    }
    EXPECT_EQ(server.request_count(), cases.size());
  }
}

TEST(Providers, AnAgentsSettingsOverrideTheModelsAndOnlyAForcedCallLapses) {
  for (const auto& choice : {ToolChoice::required(), ToolChoice::none()}) {
    const ScriptedServer server({chat_calls({{"add", R"({"a":1,"b":2})"}}), chat_text("3")});
    LLMOptions options = options_for(server);
    options.settings = {.temperature = 1, .seed = 5, .tool_choice = choice, .extra_body = {{"user", "u"}, {"n", 1}}};
    const FunctionCallingAgent agent({.llm = make_llm("openai:m", options),
                                      .tools = {add_tool()},
                                      .settings = {.temperature = 0.5, .extra_body = {{"n", nullptr}}}});
    wait(agent.run("Add"));
    EXPECT_THAT(server.requests().at(0).body,
                AllOf(HasSubstr(R"("temperature":0.5)"), HasSubstr(R"("seed":5)"), HasSubstr(R"("user":"u")"),
                      HasSubstr("tool_choice"), Not(HasSubstr(R"("n")"))));
    EXPECT_EQ(server.requests().at(1).json().as_object().contains("tool_choice"),
              choice.mode == ToolChoice::Mode::none);
  }
}

TEST(Providers, ARetryAfterAToolRepeatsOnlyTheFailedRequest) {
  const ScriptedServer server(
      {chat_calls({{"add", R"({"a":1,"b":2})"}}), chat_error(429, "Slow down"), chat_text("3")});
  EXPECT_EQ(wait(FunctionCallingAgent({.llm = llm_at(server), .tools = {add_tool()}}).run("q")).output, "3");
  ASSERT_THAT(server.requests(), SizeIs(3));
  EXPECT_EQ(server.requests()[2].body, server.requests()[1].body);
}

TEST(Providers, AReActReplyThatIsRetriedStartsEmpty) {
  ServerReply cut = sse_reply(sse({R"({"choices":[{"delta":{"content":"Final Answer: Ha"}}]})"}));
  cut.ending = Ending::cut;
  const ScriptedServer server({cut, chat_text("Thought: t\nFinal Answer: Whole")});
  const Streamed streamed = collect(ReActAgent({.llm = llm_at(server)}).stream("q"));
  EXPECT_THAT(streamed.all<Restart>(), SizeIs(1));
  EXPECT_EQ(streamed.text(), "Whole");
}

}  // namespace
}  // namespace libagent::testing::driver
