// What the next request says of the calls that an inner agent made before it failed or was stopped.
#include "support/fixtures.hpp"

namespace libagent::testing::child_calls {
namespace {

class ChildCalls : public ::testing::Test {
 protected:
  static std::string get_result_texts(const Request& request) {
    std::string text;
    for (const Message& message : request.messages) {
      for (const auto* result : parts_of<ToolResult>(message.parts())) text += result_text(result->content);
    }
    return text;
  }

  static ScriptedTurn call_refund() { return call("refund", R"({"euros":7})"); }
  static ScriptedTurn call_billing() { return call("billing", R"({"task":"Refund it."})"); }
  static ScriptedTurn fail_after_text() {
    ScriptedTurn turn = say("half an answer");
    turn.error = Error(ErrorCode::overloaded, "provider down");
    return turn;
  }

  static Agent make_billing(LLM llm, Tool tool) {
    return FunctionCallingAgent(
        {.llm = std::move(llm), .tools = {std::move(tool), add_tool()}, .name = "billing", .description = "Refunds."});
  }

  const Tool refund = make_tool("refund", "", [](int /*euros*/) { return std::string("RECEIPT"); }, arg("euros"));
  const Memory memory = make_in_memory_store();
};

asio::awaitable<void> disconnect_after_first_event(Agent agent, RunSettings settings) {
  auto events = agent.stream("", std::move(settings));
  co_await events.next();
  co_await events.close();
}

asio::awaitable<std::string> refund_slowly(int /*euros*/) {
  co_await sleep_for(20ms);
  co_return "RECEIPT";
}

}  // namespace

TEST_F(ChildCalls, AreListedInTheErrorOfAnAgentToolWithoutTheirResults) {
  const auto llm = scripted_llm(call_billing(), say("done"));
  const Agent billing = make_billing(scripted_llm(call_refund(), call("add"), fail_after_text()), refund);
  wait(FunctionCallingAgent({.llm = llm, .tools = {billing.as_tool()}}).run("q"));
  EXPECT_EQ(get_result_texts(llm->requests().at(1)),
            "Error: provider down\nThe agent's tool calls:\n- refund {\"euros\":7} succeeded\n- add {} failed");
}

TEST_F(ChildCalls, AreListedInAWorkersReport) {
  const auto llm = scripted_llm(call("delegate", R"({"tasks":[{"worker":"billing","task":"t"}]})"), say("done"));
  const Agent billing = make_billing(scripted_llm(call_refund(), fail_after_text()), refund);
  wait(HandoffChain(FunctionCallingAgent({.llm = llm}), {billing}, 2).run("q"));
  EXPECT_THAT(get_result_texts(llm->requests().at(1)), HasSubstr("- refund {\"euros\":7} succeeded"));
}

TEST_F(ChildCalls, OfAFailedCrewAreShownToTheNextTurn) {
  const auto llm = scripted_llm(call_refund(), fail_after_text(), say("done"));
  const Crew crew({make_billing(llm, refund)}, 1, nullptr, {.memory = memory});
  const RunError error = failure_of(crew.run("Refund it.", RunSettings().session_id("s")));
  EXPECT_EQ(error.partial().output, "half an answer");
  EXPECT_THAT(error.what(), Not(HasSubstr("euros")));
  wait(crew.run("Did it work?", RunSettings().session_id("s")));
  EXPECT_THAT(llm->requests().at(2).messages.back().text(), HasSubstr("- refund {\"euros\":7} succeeded"));
}

TEST_F(ChildCalls, ThatAwaitedApprovalAreListedAsNotMade) {
  const auto llm = scripted_llm(call_billing(), say("done"));
  const Agent billing = make_billing(scripted_llm(call_refund()), with_approval(refund));
  const FunctionCallingAgent agent({.llm = llm, .tools = {billing.as_tool()}, .memory = memory});
  const auto paused = failure_of<RunPaused>(agent.run("q", RunSettings().session_id("s")));
  wait(Runs(memory).abandon(paused.run_id()));
  wait(agent.run("next", RunSettings().session_id("s")));
  EXPECT_THAT(get_result_texts(llm->requests().at(1)), HasSubstr("- refund {\"euros\":7} was not made"));
}

TEST_F(ChildCalls, EndWithTheApprovedCallAfterADisconnect) {
  const auto llm = scripted_llm(call_billing(), say("done"));
  const auto billing_llm = scripted_llm(call_refund(), call("add", R"({"a":1,"b":2})"), say("done"));
  const Agent billing = make_billing(billing_llm, with_approval(make_tool("refund", "", refund_slowly, arg("euros"))));
  const FunctionCallingAgent agent({.llm = llm, .tools = {billing.as_tool()}, .memory = memory});
  const auto paused = failure_of<RunPaused>(agent.run("q", RunSettings().session_id("s")));
  wait(disconnect_after_first_event(agent, RunSettings().resume(paused.run_id()).approve(paused.calls()[0].call_id)));
  EXPECT_THAT(billing_llm->requests(), SizeIs(1));
  wait(agent.run("next", RunSettings().session_id("s")));
  EXPECT_THAT(get_result_texts(llm->requests().at(1)), HasSubstr("- refund {\"euros\":7} succeeded"));
}

}  // namespace libagent::testing::child_calls
