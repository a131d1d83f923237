// The list of an inner agent's calls stays complete under limits, compaction and withholding.
#include "conversation_support.hpp"

namespace libagent::testing::call_reports {
namespace {

class CallReport : public ConversationTest {
 protected:
  static constexpr int order_count = 40;

  static std::string make_order(int index) { return std::to_string(index) + "-" + std::string(300, 'o'); }
  static std::string format_arguments(const std::string& order) { return R"({"value":")" + order + "\"}"; }

  // Refunds each order, and then takes the turn `last`.
  Agent make_billing(const ScriptedTurn& last = fail(Error(ErrorCode::overloaded, std::string(5000, 'e')))) const {
    std::vector<ScriptedTurn> refunds;
    refunds.reserve(order_count);
    for (int index = 0; index < order_count; ++index)
      refunds.push_back(call("refund", format_arguments(make_order(index))));
    return FunctionCallingAgent(
        {.llm = scripted_llm(together(refunds), last), .tools = config.tools, .name = "billing"});
  }

  // Returns the result that a parent with `config` gets for one call of `inner`.
  std::string get_reported_text(const Runner& inner) {
    const auto llm = scripted_llm(call("billing", R"({"task":"t"})"), say("done"));
    AgentConfig parent = config;
    parent.llm = llm;
    parent.tools = {inner.as_tool("billing", "Refunds.")};
    wait(FunctionCallingAgent(parent).run("q"));
    const Message results = llm->requests().at(1).messages.back();
    return result_text(parts_of<ToolResult>(results.parts()).at(0)->content);
  }

  static void expect_every_call(const std::string& text, bool has_complete_arguments) {
    for (int index = 0; index < order_count; ++index) {
      const std::string entry = "- refund " + format_arguments(make_order(index)) + " succeeded";
      EXPECT_NE(text.find(has_complete_arguments ? entry : entry.substr(0, 40)), std::string::npos) << index;
    }
  }

