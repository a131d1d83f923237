#include "fault/children.hpp"

#include <set>

namespace libagent::testing {
namespace {

using CrashTest = OnSqlStores;

// What the run must answer, given its journal: only a charge that was recorded as started and not as ended is unknown.
std::string answer_due(const Memory& memory, const std::string& id) {
  std::string answer = "q:abcd";
  if (!wait(memory->find({"", LogKind::run, id}))) return answer;
  std::map<std::string, char> in_flight;
  auto follower = Runs(memory).follow(id);
  while (const auto event = wait(follower.next_stored())) {
    const auto* action = std::get_if<Action>(&event->payload);
    if (action != nullptr && action->tool == "charge")
      in_flight[action->call_id] = action->arguments.at("item").as_string()[0];
    if (const auto* ended = std::get_if<Observation>(&event->payload)) in_flight.erase(ended->call_id);
  }
  for (const auto& call : in_flight) std::ranges::replace(answer, call.second, '?');
  return answer;
}

using Command = std::vector<std::string>;

// Kills a child at each moment in turn, until one outlives its run. Returns the moments that `command` was given.
std::vector<std::string> kill_at_each_moment(const std::function<Command(const std::string& moment)>& command) {
  std::vector<std::string> moments{"1"};
  ProcessResult child;
  while ((child = run_process(command(moments.back()))).status == killed_status)
    moments.push_back(std::to_string(std::stoi(child.out) + 1));
  EXPECT_EQ(child.status, 0) << child.err;
  // Seven writes whatever the parallel calls share, two moments among those calls, and the child that lives.
  EXPECT_GE(moments.size(), 17U);
  return moments;
}

// Kills fell outside any charge, inside the first and inside the last.
auto spans_the_run() { return ::testing::IsSupersetOf({"q:abcd", "q:?bcd", "q:abc?"}); }

}  // namespace

INSTANTIATE_TEST_SUITE_P(Stores, CrashTest, sql_stores(), sql_store_name);

TEST_P(CrashTest, ARunKilledAtAnyWriteResumesWithNothingDoubled) {
  const Memory memory = open_memory(shop.url);
  // All are killed first, so that their leases run out together.
  std::map<std::string, RunResult> earlier;
  kill_at_each_moment([&](const std::string& id) {
    earlier[id] = wait(agent(memory).run("earlier", {.session_id = id}));
    return shop.child("run", {id, id, "q", id});
  });
  std::set<std::string> answers;
  for (const auto& [id, first_turn] : earlier) {
    SCOPED_TRACE("killed at moment " + id);
    EXPECT_NO_THROW(check_calls_are_answered(wait(Sessions(memory).read(id))));
    const std::string due = answer_due(memory, id);
    const RunResult result = wait(agent(memory).run("q", {.session_id = id, .run_id = id}));
    EXPECT_EQ(result.output, due);
    EXPECT_EQ(result.steps, 3);
    EXPECT_EQ(result.usage, first_turn.usage);
    expect_effects_match(result, read_effects(shop.effects_file));
    expect_session_holds(memory, id, {first_turn, result});
    answers.insert(result.output);
  }
  EXPECT_THAT(answers, spans_the_run());
}

TEST_P(CrashTest, ATeamKilledAtAnyWriteResumesInsideItsInnerAgent) {
  const Memory memory = open_memory(shop.url);
  // The stores differ in nothing that a team uses, so the slower one gets only the deepest.
  for (const std::string kind : on_sqlite() ? std::vector{"tool", "crew", "chain"} : std::vector{"chain"}) {
    const auto moments = kill_at_each_moment(
        [&](const std::string& moment) { return shop.child("run", {kind + moment, "", "q", moment, kind}); });
    const Runner team = shop_team(kind, shop_config(memory, shop.effects_file, 1min));
    std::set<std::string> answers;
    for (const auto& moment : moments) {
      const std::string id = kind + moment;
      const std::string due = answer_due(memory, id);
      const RunResult result = wait(team.run("q", {.run_id = id}));
      EXPECT_THAT(result.output, ::testing::EndsWith(due.substr(1))) << id;
      EXPECT_EQ(result.usage.input_tokens, kind == "crew" ? 30 : 50) << id;
      expect_effects_match(result, read_effects(shop.effects_file));
      answers.insert(due);
    }
    EXPECT_THAT(answers, spans_the_run()) << kind;
  }
}

TEST_P(CrashTest, TwoProcessesOnOneSessionNeverInterleave) {
  const Memory memory = open_memory(shop.url);
  const std::vector<LogWrite> gate{{{"", LogKind::session, "s"}}};
  wait(memory->claim(gate[0].key, {"test", 1min}));
  Process one(shop.child("talk", {"x", "8"}));
  Process two(shop.child("talk", {"y", "8"}));
  ASSERT_TRUE(one.wait_for_output("ready") && two.wait_for_output("ready"));
  wait(memory->commit(gate, {"test"}));
  for (Process* child : {&one, &two}) EXPECT_EQ(child->finish().err, "");

  std::vector<RunResult> in_order_of_effects;
  for (const auto& effect : read_effects(shop.effects_file)) {
    if (!in_order_of_effects.empty() && in_order_of_effects.back().run_id == effect.run) continue;
    in_order_of_effects.push_back(wait(Runs(memory).get(effect.run)).result);
  }
  EXPECT_THAT(in_order_of_effects, SizeIs(16));
  expect_session_holds(memory, "s", in_order_of_effects);
}

TEST_P(CrashTest, AnApprovalGivenInTwoOtherProcessesAtOnceCountsOnce) {
  const auto paused = failure_of<RunPaused>(agent(open_memory(shop.url)).run("refund", {.session_id = "s"}));
  EXPECT_THAT(read_effects(shop.effects_file), IsEmpty());
  Process one(shop.child("approve", {paused.run_id(), paused.calls().at(0).call_id}));
  Process two(shop.child("approve", {paused.run_id(), paused.calls().at(0).call_id}));
  for (Process* child : {&one, &two}) EXPECT_EQ(child->finish().out, "refund:r");
  EXPECT_THAT(read_effects(shop.effects_file), SizeIs(1));
  const Memory memory = open_memory(shop.url);
  expect_session_holds(memory, "s", {wait(Runs(memory).get(paused.run_id())).result});
}

}  // namespace libagent::testing
