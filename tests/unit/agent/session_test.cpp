#include "support/fixtures.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>

namespace libagent::testing {
namespace {

// Each message but the system's, as its text or the name of its call.
std::vector<std::string> texts_of(const std::vector<Message>& messages) {
  std::vector<std::string> texts;
  for (const auto& message : messages) {
    if (message.role() == Role::system) continue;
    const auto calls = parts_of<ToolCall>(message.parts());
    texts.push_back(message.role() == Role::tool ? "result" : message.text() + (calls.empty() ? "" : calls[0]->name));
  }
  return texts;
}

class SessionTest : public ::testing::Test {
 protected:
  // Answers "re Q", after one call if the query names a tool. Asked for a summary, it answers "summary N".
  ScriptedTurn answer(const Request& request) {
    check_calls_are_answered(request.messages);
    const Message& last = request.messages.back();
    if (last.text().starts_with("The summary so far")) {
      summarised.push_back(last.text());
      return say("summary " + std::to_string(summarised.size()));
    }
    EXPECT_THAT(request.messages.front().text(), HasSubstr("helpful assistant"));
    seen.push_back(texts_of(request.messages));
    if (seen.back().size() > model_capacity) return fail(Error(ErrorCode::context_too_long, "too long"));
    if (last.text() == "add") return call("add", R"({"a":1,"b":2})");
    if (last.text() == "hang") return call("hang");
    ScriptedTurn turn = say(last.role() == Role::tool ? "done" : "re " + last.text());
    turn.delay = 1ms;
    return turn;
  }

  Agent agent(ContextPolicy context = {}, RunLimits limits = {}) {
    return FunctionCallingAgent({.llm = scripted_llm([this](const Request& request) { return answer(request); }),
                                 .tools = {add_tool(), hang_tool()},
                                 .memory = memory,
                                 .context = std::move(context),
                                 .limits = limits});
  }

  void talk(const Agent& to, const std::vector<std::string>& queries) {
    for (const auto& text : queries) wait(to.run(text, {.session_id = "s"}));
  }

  std::vector<std::string> stored() const { return texts_of(wait(Sessions(memory).read("s"))); }

