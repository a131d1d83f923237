#include "support/fixtures.hpp"

namespace libagent::testing::hooks {
namespace {

const char* const one_and_two = R"({"a":1,"b":2})";

Hooks replacing_the_reply(const std::string& text) {
  return {.after_model = [text](const Request&, Reply& reply) {
    if (reply.tool_calls().empty()) reply.parts.assign(1, Text{text});
  }};
}

TEST(ModelHooks, ChangeTheRequestAndTheReply) {
  const auto model = scripted_llm(say("draft"));
  Hooks hooks = replacing_the_reply("final");
  hooks.before_model = [](Request& request) -> asio::awaitable<void> {
    co_await sleep_for(1ms);
    request.messages.push_back(Message::system("Be brief."));
  };
  EXPECT_EQ(wait(with_hooks(model, hooks).complete("Hi")).text(), "final");
  EXPECT_EQ(model->requests().at(0).messages.back().text(), "Be brief.");
}

TEST(ModelHooks, AVetoedRequestIsNeverSent) {
  const auto model = scripted_llm(say("unseen"));
  const FunctionCallingAgent agent(
      {.llm = model, .hooks = {.before_model = [](Request&) { throw Veto("off topic"); }}});
  const RunError error = failure_of(agent.run("Hi"));
  EXPECT_EQ(error.code(), ErrorCode::vetoed);
  EXPECT_THAT(error.what(), HasSubstr("off topic"));
  EXPECT_THAT(model->requests(), IsEmpty());
}

TEST(ModelHooks, AStreamSeesOnlyWhatTheHookPassed) {
  ScriptedTurn turn = say("Thought: a secret plan\nFinal Answer: a secret word");
  turn.reply.parts.emplace_back(Reasoning{"a secret reason"});
  const AgentConfig config{.llm = scripted_llm(turn), .hooks = replacing_the_reply("Nothing to see.")};
  for (const Agent& agent : std::vector<Agent>{FunctionCallingAgent(config), ReActAgent(config)}) {
    const Streamed streamed = collect(agent.stream("Hi"));
    EXPECT_EQ(streamed.text(), "Nothing to see.");
    for (const auto& event : streamed.events) EXPECT_THAT(json_text(to_json(event)), Not(HasSubstr("secret")));
  }
}

TEST(ModelHooks, AVetoedReplyIsNeitherStreamedNorKept) {
  const Hooks hooks{.after_model = [](const Request&, Reply&) { throw Veto("unsafe"); }};
  const Streamed streamed =
      collect(FunctionCallingAgent({.llm = scripted_llm(say("secret")), .hooks = hooks}).stream("Hi"));
  EXPECT_EQ(streamed.text(), "");
  EXPECT_EQ(streamed.error.value().code(), ErrorCode::vetoed);
  EXPECT_THAT(streamed.error->partial().messages, SizeIs(1));
}

TEST(ModelHooks, SeeAReActReplyAsCalls) {
  std::size_t calls = 0;
  const ReActAgent agent(
      {.llm = scripted_llm(say(std::string("Thought: Add.\nAction: add\nAction Input: ") + one_and_two),
                           say("Final Answer: 3")),
       .tools = {add_tool()},
       .hooks = {.after_model = [&](const Request&, Reply& reply) { calls += reply.tool_calls().size(); }}});
  const Streamed streamed = collect(agent.stream("Add."));
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(streamed.all<Thought>().at(0).text, "Add.");
  EXPECT_EQ(streamed.text(), "3");
}

TEST(ToolHooks, ChangeTheArgumentsAndTheOutput) {
  const Hooks hooks{.before_tool = [](ToolUse& use) { use.arguments["b"] = "10"; },
                    .after_tool = [](const ToolUse& use, ToolOutput& output) -> asio::awaitable<void> {
                      co_await sleep_for(1ms);
                      output = std::string(use.tool) + json_text(use.arguments) + " = " + output.text();
                    }};
  EXPECT_EQ(wait(with_hooks(add_tool(), hooks).call("1", 2)), R"(add{"a":1,"b":10} = 11)");
}

TEST(ToolHooks, ChangedArgumentsAreValidatedAgain) {
  const Tool tool = with_hooks(add_tool(), {.before_tool = [](ToolUse& use) { use.arguments["b"] = "many"; }});
  EXPECT_THAT(failure_of<InvalidArguments>(tool.call(1, 2)).what(), HasSubstr("b: expected an integer"));
}

TEST(ToolHooks, AVetoIsAnObservation) {
  int ran = 0;
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(call("erase"), call("add", one_and_two), say("Sorry.")),
       .tools = {make_tool("erase", "", [&] { ++ran; }), add_tool()},
       .hooks = {.before_tool =
                     [](ToolUse& use) {
                       if (use.tool == "erase") throw Veto("Not allowed.");
                     },
                 .after_tool = [](const ToolUse&, ToolOutput&) { throw Veto("Withheld."); }}});
  const Streamed streamed = collect(agent.stream("Go."));
  EXPECT_EQ(ran, 0);
  EXPECT_EQ(streamed.all<Observation>().at(0).text, "Error: Not allowed.");
  EXPECT_EQ(streamed.all<Observation>().at(1).text,
            "Error: add was called and may have taken effect, but its result is withheld: Withheld.");
  EXPECT_EQ(streamed.text(), "Sorry.");
}

TEST(AgentHooks, CoverEveryCallOfARunOnce) {
  const Tool outer = make_tool("outer", "", [](AgentContext& context) -> asio::awaitable<void> {
    context.add_tool(make_tool("added", "", [] {}));
    co_await context.call_tool("add", 1, 2);
    co_await context.llm().complete("Aside");
  });
  std::string seen;
  const FunctionCallingAgent agent({.llm = scripted_llm(call("outer"), say("aside"), call("added"), say("Done.")),
                                    .hooks = {.before_model = [&](Request&) { seen += "model "; },
                                              .before_tool = [&](ToolUse& use) { seen.append(use.tool) += ' '; }}});
  wait(AgentExecutor(agent, {outer}).invoke("Go.", RunSettings().add_tool(add_tool())));
  EXPECT_EQ(seen, "model outer add model model added model ");
}

}  // namespace
}  // namespace libagent::testing::hooks
