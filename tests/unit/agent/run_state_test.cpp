#include "agent/state/final_status.hpp"
#include "agent/state/replay.hpp"
#include "agent/state/suspension.hpp"
#include "support/fixtures.hpp"

namespace libagent::testing::run_state {
namespace {

TEST(FinalStatus, FollowsFromHowTheAttemptEnded) {
  using enum RunOwner;
  using enum RunPhase;
  using enum JournalState;
  const Error permanent(ErrorCode::auth, "");
  const Error retryable(ErrorCode::store, "", {.retryable = true});
  const Error cancelled(ErrorCode::cancelled, "");
  const Error parked(ErrorCode::parked, "", {.retryable = true});
  struct Row {
    const char* name;
    AttemptEnd end;
    RunStatus status;
    bool keeps_lease = false;
  };
  const std::vector<Row> rows{
      {"answered", {host, running, writing}, RunStatus::finished},
      {"answered on a worker", {worker, running, writing}, RunStatus::finished},
      {"answered in a session without a run_id", {host, running, unloaded}, RunStatus::finished},
      {"had already finished", {host, replayed, loaded}, RunStatus::none},
      {"cancelled after it had finished", {host, replayed, loaded, cancelled}, RunStatus::none},
      {"suspended", {host, running, absent, std::nullopt, false, true}, RunStatus::paused},
      {"suspended on a worker", {worker, running, writing, std::nullopt, false, true}, RunStatus::paused},
      {"failed while it was pausing", {host, running, unloaded, retryable, true, true}, RunStatus::failed},
      {"requeued at shutdown", {host, running, writing, parked}, RunStatus::queued},
      {"requeued although a commit failed", {worker, running, commit_failed, parked}, RunStatus::queued},
      {"a model threw parked", {host, running, writing, parked, true}, RunStatus::failed},
      {"failed", {host, running, writing, permanent, true}, RunStatus::failed},
      {"failed on a worker", {worker, running, writing, retryable, true}, RunStatus::failed},
      {"cancelled by its host", {host, running, writing, cancelled}, RunStatus::failed},
      {"its worker was cancelled", {worker, running, writing, cancelled}, RunStatus::none},
      {"its worker was cancelled while opening", {worker, opening, unloaded, cancelled}, RunStatus::none},
      {"a model threw cancelled on a worker", {worker, running, writing, cancelled, true}, RunStatus::failed},
      {"a commit failed", {host, running, commit_failed, retryable}, RunStatus::none},
      {"a worker's commit failed", {worker, running, commit_failed, permanent}, RunStatus::none},
      {"its host could not open it", {host, opening, loaded, permanent, true}, RunStatus::none},
      {"a worker's gate was full", {worker, rejected, loaded, retryable, true}, RunStatus::none},
      {"a worker's claim was stale", {worker, rejected, absent, permanent, true}, RunStatus::none},
      {"a worker can never open it", {worker, opening, loaded, permanent, true}, RunStatus::failed},
      {"a worker found it corrupt", {worker, opening, unreadable, permanent, true}, RunStatus::failed},
      {"a worker cannot open it yet", {worker, opening, loaded, retryable, true}, RunStatus::none, true},
      {"a worker could not read it yet", {worker, opening, unreadable, retryable, true}, RunStatus::none, true},
      {"cancel_run stopped it on a worker",
       {worker, running, writing, cancelled, false, false, true},
       RunStatus::failed},
      {"cancel_run overtook a shutdown", {host, running, writing, parked, false, false, true}, RunStatus::failed},
      {"it can be retried",
       {worker, running, writing, retryable, true, false, false, true, Duration(1)},
       RunStatus::queued},
      {"its retries are used up", {worker, opening, loaded, retryable, true, false, false, true}, RunStatus::failed},
      {"a worker could not claim it", {worker, opening, unloaded, permanent, true}, RunStatus::none, true}};
  for (const Row& row : rows) {
    const FinalStatus actual = get_final_status(row.end);
    EXPECT_EQ(to_string(actual.status), to_string(row.status)) << row.name;
    EXPECT_EQ(actual.keeps_lease, row.keeps_lease) << row.name;
  }
}

record::MessageAppended make_calls(const std::vector<std::string>& ids) {
  std::vector<Part> parts;
  parts.reserve(ids.size());
  for (const auto& id : ids) parts.emplace_back(ToolCall{id, "tool", "{}"});
  return {Message(Role::assistant, std::move(parts))};
}

record::CallEnded make_call_end(std::size_t index, const std::string& id, std::vector<Message> added = {}) {
  return {index, ToolResult{id, "tool", {Text{"result of " + id}}}, std::move(added)};
}

// Returns a state whose open calls have `ids`.
RunState make_state(const std::vector<std::string>& ids) {
  RunState state;
  state.apply(record::Started());
  state.apply(record::MessageAppended{Message::user("query")});
  state.apply(make_calls(ids));
  return state;
}

TEST(RunState, TransientRecordsChangeTheTotals) {
  using Totals = std::tuple<int, int, int, std::size_t, std::int64_t, double>;
  const std::vector<std::pair<record::Transient, Totals>> rows{
      {record::StepStarted{3}, {3, 0, 0, 0, 0, 0}},
      {record::ReplyChecked{false}, {3, 1, 0, 0, 0, 0}},
      {record::ReplyChecked{false}, {3, 2, 0, 0, 0, 0}},
      {record::RequestCounted(), {3, 2, 1, 0, 0, 0}},
      {record::ReplyChecked{true}, {3, 0, 1, 0, 0, 0}},
      {record::ToolCallCounted(), {3, 0, 1, 1, 0, 0}},
      {record::UsageCharged{{10, 5}, 0.5}, {3, 0, 1, 1, 15, 0.5}},
      {record::UsageCharged{{1, 1}, 0.25}, {3, 0, 1, 1, 17, 0.75}}};
  RunState state;
  for (const auto& [change, expected] : rows) {
    state.apply(change);
    EXPECT_EQ(Totals(state.steps, state.corrections, state.requests, state.tool_calls, state.usage.total_tokens(),
                     state.cost),
              expected);
  }
}

TEST(RunState, ResultsBecomeOneMessageInCallOrderBeforeTheAddedMessages) {
  RunState state = make_state({"a", "b"});
  state.apply(make_call_end(1, "b", {Message::user("added")}));
  EXPECT_THAT(state.messages, SizeIs(2));
  state.apply(make_call_end(0, "a"));
  ASSERT_THAT(state.messages, SizeIs(4));
  EXPECT_EQ(parts_of<ToolResult>(state.messages[2].parts()).at(0)->call_id, "a");
  EXPECT_EQ(state.messages[3].text(), "added");
  EXPECT_THAT(state.open_calls, IsEmpty());
}

TEST(RunState, RejectsARecordThatCannotFollow) {
  for (const record::Record& change : std::vector<record::Record>{record::CallStarted{0}, record::CallStarted{2},
                                                                  make_call_end(0, "a"), Decision::approve("b")}) {
    RunState state = make_state({"a", "b"});
    state.apply(make_call_end(0, "a"));
    EXPECT_EQ(thrown_by([&] { state.apply(change); }).code(), ErrorCode::store) << change.index();
  }
}

TEST(Suspension, ACallAwaitsADecisionOrItsChildsResultAlsoAfterAReplay) {
  RunState live = make_state({"pay", "delegate", "lookup"});
  live.apply(record::CallStarted{1});
  RunState& child = live.get_or_add_child(1, "delegate") = make_state({"refund"});
  child.parent_call_id = "delegate";
  std::vector<std::string> entries;
  for (const auto& entry : make_snapshot(live))
    entries.push_back(record::encode(entry.record, entry.totals, entry.path));

  for (RunState state : {live, replay(entries)}) {
    state.apply(record::ApprovalRequested{{{"pay", "tool", {}}, {"refund", "tool", {}}}});
    EXPECT_EQ(find_suspension(state, state.open_calls[0]).value().pending_calls.at(0).call_id, "pay");
    const Suspension delegation = find_suspension(state, state.open_calls[1]).value();
    EXPECT_EQ(delegation.pending_calls.at(0).call_id, "refund");
    EXPECT_FALSE(find_suspension(state, state.open_calls[2]));
    EXPECT_FALSE(state.has_running_tool());

    state.apply(Decision::approve("refund"));
    EXPECT_FALSE(find_suspension(state, state.open_calls[1]));
    EXPECT_THAT(get_pending_calls(state), SizeIs(1));
  }
}

}  // namespace
}  // namespace libagent::testing::run_state