  Memory memory = make_in_memory_store();
  std::vector<std::vector<std::string>> seen;
  std::vector<std::string> summarised;
  std::size_t model_capacity = 1000;
};

}  // namespace

TEST_F(SessionTest, TurnsSeeTheirOwnSessionAndNothingElse) {
  talk(agent(), {"a", "add", "b"});
  EXPECT_THAT(seen.back(), ElementsAre("a", "re a", "add", "add", "result", "done", "b"));
  for (const RunOptions& options :
       {RunOptions{}, RunOptions{.session_id = "t"}, RunOptions{.session_id = "s", .tenant = "other"}}) {
    wait(agent().run("c", options));
    EXPECT_THAT(seen.back(), ElementsAre("c"));
  }
  EXPECT_THAT(stored(), SizeIs(8));
}

TEST_F(SessionTest, AnIdNeedsAMemoryAndMustBeStorable) {
  const FunctionCallingAgent forgetful({.llm = scripted_llm(say("a"))});
  EXPECT_THAT(failure_of(forgetful.run("q", {.session_id = "s"})).what(), HasSubstr("`memory`"));
  EXPECT_THAT(failure_of(forgetful.run("q", {.run_id = "r"})).what(), HasSubstr("`memory`"));
  EXPECT_THAT(failure_of(agent().run("q", {.session_id = "\xFF"})).what(), HasSubstr("session_id"));
}

TEST_F(SessionTest, ConcurrentRunsTakeTurns) {
  asio::io_context context;
  for (int i = 0; i < 8; ++i)
    agent().async_run(context.get_executor(), std::to_string(i), RunSettings().session_id("s"), asio::detached);
  context.run();
  const auto history = stored();
  ASSERT_THAT(history, SizeIs(16));
  for (std::size_t i = 0; i < 8; ++i) {
    EXPECT_EQ(history[2 * i + 1], "re " + history[2 * i]);
    EXPECT_THAT(seen.at(i), SizeIs(2 * i + 1));
  }
}

TEST_F(SessionTest, ARunKeepsItsSessionPastItsFirstLeaseAndAnotherGivesUpWaiting) {
  asio::io_context context;
  asio::cancellation_signal stop;
  const Agent both = agent({}, {.lease = 2s, .lock_wait = 3s});
  both.async_run(context.get_executor(), "hang", RunSettings().session_id("s"),
                 asio::bind_cancellation_slot(stop.slot(), asio::detached));
  both.async_run(context.get_executor(), "b", RunSettings().session_id("s"),
                 [&](const std::exception_ptr& error, const RunResult&) {
                   EXPECT_EQ(thrown_by<RunError>([&] {
                               if (error) std::rethrow_exception(error);
                             }).code(),
                             ErrorCode::conflict);
                   EXPECT_EQ(failure_of<Error>(Sessions(memory).remove("s")).code(), ErrorCode::conflict);
                   stop.emit(asio::cancellation_type::terminal);
                 });
  context.run();
  talk(both, {"c"});
  EXPECT_THAT(seen.back(), ElementsAre("hang", "hang", "result", HasSubstr("without an answer"), "c"))
      << "a cancelled run leaves a valid history";
}

TEST_F(SessionTest, AWindowDropsWholeTurnsAndTheStoreKeepsThem) {
  talk(agent({.max_messages = 6}), {"a", "add", "b", "c"});
  EXPECT_THAT(seen.at(3), ElementsAre("add", "add", "result", "done", "b"));
  EXPECT_THAT(seen.at(4), ElementsAre("b", "re b", "c"));
  EXPECT_THAT(stored(), SizeIs(10));
}

TEST_F(SessionTest, ATokenBudgetKeepsTheQueryAndTheRunsCallsWhateverTheirSize) {
  talk(agent({.max_tokens = 50}), {std::string(400, 'x'), "b", "c"});
  EXPECT_THAT(seen.at(0), SizeIs(1));
  EXPECT_THAT(seen.at(2), ElementsAre("b", "re b", "c"));

  const auto llm = scripted_llm(call("add", R"({"a":1,"b":2})"));
  failure_of(FunctionCallingAgent({.llm = llm, .tools = {add_tool()}, .context = {.max_tokens = 1}}).run("q"));
  EXPECT_THAT(texts_of(llm->requests().at(2).messages), ElementsAre("q", "add", "result", "add", "result"));
}

TEST_F(SessionTest, ASummaryStandsForWhatDropsOutAndIsKeptForLaterRuns) {
  talk(agent({.max_messages = 6, .summarize = true}), {"a", "b", "c", "d", "e", "f"});
  EXPECT_THAT(seen.at(3), ElementsAre(HasSubstr("summary 1"), "OK", "c", "re c", "d"));
  EXPECT_THAT(seen.at(4), ElementsAre(HasSubstr("summary 1"), "OK", "c", "re c", "d", "re d", "e"));
  EXPECT_THAT(summarised,
              ElementsAre(AllOf(HasSubstr("user: a"), HasSubstr("assistant: re b"), Not(HasSubstr("user: c"))),
                          AllOf(HasSubstr("summary 1"), HasSubstr("user: c"), Not(HasSubstr("user: b")))));
  EXPECT_THAT(stored(), SizeIs(12));
}

TEST_F(SessionTest, ContextTooLongCompactsUntilNothingIsLeftToDrop) {
  talk(agent(), {"a", "b", "c", "d"});
  model_capacity = 4;
  EXPECT_EQ(wait(agent().run("e", {.session_id = "s"})).steps, 1);
  EXPECT_THAT(seen.back(), ElementsAre("d", "re d", "e"));

  model_capacity = 0;
  seen.clear();
  EXPECT_EQ(failure_of(agent().run("f", {.session_id = "s"})).code(), ErrorCode::context_too_long);
  EXPECT_EQ(failure_of(agent().run("alone")).code(), ErrorCode::context_too_long);
  EXPECT_THAT(seen, SizeIs(4)) << "f is sent with two turns, with one and with none, and alone only once";
}

TEST_F(SessionTest, SessionsAreListedRemovedAndExpiredWithinTheirTenant) {
  for (const char* id : {"b", "a", "c"}) wait(agent().run("q", {.session_id = id, .tenant = "t"}));
  const Sessions own(memory, "t");
  const Sessions foreign(memory, "u");
  wait(foreign.remove("a"));
  EXPECT_EQ(wait(foreign.expire(0ms)), 0U);
  EXPECT_THAT(wait(foreign.read("a")), IsEmpty());
  EXPECT_EQ(wait(own.list("a", 1)).at(0).id, "b");
  EXPECT_EQ(wait(own.read("a", 1, 5)).at(0).text(), "re q");
  wait(own.remove("a"));
  EXPECT_EQ(wait(own.expire(1h)), 0U);
  EXPECT_EQ(wait(own.expire(0ms)), 2U);
  EXPECT_THAT(wait(own.list()), IsEmpty());
}

TEST_F(SessionTest, SignaturesAndMediaSurviveTheStore) {
  ScriptedTurn signed_turn = say("a");
  signed_turn.reply.origin = "p:m";
  signed_turn.reply.parts.emplace_back(Reasoning{"", {{"signature", "s"}}});
  signed_turn.reply.parts.emplace_back(ToolCall{"c", "f", "{}", {{"signature", "c"}}});
  std::get<Text>(signed_turn.reply.parts[0]).vendor["signature"] = "t";
  const FunctionCallingAgent signing({.llm = scripted_llm(signed_turn, say("b")), .memory = memory});
  const std::string bytes("\0\xFF", 2);
  wait(signing.run(std::string("a\0b", 3), RunSettings().session_id("s").attach({"image/png", bytes})));
  const auto messages = wait(Sessions(memory).read("s"));
  EXPECT_EQ(messages.at(0).text(), std::string("a\0b", 3));
  EXPECT_EQ(std::get<Media>(messages.at(0).parts().at(1)).bytes, bytes);
  EXPECT_EQ(messages.at(1).origin(), "p:m");
  EXPECT_EQ(std::get<Reasoning>(messages.at(1).parts().at(1)).vendor.at("signature"), "s");
  EXPECT_EQ(std::get<ToolCall>(messages.at(1).parts().at(2)).vendor.at("signature"), "c");
  EXPECT_EQ(std::get<Text>(messages.at(1).parts().at(0)).vendor.at("signature"), "t");
}

TEST_F(SessionTest, AFullStoreFailsTheRunLosesNothingAndFreesTheSession) {
  memory = make_in_memory_store(2000);
  talk(agent(), {"a"});
  const auto error = failure_of(agent().run(std::string(2000, 'x'), {.session_id = "s"}));
  EXPECT_EQ(error.code(), ErrorCode::limit_exceeded);
  EXPECT_THAT(error.partial().output, SizeIs(2003));
  talk(agent({}, {.lock_wait = 0ms}), {"b"});
  EXPECT_THAT(stored(), ElementsAre("a", "re a", "b", "re b"));
}

TEST_F(SessionTest, AWindowThatStartsInsideATurnResumesAtAUsersMessage) {
  talk(agent(), {"add", "a"});
  talk(agent({.max_messages = 5}), {"b"});
  EXPECT_THAT(seen.back(), ElementsAre("a", "re a", "b"));
}

TEST_F(SessionTest, AnotherModelMayWriteTheSummary) {
  talk(agent({.max_messages = 6, .summarize = true, .summarizer = scripted_llm(say("in brief"))}),
       {"a", "b", "c", "d"});
  EXPECT_THAT(seen.at(3), ElementsAre(HasSubstr("in brief"), "OK", "c", "re c", "d"));
  EXPECT_THAT(summarised, IsEmpty());
}

}  // namespace libagent::testing
