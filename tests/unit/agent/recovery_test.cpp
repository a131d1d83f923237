#include "support/cancelling.hpp"
#include "support/shop.hpp"
#include "support/watched_store.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>

namespace libagent::testing {
namespace {

class RecoveryTest : public ::testing::Test {
 protected:
  AgentConfig config(Duration lease = 1h) const { return shop_config(memory, folder / "effects", lease); }
  Agent agent() const { return FunctionCallingAgent(config()); }
  RunStatus status(const std::string& id) const {
    return wait(memory->find({"", LogKind::run, id})).value().state.status;
  }

  // Runs "q" in a new session for each moment of the store in turn, disturbed there, and then again undisturbed.
  void disturb_at_each_moment(const std::function<asio::awaitable<void>(asio::cancellation_signal&)>& disturb) {
    int moment = 0;
    for (bool reached = true; reached; ++moment) {
      const std::string id = std::to_string(moment);
      SCOPED_TRACE("moment " + id);
      const RunResult earlier = wait(agent().run("earlier", {.session_id = id}));
      asio::cancellation_signal stop;
      int left = moment;
      AgentConfig disturbed = config(300ms);
      disturbed.memory = watched_store(memory, [&](StoreMoment /*moment*/) -> asio::awaitable<void> {
        if (left-- == 0) co_await disturb(stop);
      });
      asio::io_context context;
      FunctionCallingAgent(disturbed).async_run(context.get_executor(), "q", RunSettings().run_id(id).session_id(id),
                                                asio::bind_cancellation_slot(stop.slot(), asio::detached));
      context.run();
      reached = left < 0;
      EXPECT_NO_THROW(check_calls_are_answered(wait(Sessions(memory).read(id))));
      const RunResult result = wait(agent().run("q", {.session_id = id, .run_id = id}));
      expect_effects_match(result, read_effects(folder / "effects"));
      expect_session_holds(memory, id, {earlier, result});
    }
    EXPECT_GT(moment, 20);
  }

  // Works until the first attempt at `last` has ended, and returns the runs of all attempts.
  static std::vector<std::string> attempts_until(const std::string& last, const AgentConfig& worker_config,
                                                 const RunFactory& factory = nullptr) {
    std::vector<std::string> attempts;
    work_until(AgentDirectory().add(FunctionCallingAgent(worker_config), factory), {.max_runs = 1},
               [&](const LogKey& run) {
                 attempts.push_back(run.id);
                 return run.id == last || attempts.size() == 10;
               });
    return attempts;
  }

  void submit(const std::vector<std::string>& ids) const {
    for (const auto& id : ids) wait(Runs(memory).submit("shop", id, RunSettings().run_id(id)));
  }

  RunPaused pause_in_session() const { return failure_of<RunPaused>(agent().run("refund", {.session_id = "s"})); }
  asio::awaitable<RunResult> approve(const RunPaused& paused) const {
    return agent().resume(paused.run_id(), RunSettings().approve(paused.calls().at(0).call_id));
  }

