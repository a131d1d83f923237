// Which of the messages and tools that a call adds are kept.
#include "support/fixtures.hpp"

namespace libagent::testing::added_messages {
namespace {

TEST(AddedMessages, OnlyThoseOfTheLastAttemptOfARetriedToolAreKept) {
  int attempt = 0;
  const Tool flaky = make_tool("flaky", "", [&](AgentContext& context) {
    context.add_message(Message::user("attempt " + std::to_string(++attempt)));
    context.add_tool(make_tool("added", "", [number = attempt] { return "attempt " + std::to_string(number); }));
    if (attempt % 3 != 0) throw ToolError("busy");
  });
  const Tool retried = with_retry(idempotent(flaky), {.initial_delay = 0ms});
  const FunctionCallingAgent agent({.llm = scripted_llm(call("flaky"), call("added"), say("Done.")),
                                    .tools = {retried},
                                    .return_intermediate_steps = true});
  const RunResult result = wait(agent.run("q"));
  ASSERT_THAT(result.messages, SizeIs(7));
  EXPECT_EQ(result.messages[3].text(), "attempt 3");
  EXPECT_EQ(result.intermediate_steps.at(1).observation.text, "attempt 3");

  StandaloneContext context;
  wait(retried.invoke(json::object(), context));
  ASSERT_THAT(context.messages, SizeIs(1));
  EXPECT_EQ(context.messages[0].text(), "attempt 6");
}

TEST(AddedMessages, ATimeoutDiscardsMessagesAndToolsAndReleasesTheToolNames) {
  const Tool slow = make_tool("slow", "", [](AgentContext& context) {
    context.add_message(Message::user("An added message."));
    context.add_tool(make_tool("added", "", [] { return "discarded"; }));
    return sleep_for(1h);
  });
  const Tool nest = make_tool("nest", "", [](AgentContext& context) { return context.call_tool("slow"); });
  const Tool unlock = make_tool(
      "unlock", "", [](AgentContext& context) { context.add_tool(make_tool("added", "", [] { return "kept"; })); });
  for (const Tool& tool : {slow, nest}) {
    const Tool timed = with_timeout(tool, 5ms);
    const FunctionCallingAgent agent(
        {.llm = scripted_llm(call(tool.name()), call("unlock"), call("added"), say("Done.")),
         .tools = {timed, tool.name() == "slow" ? nest : slow, unlock},
         .return_intermediate_steps = true});
    const RunResult result = wait(agent.run("q"));
    EXPECT_THAT(result.messages, SizeIs(8));
    EXPECT_THAT(result.intermediate_steps.at(0).observation.text, HasSubstr("timed out"));
    EXPECT_EQ(result.intermediate_steps.at(2).observation.text, "kept");
  }
}

TEST(AddedMessages, ThoseOfAnInterruptedCallAreNotKeptWithAnotherCall) {
  int attempt = 0;
  const Tool slow = make_tool("slow", "", [&](AgentContext& context) {
    context.add_message(Message::user("attempt " + std::to_string(++attempt)));
    return sleep_for(attempt == 1 ? 1h : 0h);
  });
  const Tool quick = make_tool("quick", "", [](AgentContext& context) { context.add_message(Message::user("quick")); });
  const FunctionCallingAgent agent({.llm = scripted_llm(together({call("slow"), call("quick")}), say("Done.")),
                                    .tools = {idempotent(slow), quick},
                                    .memory = make_in_memory_store()});
  const auto stop_at_observation = [](const Event& event) {
    if (std::holds_alternative<Observation>(event.payload)) throw std::runtime_error("stop");
  };
  failure_of(agent.run("q", RunSettings().run_id("r").on_event(stop_at_observation)));
  std::vector<std::string> texts;
  for (const Message& message : wait(agent.resume("r")).messages) {
    if (message.role() == Role::user) texts.push_back(message.text());
  }
  EXPECT_THAT(texts, ElementsAre("q", "quick", "attempt 2"));
}

}  // namespace
}  // namespace libagent::testing::added_messages
