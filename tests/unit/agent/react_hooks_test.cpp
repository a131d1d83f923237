// Hooks on the model of a ReAct agent, below the adapter that writes the tools into the prompt.
#include "conversation_support.hpp"

namespace libagent::testing::react_hooks {
namespace {

class ReActModelHooks : public ::testing::Test {
 protected:
  RunResult run_agent(LLM hooked, ToolChoice choice = {}) {
    AgentConfig config{.llm = std::move(hooked), .tools = {add_tool(), refund}, .return_intermediate_steps = true};
    config.settings.tool_choice = std::move(choice);
    return wait(ReActAgent(config).run("q"));
  }

  static void remove_refund(Request& request) {
    EXPECT_THAT(request.tools.all(), SizeIs(2));
    request.tools = ToolSpecs({request.tools.all().front()});
  }

  std::string get_first_prompt() const {
    const Request request = llm->requests().at(0);
    EXPECT_TRUE(request.tools.empty());
    EXPECT_EQ(request.settings.tool_choice.mode, ToolChoice::Mode::automatic);
    return serialize_messages(request.messages);
  }

  int refund_count = 0;
  const Tool refund = make_tool("refund", "", [this] { return ++refund_count; });
  std::shared_ptr<ScriptedLLM> llm = scripted_llm(say("Action: refund\nAction Input: {}"), say("Final Answer: done"));
  const Hooks forbidding{.before_model = [](Request& request) { request.settings.tool_choice = ToolChoice::none(); }};
  const Hooks passing{.before_model = [](Request& /*request*/) {}};
};

TEST_F(ReActModelHooks, RemoveAToolThroughOtherWrappers) {
  const LLM hooked = with_hooks(llm, {.before_model = remove_refund});
  const RunResult result = run_agent(with_hooks(with_retry(hooked), passing));
  EXPECT_EQ(refund_count, 0);
  EXPECT_THAT(result.intermediate_steps.at(0).observation.text, HasSubstr("add"));
  EXPECT_THAT(get_first_prompt(), AllOf(HasSubstr("add: "), Not(HasSubstr("refund"))));
}

TEST_F(ReActModelHooks, ForbidAllToolsWithAToolChoiceOfNone) {
  EXPECT_EQ(run_agent(with_hooks(with_hooks(llm, passing), forbidding)).output, "done");
  EXPECT_EQ(refund_count, 0);
  EXPECT_THAT(get_first_prompt(), Not(HasSubstr("Action")));
}

TEST_F(ReActModelHooks, OverrideARequiredCall) {
  llm = scripted_llm(say("Final Answer: done"));
  EXPECT_EQ(run_agent(with_hooks(llm, forbidding), ToolChoice::required()).steps, 1);
}

TEST_F(ReActModelHooks, ThatChangeNothingLeaveTheToolsAndTheChoice) {
  run_agent(with_hooks(llm, passing), ToolChoice::required("refund"));
  EXPECT_EQ(refund_count, 1);
  EXPECT_THAT(get_first_prompt(), AllOf(HasSubstr("refund: "), HasSubstr("Start by using refund.")));
}

}  // namespace
}  // namespace libagent::testing::react_hooks