  TemporaryDirectory folder;
  Memory memory = make_in_memory_store();
};

}  // namespace

TEST_F(RecoveryTest, AStoreThatFailsAtAnyMomentLosesAndDoublesNothing) {
  disturb_at_each_moment([](asio::cancellation_signal& /*stop*/) -> asio::awaitable<void> {
    co_await sleep_for(0ms);
    throw Error(ErrorCode::store, "down");
  });
}

TEST_F(RecoveryTest, ACancellationAtAnyMomentLosesAndDoublesNothing) {
  disturb_at_each_moment([](asio::cancellation_signal& stop) {
    stop.emit(asio::cancellation_type::terminal);
    return sleep_for(5ms);
  });
}

TEST_F(RecoveryTest, AnOutageOfTheModelDoesNotUseUpSteps) {
  AgentConfig down = config();
  down.llm = scripted_llm(fail(Error(ErrorCode::overloaded, "down")));
  for (int attempt = 0; attempt <= down.max_steps; ++attempt) {
    EXPECT_EQ(failure_of(FunctionCallingAgent(down).run("q", {.run_id = "r"})).code(), ErrorCode::overloaded);
  }
  EXPECT_EQ(wait(agent().resume("r")).steps, 3);
}

TEST_F(RecoveryTest, AnotherAttachmentIsAnotherQuery) {
  const auto with = [](const char* bytes) { return RunSettings().run_id("r").attach({"image/png", bytes}); };
  wait(agent().run("q", with("one")));
  EXPECT_EQ(wait(agent().run("q", with("one"))).output, "q:abcd");
  EXPECT_THAT(failure_of(agent().run("q", with("two"))).what(), HasSubstr("another query"));
  EXPECT_EQ(failure_of<Error>(Runs(memory).submit("shop", "q", with("two"))).code(), ErrorCode::conflict);
}

TEST_F(RecoveryTest, ASessionThatOutgrowsTheModelManyTimesGoesOn) {
  AgentConfig small = config();
  small.llm = scripted_llm([](const Request& request) {
    return request.messages.size() > 8 ? fail(Error(ErrorCode::context_too_long, "too long")) : say("ok");
  });
  for (int turn = 0; turn < 30; ++turn) wait(FunctionCallingAgent(small).run("q", {.session_id = "s"}));
  EXPECT_THAT(wait(Sessions(memory).read("s")), SizeIs(60));
}

TEST_F(RecoveryTest, AStoreDoesNotExpireASessionWhileItsRunAwaitsApproval) {
  const RunPaused paused = pause_in_session();
  EXPECT_EQ(wait(memory->expire(LogKind::session, 0ms, std::nullopt)), 0U);
  EXPECT_EQ(wait(approve(paused)).output, "refund:r");
  EXPECT_EQ(wait(Sessions(memory).expire(0ms)), 1U);
}

TEST_F(RecoveryTest, RemovingAPausedRunFreesItsSession) {
  wait(Runs(memory).remove(pause_in_session().run_id()));
  EXPECT_THAT(wait(Runs(memory).list()), IsEmpty());
  EXPECT_THAT(wait(Sessions(memory).read("s")), SizeIs(3));
  EXPECT_EQ(wait(Sessions(memory).expire(0ms)), 1U);
}

TEST_F(RecoveryTest, ARunDoesNotGoOnInAnotherConversationWithItsSessionsId) {
  const auto paused = failure_of<RunPaused>(agent().run("refund", {.session_id = "s", .run_id = "r"}));
  wait(Sessions(memory).remove("s"));
  failure_of(agent().run("another", {.session_id = "s", .max_steps = 0}));
  EXPECT_THAT(failure_of(approve(paused)).what(), HasSubstr("has changed"));
  EXPECT_THAT(read_effects(folder / "effects"), IsEmpty());
}

TEST_F(RecoveryTest, AWorkerThatStalledAfterItsClaimLeavesAnAbandonedRunAlone) {
  submit({"r"});
  AgentConfig stalling = config(30ms);
  bool stalled = false;
  stalling.memory = watched_store(memory, [&](StoreMoment moment) -> asio::awaitable<void> {
    if (moment.after && !std::exchange(stalled, true)) co_await Runs(memory).abandon("r");
  });
  attempts_until("r", stalling);
  EXPECT_THAT(wait(Runs(memory).get("r")).error.value().what(), HasSubstr("abandoned"));
  EXPECT_THAT(read_effects(folder / "effects"), IsEmpty());
}

TEST_F(RecoveryTest, ARunThatCannotStartYetDoesNotHoldUpTheQueue) {
  submit({"later", "now"});
  const auto factory = [](const RunOrigin& origin, RunSettings& /*settings*/) {
    if (origin.run_id == "later") throw Error(ErrorCode::connection, "down", {.retryable = true});
  };
  EXPECT_THAT(attempts_until("now", config(), factory), ElementsAre("later", "now"));
  EXPECT_EQ(status("later"), RunStatus::queued);
}

TEST_F(RecoveryTest, AWorkerDoesNotPayAgainAndAgainForARunThatCannotSucceed) {
  memory = make_in_memory_store(20'000);
  submit({"too large", "cancels itself", "fine"});
  AgentConfig costly = config();
  costly.llm = scripted_llm(say(std::string(20'000, 'x')), fail(Error(ErrorCode::cancelled, "no")), say("ok"));
  EXPECT_THAT(attempts_until("fine", costly), ElementsAre("too large", "cancels itself", "fine"));
  EXPECT_THAT(wait(Runs(memory).get("too large")).error.value().what(), HasSubstr("too full"));
  EXPECT_EQ(status("cancels itself"), RunStatus::failed);
}

TEST_F(RecoveryTest, AWorkerAddsNothingToAJournalThatItCannotRead) {
  submit({"r"});
  AgentConfig blind = config();
  blind.memory = watched_store(memory, [](StoreMoment moment) -> asio::awaitable<void> {
    if (!moment.writes) throw Error(ErrorCode::store, "damaged");
    co_return;
  });
  attempts_until("r", blind);
  EXPECT_EQ(wait(Runs(memory).get("r")).error.value().code(), ErrorCode::store);
  EXPECT_EQ(wait(Runs(memory).list()).at(0).length, 2U);
  EXPECT_EQ(wait(agent().resume("r")).output, "r:abcd");
}

TEST_F(RecoveryTest, AWorkersAgentsTakeTurns) {
  AgentDirectory agents;
  for (const std::string name : {"a", "b"}) {
    agents.add(FunctionCallingAgent({.llm = scripted_llm(say("Done.")), .memory = memory, .name = name}));
    for (int i = 0; i < 3; ++i) wait(Runs(memory).submit(name, "q", RunSettings().run_id(name + std::to_string(i))));
  }
  std::string order;
  work_until(agents, {.max_runs = 1}, [&](const LogKey& run) { return (order += run.id[0]).size() == 6; });
  EXPECT_EQ(order, "ababab");
}

TEST_F(RecoveryTest, AWorkerRefusesWhatCouldNeverWork) {
  const Entrypoint entry("entry", "", [](const std::string& input) { return input; }, {.memory = memory});
  EXPECT_THAT(config_error_of([&] { AgentDirectory().add(entry); }), HasSubstr("cannot be resumed"));
  EXPECT_THAT(config_error_of([&] { const Worker worker(AgentDirectory().add(agent()), {.poll_interval = 0ms}); }),
              HasSubstr("poll_interval"));
}

TEST_F(RecoveryTest, ARunThatTheGateRefusesAfterItsClaimIsFreeAtOnce) {
  submit({"r"});
  AgentConfig closing = config();
  closing.gate = RunGate(1);
  closing.memory = watched_store(memory, [gate = closing.gate](StoreMoment moment) -> asio::awaitable<void> {
    if (moment.after && gate.has_room()) co_await gate.drain(0ms);
  });
  attempts_until("r", closing);
  EXPECT_THAT(wait(memory->claim_runs("shop", {"another", 1h}, 1)), SizeIs(1));
}

TEST_F(RecoveryTest, ASessionCanExpireOnceAWorkerHasFailedToOpenItsRun) {
  const RunPaused paused = pause_in_session();
  wait(Runs(memory).decide(paused.run_id(), {Decision::approve(paused.calls().at(0).call_id)}));
  attempts_until(paused.run_id(), config(), [](const RunOrigin&, RunSettings&) { throw std::runtime_error("gone"); });
  EXPECT_EQ(status(paused.run_id()), RunStatus::failed);
  EXPECT_EQ(wait(Sessions(memory).expire(0ms)), 1U);
}

TEST_F(RecoveryTest, ASessionCanExpireOnceItsRunHasFailedForAFullStore) {
  memory = make_in_memory_store(20'000);
  wait(Runs(memory).submit("shop", "q", RunSettings().run_id("r").session_id("s")));
  AgentConfig costly = config();
  costly.llm = scripted_llm(call("look", R"({"item":"b"})"), say(std::string(20'000, 'x')));
  attempts_until("r", costly);
  EXPECT_EQ(status("r"), RunStatus::failed);
  EXPECT_EQ(wait(Sessions(memory).expire(0ms)), 1U);
}

}  // namespace libagent::testing
