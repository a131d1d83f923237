#include "fault/children.hpp"

#include <set>

namespace libagent::testing {
namespace {

using SessionTurnTest = OnSqlStores;

// Returns what `messages` say of the call for each of the shop's items: the item, `?` if its outcome is unknown, or
// `-`.
std::string get_call_outcomes(std::span<const Message> messages) {
  std::string outcomes;
  for (const Message& message : messages) {
    for (const auto* result : parts_of<ToolResult>(message.parts())) {
      const std::string text = result_text(result->content);
      const char failure = text.find("unknown") != std::string::npos ? '?' : '-';
      outcomes += result->is_error ? failure : text.front();
    }
  }
  outcomes.resize(4, '-');
  return outcomes;
}

void expect_removal_takes_own_journals(const Memory& memory, const Agent& agent) {
  const std::vector<std::function<void()>> removals{
      [&] { wait(Sessions(memory).remove("s")); }, [&] { EXPECT_EQ(wait(Sessions(memory).expire(0ms)), 1U); },
      [&] { EXPECT_EQ(wait(memory->expire(LogKind::session, 0ms, std::nullopt)), 1U); }};
  failure_of<RunPaused>(agent.run("refund", {.session_id = "s", .tenant = "other"}));
  wait(agent.run("q", {.session_id = "s", .run_id = "asked"}));
  for (const auto& remove_session : removals) {
    const auto paused = failure_of<RunPaused>(agent.run("refund", {.session_id = "s"}));
    wait(agent.resume(paused.run_id(), RunSettings().approve(paused.calls().at(0).call_id)));
    const DocumentKey document{{"", LogKind::run, paused.run_id()}, "notes", "key"};
    wait(memory->put(document, "1"));
    EXPECT_EQ(wait(Sessions(memory).expire(1h)), 0U);
    EXPECT_THAT(wait(Runs(memory).list()), SizeIs(2));
    remove_session();
    EXPECT_FALSE(wait(memory->get(document)));
    const auto runs = wait(Runs(memory).list());
    ASSERT_THAT(runs, SizeIs(1));
    EXPECT_EQ(runs[0].key.id, "asked");
    EXPECT_THAT(wait(Runs(memory, "other").list()), SizeIs(1));
  }
  wait(Sessions(memory, "other").remove("s"));
  EXPECT_THAT(wait(Runs(memory, "other").list()), IsEmpty()) << "a run that is still paused is removed too";
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Stores, SessionTurnTest, sql_stores(), sql_store_name);

TEST_P(SessionTurnTest, AfterAKillAtAnyWriteTheNextTurnSeesEveryCallThatWasMade) {
  // Each child has its own file of effects, because its run has no id by which to find them.
  std::vector<std::string> moments{"1"};
  for (;;) {
    const std::string moment = moments.back();
    const ProcessResult child = run_process(Shop{shop.url, folder / moment}.child("run", {"", moment, "q", moment}));
    if (child.status != killed_status) break;
    moments.push_back(std::to_string(std::stoi(child.out) + 1));
  }
  const Memory memory = open_memory(shop.url);
  std::set<std::string> all_outcomes;
  for (const std::string& moment : moments) {
    const auto llm = scripted_llm(say("ok"));
    wait(FunctionCallingAgent({.llm = llm, .memory = memory}).run("next", {.session_id = moment}));
    const auto messages = llm->requests().at(0).messages;
    check_calls_are_answered(messages);
    check_calls_are_answered(wait(Sessions(memory).read(moment)));
    const std::string outcomes = get_call_outcomes(messages);
    const auto effects = read_effects(folder / moment);
    expect_effects_match({.output = outcomes, .run_id = effects.empty() ? "" : effects[0].run}, effects);
    all_outcomes.insert(outcomes);
  }
  EXPECT_THAT(all_outcomes, ::testing::IsSupersetOf({"----", "abc-", "abc?", "abcd"}));
  EXPECT_THAT(wait(Runs(memory).list()), IsEmpty());
}

TEST_P(SessionTurnTest, RemovingASessionRemovesTheJournalsThatTheHostDidNotAskFor) {
  const Memory memory = open_memory(shop.url);
  expect_removal_takes_own_journals(memory, agent(memory));
}

TEST(InMemorySessionTurn, RemovingASessionRemovesTheJournalsThatTheHostDidNotAskFor) {
  const TemporaryDirectory directory;
  const Memory memory = make_in_memory_store();
  expect_removal_takes_own_journals(memory, FunctionCallingAgent(shop_config(memory, directory / "effects", 1min)));
}

}  // namespace libagent::testing
