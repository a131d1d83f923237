#include "agent/react/reader.hpp"
#include "support/fixtures.hpp"

namespace libagent::testing {
namespace {

struct HeardText final : ReplyObserver {
  void on_text(std::string_view delta) override { text += delta; }
  void on_reasoning(std::string_view delta) override { reasoning += delta; }
  void on_thought(std::string_view whole) override { thought += whole; }
  void on_restart() override { text = reasoning = thought = ""; }

  std::string text;
  std::string reasoning;
  std::string thought;
};

std::string read_in_pieces(std::string_view text, std::size_t size, FinishReason finish) {
  HeardText heard;
  ReActReader reader(heard);
  for (std::size_t at = 0; at < text.size(); at += size) reader.on_text(text.substr(at, size));
  Reply reply{.parts = {Text{std::string(text)}}, .finish = finish};
  reader.rewrite(reply);
  if (!reply.correction.empty()) return "unusable";
  const std::string before = (heard.reasoning.empty() ? "" : "<" + heard.reasoning + ">") + "[" + heard.thought + "]";
  const auto calls = reply.tool_calls();
  EXPECT_EQ(heard.text, calls.empty() ? reply.text() : "");
  return before + (calls.empty() ? reply.text() : calls[0]->name + calls[0]->arguments);
}

// `<reasoning>[thought]` and the answer or the call, which must be the same for pieces of every size.
std::string react_reading(std::string_view text, FinishReason finish = FinishReason::stop) {
  const std::string whole = read_in_pieces(text, text.size(), finish);
  for (std::size_t size = 1; size < text.size(); ++size) EXPECT_EQ(read_in_pieces(text, size, finish), whole) << size;
  return whole;
}

}  // namespace

TEST(ReActText, WrappingIsStrippedButNothingInsideAValue) {
  EXPECT_EQ(react_reading("Thought: t\nAction: f\nAction Input: {\"x\": \"**a** `b` <think>\"}"),
            "[t]f{\"x\": \"**a** `b` <think>\"}");
  EXPECT_EQ(react_reading("**Thought:** t\n\n**Action**: `f`\n\n**Action Input:**\n```json\n{\n\"x\": 1\n}\n```"),
            "[t]f{\n\"x\": 1\n}");
  EXPECT_EQ(react_reading("```\r\nThought: t\r\nAction: f\r\nAction Input: `{}`\r\n```"), "[t]f{}");
  EXPECT_EQ(react_reading("### action:\nf\n### action input:\n{}"), "[]f{}");
  EXPECT_EQ(react_reading("Action: f({\"x\":1})"), "[]f{\"x\":1}");
  EXPECT_EQ(react_reading("```text\nThought: t\nFinal Answer: `a` b\n```\n"), "[t]`a` b");
  EXPECT_EQ(react_reading("**Final Answer:** **a** b"), "[]**a** b");
  EXPECT_EQ(react_reading("**Final Answer: 42**"), "[]42");
}

TEST(ReActText, ColonsMayBeFullWidthAndTheThoughtLabelMissing) {
  EXPECT_EQ(react_reading("需要查询。\nAction：f\nAction Input：{\"x\":\"：\"}"), "[需要查询。]f{\"x\":\"：\"}");
  EXPECT_EQ(react_reading("Final Answer：天气：晴。"), "[]天气：晴。");
}

TEST(ReActText, OnlyTheFirstActionCounts) {
  EXPECT_EQ(react_reading("Action: f\nThought: t\nmore\nAction Input: {\"x\":1}"), "[]f{\"x\":1}");
  const auto* text =
      "Action: f\nAction Input: {\"x\":1}\nObservation: 40\nAction: g\nAction Input: {}\nFinal Answer: 40";
  EXPECT_EQ(react_reading(text), "[]f{\"x\":1}");
  EXPECT_EQ(react_reading(text, FinishReason::length), "[]f{\"x\":1}");
}

TEST(ReActText, AnActionMayHaveNoInput) {
  for (const char* text : {"Action: now", "Action: now()\nObservation: 9",
                           "Action: now\nAction Input:", "Action: now\nAction Input: None"}) {
    EXPECT_EQ(react_reading(text), "[]now{}");
    EXPECT_EQ(react_reading(text, FinishReason::length), "unusable") << "the input may have been cut off";
  }
  EXPECT_EQ(react_reading("Thought: t\nAction: None\nAction Input: N/A\nFinal Answer: a"), "[t]a");
}

TEST(ReActText, DraftsInThinkTagsAreReasoning) {
  EXPECT_EQ(react_reading("<think>\nAction: g\nFinal Answer: no\n</think>Action: f"),
            "<\nAction: g\nFinal Answer: no\n>[]f{}");
  EXPECT_EQ(react_reading("Final Answer: draft\n</think>\nFinal Answer: a"), "[]a");
  EXPECT_EQ(react_reading("<think>Final Answer: draft"), "unusable");
  EXPECT_EQ(react_reading("Action: f\nAction Input: {}\nNo need.</think>\nFinal Answer: a"), "[]a");
  EXPECT_EQ(react_reading("Final Answer: end with\n</think>\nthere"), "[]end with\n</think>\nthere");
  EXPECT_EQ(react_reading("Thought: a <think> tag\nFinal Answer: a"), "[a <think> tag]a");
}

TEST(ReActText, LabelsCountOnlyAtTheStartOfALineAndAllAfterTheAnswersIsTheAnswer) {
  EXPECT_EQ(react_reading("Thought: no Action: is needed\nFinal Answer:\n```\nAction: f\n<think>\n</think>\n```\n"),
            "[no Action: is needed]```\nAction: f\n<think>\n</think>\n```");
  EXPECT_EQ(react_reading("Actions: none\nFinal Answer: a\n\n b "), "[Actions: none]a\n\n b");
}

TEST(ReActText, WhatCannotBeReadIsNeverGuessed) {
  for (const char* text : {"Thought: I should look.", "Just text.", "Action: f\nAction Input: {\"x\": 1",
                           "Action: f\nAction Input: Lisbon", "Action: f\nInput: {\"x\": 1}", "Action:"}) {
    EXPECT_EQ(react_reading(text), "unusable") << text;
  }
}

TEST(ReActAgent, DescribesItsToolsKeepsItsRulesAndDropsInventedStepsFromTheHistory) {
  const auto llm = scripted_llm(say("Thought: Add.\nAction: add\nAction Input: {\"a\":1,\"b\":2}\nObservation: 9"),
                                say("Thought: Done.\nFinal Answer: It is 3."));
  const auto streamed =
      collect(ReActAgent({.llm = llm, .tools = {add_tool()}, .system_prompt = "Be a pirate."}).stream("q"));
  EXPECT_THAT(streamed.types(),
              ElementsAre("thought", "usage", "action", "observation", "thought", "text_delta", "usage", "answer"));
  EXPECT_THAT(streamed.all<TextDelta>(), SizeIs(3)) << "the answer streams as it comes";
  EXPECT_EQ(streamed.text(), "It is 3.");

  const Request request = llm->requests().at(1);
  EXPECT_TRUE(request.tools.empty());
  EXPECT_EQ(request.messages.at(0).text(), "Be a pirate.");
  EXPECT_EQ(request.messages.at(2).text(), "Thought: Add.\nAction: add\nAction Input: {\"a\":1,\"b\":2}");
  EXPECT_EQ(request.messages.at(3).text(), "Observation: 3");
  EXPECT_THAT(request.messages.at(4).text(),
              AllOf(HasSubstr("You have these tools:\n\nadd: Add two integers."), HasSubstr("Final Answer:")));
}

TEST(ReActAgent, DoesNotTakeAnAnswerInPlaceOfARequiredCall) {
  const auto llm = scripted_llm(say("Final Answer: guessed"), say("Action: add\nAction Input: {\"a\":1,\"b\":2}"),
                                say("Final Answer: 3"));
  const ReActAgent agent({.llm = llm, .tools = {add_tool()}, .settings = {.tool_choice = ToolChoice::required()}});
  EXPECT_EQ(wait(agent.run("q")).output, "3");
}

TEST(ReActAgent, AsksAgainWithinBoundsAndNeverAnswersWithAThought) {
  const auto llm = scripted_llm(say("Thought: Hm."), say("Final Answer: a"));
  EXPECT_EQ(wait(ReActAgent({.llm = llm}).run("q")).output, "a");
  EXPECT_EQ(llm->requests().at(1).messages.at(2).text(), "Thought: Hm.");
  EXPECT_EQ(failure_of(ReActAgent({.llm = scripted_llm(say("Thought: Hm."))}).run("q")).code(),
            ErrorCode::invalid_output);
}

}  // namespace libagent::testing