  std::string get_next_transcript(const Crew& crew) {
    wait(crew.run("Hello.", RunSettings().session_id("s")));
    return requests.back().messages.back().text();
  }
};

TEST_F(CallReport, FollowsTheTimeoutOfAnInnerAgent) {
  ManualClock clock;
  ScriptedTurn stalled = say("never");
  stalled.delay = 2h;
  const auto llm = scripted_llm(call("billing", R"({"task":"t"})"), say("done"));
  const FunctionCallingAgent parent({.llm = llm, .tools = {with_timeout(make_billing(stalled).as_tool(), 1h)}});
  asio::io_context context;
  parent.async_run(context.get_executor(), "q",
                   [](const std::exception_ptr& /*error*/, const RunResult& /*result*/) {});
  while (refund_count < order_count) context.run_one();
  context.poll();
  clock.advance_time(1h);
  context.run();
  expect_every_call(result_text(parts_of<ToolResult>(llm->requests().at(1).messages.back().parts()).at(0)->content),
                    true);
}

TEST_F(CallReport, HasEveryCallAlthoughTheErrorIsTruncated) {
  const std::string text = get_reported_text(make_billing());
  expect_every_call(text, true);
  EXPECT_THAT(text, HasSubstr("[cut: 4096 of 5007 bytes shown]"));
}

TEST_F(CallReport, LosesArgumentsButNoCallToTheOutputLimit) {
  config.limits.max_tool_error_bytes = 100;
  config.limits.max_tool_output_bytes = 5000;
  const std::string text = get_reported_text(make_billing());
  expect_every_call(text, false);
  EXPECT_LT(text.size(), 5200U);
  EXPECT_TRUE(text.ends_with("[cut] succeeded"));
}

TEST_F(CallReport, KeepsEveryCallInAnExcerpt) {
  config.context.max_tokens = 500;
  const std::string text = get_reported_text(make_billing());
  expect_every_call(text, false);
  EXPECT_LT(text.size(), 6000U);
}

TEST_F(CallReport, FollowsTheTextOfAnErrorFormatter) {
  config.format_tool_error = [](const Action& /*action*/, const std::exception_ptr& /*error*/) { return "It failed."; };
  const std::string text = get_reported_text(make_billing());
  EXPECT_TRUE(text.starts_with("It failed.\n"));
  expect_every_call(text, true);
}

TEST_F(CallReport, IncludesTheCallsOfFailedAgentsAtAnyDepth) {
  const ScriptedTurn outage = fail(Error(ErrorCode::overloaded, "down"));
  const FunctionCallingAgent caller({.llm = scripted_llm(call("billing", R"({"task":"t"})"), outage),
                                     .tools = {make_billing().as_tool("billing", "")}});
  expect_every_call(get_reported_text(caller), true);
  const FunctionCallingAgent supervisor(
      {.llm = scripted_llm(call("delegate", R"({"tasks":[{"worker":"billing","task":"t"}]})"), outage)});
  expect_every_call(get_reported_text(HandoffChain(supervisor, {make_billing()})), true);
}

TEST_F(CallReport, OfACrewsMemberStaysVisibleAfterThatMemberRejectsItsInput) {
  const Crew failing({make_billing(fail(Error(ErrorCode::filtered, "rejected")))}, 1, nullptr, {.memory = memory});
  failure_of(failing.run("POISON", RunSettings().session_id("s")));
  const std::string transcript =
      get_next_transcript(Crew({FunctionCallingAgent(config)}, 1, nullptr, {.memory = memory}));
  expect_every_call(transcript, true);
  EXPECT_THAT(transcript, Not(HasSubstr("POISON")));
}

TEST_F(CallReport, OfACrewsMemberStaysVisibleAfterAnotherRejectsItsContribution) {
  AgentConfig crew_config{.memory = memory};
  crew_config.hooks.after_tool = [](const ToolUse& /*use*/, ToolOutput& output) { output = "<" + output.text() + ">"; };
  const Runner member = FunctionCallingAgent(config);
  reject_text("POISON", ErrorCode::filtered);
  failure_of(
      Crew({make_billing(say("POISON")), member}, 2, nullptr, crew_config).run("q", RunSettings().session_id("s")));
  expect_every_call(get_next_transcript(Crew({member}, 1, nullptr, crew_config)), true);
}

TEST_F(CallReport, KeepsTheToolAndTheStatusIfTheArgumentsAreRejected) {
  const FunctionCallingAgent failing(
      {.llm = scripted_llm(call("refund", format_arguments("POISON")), fail(Error(ErrorCode::filtered, "rejected"))),
       .tools = config.tools});
  failure_of(Crew({failing}, 1, nullptr, {.memory = memory}).run("q", RunSettings().session_id("s")));
  reject_text("POISON", ErrorCode::filtered);
  const Crew crew({FunctionCallingAgent(config)}, 1, nullptr, {.memory = memory});
  for (int turn = 0; turn < 2; ++turn) EXPECT_THAT(get_next_transcript(crew), HasSubstr("\n- refund succeeded"));
}

TEST(CancelledCrew, KeepsTheStreamedTextOfItsMemberAtAnyDepth) {
  class StallingLLM final : public BaseLLM {
   public:
    std::string name() const override { return "stalling"; }
    asio::awaitable<Reply> complete(const Request& /*request*/, ReplyObserver& observer) override {
      observer.on_text("half an answer");
      co_await sleep_for(Duration::max());
      co_return Reply();
    }
  };
  const Runner inner = Crew({FunctionCallingAgent({.llm = std::make_shared<StallingLLM>()})}, 1);
  for (const Runner& crew : {inner, Runner(Crew({inner}, 1))}) {
    const auto stop_at_text = [](const Event& event) {
      if (std::holds_alternative<TextDelta>(event.payload)) throw std::runtime_error("stop");
    };
    EXPECT_EQ(failure_of(crew.run("q", RunSettings().on_event(stop_at_text))).partial().output, "half an answer");
  }
}

}  // namespace
}  // namespace libagent::testing::call_reports
