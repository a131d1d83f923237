#include "agent/loop/leaked_call.hpp"
#include "unit/providers/support.hpp"

namespace libagent::testing::codecs {
namespace {

constexpr std::array leaked_calls{
    "<tool_call>\n{\"name\": \"add\", \"arguments\": {\"a\": 1}}\n</tool_call>",
    R"(<tool_call>{"name": "unknown", "argum)",
    "{\"name\": \"unknown\", \"arguments\": {}}\n</tool_call>",
    "<tool_call>\n<function=add>\n<parameter=a>\n1\n</parameter>\n</function>\n</tool_call>",
    "<function=add>\n<parameter=a>\n1\n</parameter>\n</function>\n</tool_call>",
    R"(<function=add>{"a": 1}</function>)",
    R"([TOOL_CALLS][{"name": "add", "arguments": {"a": 1}}])",
    R"([TOOL_CALLS]add[ARGS]{"a": 1})",
    R"(<|python_tag|>brave_search.call(query="sum"))",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>add\n```json\n{}\n```<｜tool▁call▁end｜>",
    "<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"add\">\n</｜DSML｜invoke>",
    "<｜DSML｜invoke name=\"add\">\n</｜DSML｜invoke>",
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.add:0<|tool_call_argument_begin|>{}<|tool_call_end|>",
    "<tool_call>add\n<arg_key>a</arg_key>\n<arg_value>1</arg_value>\n</tool_call>",
    "add<arg_key>a</arg_key><arg_value>1</arg_value>",
    R"(<|start|>assistant<|channel|>commentary to=functions.add <|constrain|>json<|message|>{"a":1}<|call|>)",
    R"(assistantcommentary to=functions.add json{"a":1})",
    "<function_calls>\n<invoke name=\"add\">\n<parameter name=\"a\">1</parameter>\n</invoke>\n</function_calls>",
    "<invoke name=\"add\">\n<parameter name=\"a\">1</parameter>\n</invoke>",
    "<minimax:tool_call>\n<invoke name=\"add\">\n</invoke>\n</minimax:tool_call>",
    "<|tool_call>call:add{a:1}<tool_call|>",
    "tool_code\nprint(default_api.add(a=1))",
    R"({"name": "add", "arguments": {"a": 1}})",
    R"({"type": "function", "name": "add", "parameters": {"a": 1}})",
    R"([{"arguments": {"a": 1}, "name": "add"}])",
    R"({"tool_calls": [{"id": "1", "type": "function", "function": {"name": "add", "arguments": "{}"}}]})",
    "<function name=\"add\">\n<parameter name=\"a\">1</parameter>\n</function>",
    "[add(a=1, b=2)]",
    "<add>\n<a>1</a>\n</add>"};

bool is_leaked(const std::string& text) {
  return contains_leaked_call(text, ToolSpecs({spec_with(R"({"type":"object"})", "add")}));
}

TEST(LeakedCalls, AreFoundAloneAndAfterAPreamble) {
  for (const std::string call : leaked_calls) {
    for (const char* preamble :
         {"", "Let me check the `sum` in that format:\n\n", "Ich rechne nach.\n", "Let me read the example file.\n",
          "I need the format first.\n", "<think>Hmm.</think>"})
      EXPECT_TRUE(is_leaked(preamble + call)) << preamble << call;
  }
  for (const char* text : {R"(One moment.<tool_call>{"name": "add"}</tool_call> I will report the result.)",
                           "Sure.\n```tool_code\nadd(a=1)\n```", "```json\n{\"name\": \"add\", \"arguments\": {}}\n```",
                           "I'll add them:\n```xml\n<tool_call>{\"name\": \"add\"}</tool_call>\n```"})
    EXPECT_TRUE(is_leaked(text)) << text;
}

TEST(LeakedCalls, AQuotedOrExplainedCallIsAnAnswer) {
  for (const std::string call : leaked_calls) {
    EXPECT_FALSE(is_leaked("Here it is:\n````\n" + call + "\n````\nThe server parses it.")) << call;
    EXPECT_FALSE(is_leaked("Let me show you an example:\n````\n" + call + "\n````")) << call;
    EXPECT_FALSE(is_leaked(json_text(json::object{{"markup", call}}))) << call;
  }
  for (const char* text :
       {"<tool_call> is the tag that opens a call, and the call ends with </tool_call>",
        "[TOOL_CALLS] and <|python_tag|> are special tokens.", "Use `<function=add>{\"a\": 1}</function>`.",
        "A call looks like this:\n<tool_call>{\"name\": \"add\"}</tool_call>",
        R"(The log has <tool_call>{"name": "add"}</tool_call> in line 3.)",
        "> <tool_call>{\"name\": \"add\"}</tool_call>\n\nThat is valid.",
        R"(<think><tool_call>{"name": "add"}</tool_call> is not needed.</think>It is 3.)",
        R"({"name": "Ada", "arguments": ["first"]})", R"({"name": "add", "description": "A sum.", "parameters": {}})",
        R"({"log": [{"name": "add", "arguments": {}}]})", "add(a=1, b=2) returns 3 (three)",
        "Your config:\n\n<function name=\"foo\">\n  <parameter name=\"x\">1</parameter>\n</function>"})
    EXPECT_FALSE(is_leaked(text)) << text;
}

TEST(LeakedCalls, TheModelIsAskedAgainOnEveryProtocol) {
  for (const Protocol protocol : all_protocols) {
    for (const auto make_reply : {whole_reply, streamed_reply}) {
      const ScriptedServer server(
          {make_reply(protocol, {.text = leaked_calls[0]}), make_reply(protocol, {.text = "3"})});
      const FunctionCallingAgent agent({.llm = llm_at(server, spec_of(protocol)), .tools = {add_tool()}});
      EXPECT_EQ(wait(agent.run("1 + 2?")).output, "3");
      EXPECT_THAT(server.requests().at(1).body, HasSubstr("no tool ran"));
    }
  }
}

TEST(LeakedCalls, AReActFinalAnswerMayLookLikeACall) {
  const std::string call = leaked_calls[0];
  const ReActAgent agent({.llm = scripted_llm(say("Final Answer: " + call)), .tools = {add_tool()}});
  EXPECT_EQ(wait(agent.run("Write a call.")).output, call);
}

struct NamedCall {
  std::string name;
  std::string arguments;
};
BOOST_DESCRIBE_STRUCT(NamedCall, (), (name, arguments))

TEST(LeakedCalls, ATypedAnswerMayLookLikeACall) {
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(say(R"({"name":"add","arguments":"1, 2"})")), .tools = {add_tool()}});
  EXPECT_EQ(wait(agent.run<NamedCall>("Describe the call.")).value.arguments, "1, 2");
}

}  // namespace
}  // namespace libagent::testing::codecs
