#include "support/protocols.hpp"

namespace libagent::testing::typed_answers {

struct Sum {
  int total = 0;
  std::optional<std::string> note;
};
BOOST_DESCRIBE_STRUCT(Sum, (), (total, note))

namespace {

constexpr std::array schema_fields{"response_format", R"("text":{"format")", "output_config", "responseJsonSchema"};

const char* schema_field(Protocol protocol) { return schema_fields.at(static_cast<std::size_t>(protocol)); }

ToolCall answer_call(std::string arguments) { return {"answer", "final_answer", std::move(arguments)}; }
ToolCall add_call() { return {"sum", "add", R"({"a":1,"b":2})"}; }

FunctionCallingAgent agent_without_native_output(const ScriptedServer& server, Protocol protocol) {
  const std::string spec = spec_of(protocol);
  Provider provider = find_provider(spec.substr(0, spec.find(':')));
  provider.quirks.native_output = NativeOutput::never;
  return FunctionCallingAgent({.llm = make_llm(provider, "m", options_for(server)), .tools = {add_tool()}});
}

TEST(TypedAnswers, UseEachProtocolsOwnFormatAndAreCorrected) {
  for (const Protocol protocol : all_protocols) {
    const ScriptedServer server({whole_reply(protocol, {.text = R"({"total":2.5})"}),
                                 whole_reply(protocol, {.text = R"({"total":3,"note":null})"})});
    const auto result = wait(FunctionCallingAgent({.llm = llm_at(server, spec_of(protocol))}).run<Sum>("Add"));
    EXPECT_EQ(result.value.total, 3);
    EXPECT_EQ(result.value.note, std::nullopt);
    EXPECT_THAT(server.requests().at(0).body, AllOf(HasSubstr(schema_field(protocol)), Not(HasSubstr("final_answer"))));
    EXPECT_THAT(server.requests().at(1).body, HasSubstr("total: expected an integer"));
  }
}

TEST(TypedAnswers, UseAToolOtherwiseAndAreCorrected) {
  for (const Protocol protocol : all_protocols) {
    const ScriptedServer server({whole_reply(protocol, {.calls = {add_call()}}),
                                 whole_reply(protocol, {.calls = {answer_call("{}")}, .signature = "s"}),
                                 whole_reply(protocol, {"Here.", {answer_call(R"({"total":"3","note":"easy"})")}})});
    const auto result = wait(agent_without_native_output(server, protocol).run<Sum>("Add"));
    EXPECT_EQ(result.value.total, 3);
    EXPECT_EQ(result.output, R"({"total":3,"note":"easy"})");
    EXPECT_THAT(server.requests().at(0).body, AllOf(HasSubstr("final_answer"), Not(HasSubstr(schema_field(protocol)))));
    EXPECT_THAT(server.requests().at(2).body, HasSubstr("does not fit the schema"));
    check_calls_are_answered(result.messages);
  }
}

TEST(TypedAnswers, TheToolServesWhereTheModelCannotTakeTheSchema) {
  const auto is_native = [](const char* spec, const std::vector<Tool>& tools) {
    const Protocol protocol =
        find_provider(std::string_view(spec).substr(0, std::string_view(spec).find(':'))).protocol;
    const ScriptedServer server({whole_reply(protocol, {.text = R"({"total":3})"})}, {.tls = false});
    wait(FunctionCallingAgent({.llm = llm_at(server, spec), .tools = tools}).run<Sum>("Add"));
    return server.requests().at(0).body.find("final_answer") == std::string::npos;
  };
  EXPECT_TRUE(is_native("openai:gpt-4.1", {add_tool()}));
  EXPECT_TRUE(is_native("anthropic:claude-haiku-4-5", {add_tool()}));
  EXPECT_FALSE(is_native("gemini:m", {add_tool()}));
  EXPECT_FALSE(is_native("deepseek:m", {}));
  EXPECT_FALSE(is_native("openai:gpt-4-turbo", {}));
  EXPECT_FALSE(is_native("anthropic:claude-sonnet-4-20250514", {}));
}

TEST(TypedAnswers, AnAnswerBesideOtherCallsIsDroppedButItsSignatureIsNot) {
  for (const Protocol protocol : all_protocols) {
    const ScriptedServer server(
        {whole_reply(protocol, {.calls = {answer_call(R"({"total":0})"), add_call()}, .signature = "signed"}),
         whole_reply(protocol, {.calls = {answer_call(R"({"total":3})")}})});
    EXPECT_EQ(wait(agent_without_native_output(server, protocol).run<Sum>("Add")).value.total, 3);
    const auto entries = entries_of(protocol, server.requests().at(1).json());
    EXPECT_EQ(std::ranges::count(entries, "call", &WireEntry::kind), 1);
    EXPECT_THAT(entries, Contains(WireEntry{"signature", "", "signed"}));
  }
}

TEST(TypedAnswers, CorrectionsAreBounded) {
  const ScriptedServer server({chat_text("Three, I think.")});
  const FunctionCallingAgent agent({.llm = llm_at(server), .limits = {.max_corrections = 2}});
  EXPECT_EQ(failure_of(agent.run<Sum>("Add")).code(), ErrorCode::invalid_output);
  EXPECT_EQ(server.request_count(), 3);
}

TEST(TypedAnswers, ACutAnswerIsAFailureEvenIfItParses) {
  ScriptedTurn cut = call("final_answer", R"({"total":3})");
  cut.reply.finish = FinishReason::length;
  EXPECT_EQ(failure_of(FunctionCallingAgent({.llm = scripted_llm(cut)}).run<Sum>("Add")).code(), ErrorCode::truncated);
}

TEST(TypedAnswers, AToolOfTheHostKeepsItsName) {
  const auto llm = scripted_llm(call("final_answer"), call("final_answer_", R"({"total":3})"));
  const FunctionCallingAgent agent({.llm = llm, .tools = {make_tool("final_answer", "Mine.", [] { return 42; })}});
  const auto result = wait(agent.run<Sum>("Add"));
  EXPECT_EQ(result.value.total, 3);
  EXPECT_EQ(result_text(parts_of<ToolResult>(result.messages.at(2).parts()).at(0)->content), "42");
}

TEST(TypedAnswers, StepsShareOneListOfToolsUntilTheSchemaChanges) {
  const auto llm = scripted_llm(call("add", R"({"a":1,"b":2})"), call("final_answer", R"({"total":3})"));
  const FunctionCallingAgent agent({.llm = llm, .tools = {add_tool()}});
  wait(agent.run<Sum>("Add"));
  const auto other = std::make_shared<ToolSpec>(ToolSpec{"other", "Anything.", Schema(json_of("{}"))});
  wait(agent.run("Add", RunSettings().output(other)));
  const auto requests = llm->requests();
  EXPECT_EQ(requests.at(0).tools.all().data(), requests.at(1).tools.all().data());
  EXPECT_THAT(requests.at(2).tools.all().back().description, HasSubstr("Anything."));
}

TEST(TypedAnswers, ReActAsksInThePromptAndCorrects) {
  const ScriptedServer server({chat_text("Thought: Add.\nAction: add\nAction Input: {\"a\":1,\"b\":2}"),
                               chat_text("Final Answer: three"),
                               chat_text("Final Answer: ```json\n{\"total\":3}\n```")});
  const auto result = wait(ReActAgent({.llm = llm_at(server), .tools = {add_tool()}}).run<Sum>("Add"));
  EXPECT_EQ(result.value.total, 3);
  EXPECT_EQ(result.steps, 3);
  EXPECT_THAT(server.requests().at(0).body,
              AllOf(HasSubstr("total"), Not(HasSubstr("response_format")), Not(HasSubstr(R"("tools")"))));
}

}  // namespace
}  // namespace libagent::testing::typed_answers
