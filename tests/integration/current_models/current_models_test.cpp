#include "integration/current_models/strict_server.hpp"
#include "support/process.hpp"

namespace libagent::testing::current_models {

struct Total {
  int total = 0;
};
BOOST_DESCRIBE_STRUCT(Total, (), (total))

namespace {

// Unset, and each level.
std::vector<std::optional<ReasoningEffort>> get_effort_settings() {
  std::vector<std::optional<ReasoningEffort>> efforts{std::nullopt};
  for (int level = 0; level <= static_cast<int>(ReasoningEffort::max); ++level) {
    efforts.emplace_back(static_cast<ReasoningEffort>(level));
  }
  return efforts;
}

// A rejected request fails its run, so a run that answers has sent only requests that the API accepts.
class CurrentModel : public ::testing::TestWithParam<ModelRules> {
 protected:
  std::string run_agent(const AgentConfig& config, const RunSettings& settings = RunSettings()) {
    const std::size_t earlier_count = server.request_count();
    const std::string output = wait(FunctionCallingAgent(config).run("Add 1 and 2.", settings)).output;
    EXPECT_EQ(server.request_count() - earlier_count, 2);
    return output;
  }

  const ScriptedServer server{make_strict_handler(GetParam()), {.tls = false}};
  AgentConfig agent_config{.llm = llm_at(server, GetParam().spec), .tools = {add_tool()}};
};

TEST_P(CurrentModel, RunsAToolLoopAtEachEffort) {
  for (const auto effort : get_effort_settings()) {
    agent_config.settings.reasoning_effort = effort;
    EXPECT_EQ(run_agent(agent_config), final_text);
  }
}

TEST_P(CurrentModel, RunsWithAForcedCallSamplingAndALargeOutputLimit) {
  agent_config.settings = {.temperature = 0.2, .top_p = 0.5, .max_tokens = 200'000};
  for (const auto effort : {std::optional<ReasoningEffort>(), {ReasoningEffort::none}, {ReasoningEffort::high}}) {
    agent_config.settings.reasoning_effort = effort;
    for (const auto& choice : {ToolChoice(), ToolChoice::required(), ToolChoice::required("add")}) {
      agent_config.settings.tool_choice = choice;
      EXPECT_EQ(run_agent(agent_config), final_text);
    }
  }
}

TEST_P(CurrentModel, ReturnsATypedAnswer) {
  EXPECT_EQ(wait(FunctionCallingAgent(agent_config).run<Total>("Add 1 and 2.")).value.total, 3);
  agent_config.tools.clear();
  agent_config.settings.reasoning_effort = ReasoningEffort::low;
  Request request{.messages = {Message::user("Add 1 and 2.")}, .settings = agent_config.settings};
  request.output = std::make_shared<ToolSpec>(ToolSpec{"total", "", Schema(schema_of<Total>())});
  EXPECT_EQ(wait(agent_config.llm.complete(request)).text(), R"({"total":3})");
}

TEST_P(CurrentModel, ReturnsATypedAnswerWithManyOptionalProperties) {
  json::object schema = schema_of<Total>();
  for (int index = 0; index < 20; ++index) {
    schema["properties"].as_object()["note_" + std::to_string(index)] = json::object{{"type", "string"}};
  }
  const auto output = std::make_shared<ToolSpec>(ToolSpec{"total", "", Schema(schema)});
  EXPECT_EQ(run_agent(agent_config, RunSettings().output(output)), R"({"total":3})");
}

TEST_P(CurrentModel, ContinuesASessionAfterItsPromptToolsAndEffortChange) {
  const std::array<std::optional<ReasoningEffort>, 3> efforts{std::nullopt, ReasoningEffort::none,
                                                              ReasoningEffort::high};
  for (std::size_t first = 0; first < efforts.size(); ++first) {
    for (const std::size_t stride : {0, 1}) {
      AgentConfig config = agent_config;
      config.memory = make_in_memory_store();
      for (std::size_t turn = 0; turn < 3; ++turn) {
        config.system_prompt = "This is prompt " + std::to_string(turn) + ".";
        config.settings.reasoning_effort = efforts.at((first + turn * stride) % efforts.size());
        if (turn == 2) config.tools.push_back(hang_tool());
        EXPECT_EQ(run_agent(config, RunSettings().session_id("chat")), final_text);
      }
      EXPECT_THAT(server.requests().back().body, AllOf(HasSubstr("prompt 2"), HasSubstr(final_text)));
    }
  }
}

TEST_P(CurrentModel, ContinuesASessionAfterCompaction) {
  agent_config.memory = make_in_memory_store();
  agent_config.context.max_messages = 7;
  for (int turn = 0; turn < 4; ++turn) {
    const std::string query = "This is query " + std::to_string(turn) + ".";
    EXPECT_EQ(wait(FunctionCallingAgent(agent_config).run(query, RunSettings().session_id("chat"))).output, final_text);
  }
  EXPECT_THAT(server.requests().back().body, AllOf(HasSubstr("query 2"), Not(HasSubstr("query 1"))));
}

std::string make_test_name(const ::testing::TestParamInfo<ModelRules>& info) {
  std::string name = info.param.spec;
  std::ranges::replace_if(name, [](char c) { return c == ':' || c == '-' || c == '.'; }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(All, CurrentModel, ::testing::ValuesIn(get_current_models()), make_test_name);

// Returns the server's objection to a second turn with a changed prompt, when the model is treated as unknown.
std::string get_rejection_without_profile(const char* spec, const ModelSettings& settings) {
  const ScriptedServer server(make_strict_handler(get_rules(spec)));
  LLMOptions options = options_for(server);
  options.profile = ModelProfile();
  AgentConfig config{
      .llm = make_llm(spec, options), .tools = {add_tool()}, .memory = make_in_memory_store(), .settings = settings};
  const auto run_two_turns = [&] {
    for (const char* prompt : {"Be brief.", "Be polite."}) {
      config.system_prompt = prompt;
      wait(FunctionCallingAgent(config).run("Add 1 and 2.", RunSettings().session_id("chat")));
    }
  };
  return thrown_by<RunError>(run_two_turns).details().provider_message;
}

TEST(StrictServers, RejectRequestsThatIgnoreTheModelsProfile) {
  const ModelSettings no_effort{.reasoning_effort = ReasoningEffort::none};
  EXPECT_THAT(get_rejection_without_profile("openai:gpt-6-luna", {}), HasSubstr("/v1/responses"));
  EXPECT_THAT(get_rejection_without_profile("openai:gpt-6-astra", no_effort), HasSubstr("none"));
  EXPECT_THAT(get_rejection_without_profile("anthropic:claude-opus-5-6", {}), HasSubstr("different conversation"));
  EXPECT_THAT(get_rejection_without_profile("anthropic:claude-opus-5-6", no_effort), HasSubstr("disabled"));
  EXPECT_THAT(get_rejection_without_profile("anthropic:claude-fable-5-2", {.tool_choice = ToolChoice::required()}),
              HasSubstr("tool_choice"));
  EXPECT_THAT(get_rejection_without_profile("gemini:gemini-3.1-pro-preview", no_effort), HasSubstr("budget0"));
}

TEST(StrictServers, AcceptToolsOnChatCompletionsFromAModelThatCanStopReasoning) {
  const ScriptedServer server(make_strict_handler(get_rules("openai:gpt-6-luna")));
  const FunctionCallingAgent agent({.llm = llm_at(server, "openai-chat:gpt-6-luna"), .tools = {add_tool()}});
  EXPECT_EQ(wait(agent.run("Add 1 and 2.")).output, final_text);
  EXPECT_EQ(server.requests().at(0).target, "/v1/chat/completions");
}

TEST(StrictServers, AcceptASessionThatMovesBetweenChatCompletionsAndResponses) {
  const ScriptedServer server(make_strict_handler(get_rules("openai:gpt-5.4-mini")));
  const Memory memory = make_in_memory_store();
  for (const Protocol protocol : {Protocol::openai_chat, Protocol::openai_responses, Protocol::openai_chat}) {
    LLMOptions options = options_for(server);
    options.profile = ModelProfile{.protocol = protocol};
    const FunctionCallingAgent agent(
        {.llm = make_llm("openai:gpt-5.4-mini", options), .tools = {add_tool()}, .memory = memory});
    EXPECT_EQ(wait(agent.run("Add 1 and 2.", RunSettings().session_id("chat"))).output, final_text);
  }
  // The item ids of Responses must not replace the call ids.
  EXPECT_THAT(server.requests().back().body, Not(HasSubstr("fc_1")));
}

#ifdef LIBAGENT_README_PROGRAM
TEST(StrictServers, AcceptTheFirstProgramOfTheReadme) {
  const ScriptedServer server(
      make_strict_handler(get_rules("openai:gpt-6-luna"), {"", "get_weather", R"({"city":"Lisbon"})"}));
  const ProcessResult result =
      run_process({LIBAGENT_README_PROGRAM},
                  {.environment = {"OPENAI_BASE_URL=" + server.base_url(), std::string("OPENAI_API_KEY=") + test_key,
                                   "SSL_CERT_FILE=" + server.ca_file()}});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, std::string(final_text) + '\n' + final_text);
  ASSERT_THAT(server.requests(), SizeIs(4));
  EXPECT_EQ(server.requests().back().json().at("model"), "gpt-6-luna");
  EXPECT_THAT(server.requests().back().body, HasSubstr("Lisbon: 22 °C"));
}
#endif

}  // namespace
}  // namespace libagent::testing::current_models
