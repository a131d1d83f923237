#include "support/cancelling.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>

namespace libagent::testing {
namespace {

struct Customer {
  std::string name;
};

class DurableTest : public ::testing::Test {
 protected:
  // The model calls `charge` and `look`, which is idempotent, and then answers with their results.
  Agent agent(Duration lease = 15s) {
    const auto work = [this](AgentContext& context) -> asio::awaitable<std::string> {
      keys.push_back(context.idempotency_key());
      context.add_message(Message::system("note"));
      co_await sleep_for(tool_time);
      const auto* customer = context.dependencies().find<Customer>();
      co_return customer != nullptr ? customer->name : "ok";
    };
    const auto model = [this](const Request& request) {
      ++model_calls;
      std::string results;
      for (const auto& message : request.messages) {
        if (message.role() == Role::user) results.clear();
        for (const auto* result : parts_of<ToolResult>(message.parts())) results += result_text(result->content) + ";";
      }
      if (results.empty()) return together({say("Working."), call("charge"), call("look")});
      return model_down ? fail(Error(ErrorCode::overloaded, "down")) : say(results);
    };
    return FunctionCallingAgent({.llm = scripted_llm(model),
                                 .tools = {make_tool("charge", "", work), idempotent(make_tool("look", "", work))},
                                 .memory = memory,
                                 .name = "shop",
                                 .limits = {.lease = lease}});
  }

  // Starts the run "r" and stops turning its loop once both tools are in flight, as in a process that has stalled.
  template <class Token>
  void stall_in_tools(asio::io_context& context, RunSettings settings, Token token) {
    tool_time = 100ms;
    agent(50ms).async_run(context.get_executor(), "q", settings.run_id("r"), token);
    while (keys.size() < 2) context.run_one();
    tool_time = 0ms;
  }

  void make_attempts(std::size_t count, const RunFactory& factory = nullptr) {
    work_until(AgentDirectory().add(agent(), factory), {.max_runs = 4, .poll_interval = 5ms},
               [&](const LogKey& /*run*/) { return --count == 0; });
  }

  std::vector<std::string> followed(std::size_t cursor) const {
    Streamed all;
    auto follower = Runs(memory).follow("r", cursor);
    while (auto event = wait(follower.next())) all.events.push_back(*event);
    return all.types();
  }

  Memory memory = make_in_memory_store();
  std::vector<std::string> keys;
  Duration tool_time{};
  int model_calls = 0;
  bool model_down = false;
};

}  // namespace

TEST_F(DurableTest, AFinishedIdGivesItsResultAgainAndOnlyForTheSameQuery) {
  const RunResult first = wait(agent().run("q", {.session_id = "s", .run_id = "r"}));
  const RunResult again = wait(agent().run("q", {.session_id = "s", .run_id = "r"}));
  EXPECT_EQ(again.output, "ok;ok;");
  EXPECT_EQ(again.usage, first.usage);
  EXPECT_EQ(again.messages.size(), first.messages.size());
  EXPECT_EQ(model_calls, 2);
  EXPECT_EQ(wait(Sessions(memory).read("s")).size(), first.messages.size());
  EXPECT_THAT(failure_of(agent().run("other", {.session_id = "s", .run_id = "r"})).what(), HasSubstr("another query"));
  EXPECT_EQ(failure_of(agent().run("q", {.run_id = "r"})).code(), ErrorCode::conflict);
  EXPECT_EQ(wait(Runs(memory).get("r")).status, RunStatus::finished);

  EXPECT_EQ(failure_of(agent().resume("r", {.tenant = "t"})).code(), ErrorCode::not_found);
  wait(agent().run("other", {.run_id = "r", .tenant = "t"}));
  EXPECT_THAT(std::set<std::string>(keys.begin(), keys.end()), SizeIs(4));
}

TEST_F(DurableTest, OneIdStartedTwiceAtOnceRunsOnce) {
  asio::io_context context;
  std::string outputs;
  for (int i = 0; i < 2; ++i) {
    agent().async_run(context.get_executor(), "q", RunSettings().run_id("r"),
                      [&](const auto&, const RunResult& result) { outputs += result.output; });
  }
  context.run();
  EXPECT_EQ(outputs, "ok;ok;ok;ok;");
  EXPECT_THAT(keys, SizeIs(2));
}

TEST_F(DurableTest, ACallInFlightIsRepeatedOnlyIfIdempotentAndAStalledOwnerIsFencedOff) {
  asio::io_context stalled;
  std::exception_ptr stalled_outcome;
  stall_in_tools(stalled, RunSettings().session_id("s"),
                 [&](std::exception_ptr error, const RunResult&) { stalled_outcome = std::move(error); });
  EXPECT_THAT(failure_of(agent().run("next", {.session_id = "s"})).what(), HasSubstr("unfinished run 'r'"));
  const std::string output = wait(agent().resume("r")).output;
  EXPECT_THAT(output, AllOf(HasSubstr("outcome is unknown"), ::testing::EndsWith(";ok;")));
  ASSERT_THAT(keys, SizeIs(3));
  EXPECT_EQ(keys[2], keys[1]);

  stalled.run();
  EXPECT_EQ(thrown_by<RunError>([&] { std::rethrow_exception(stalled_outcome); }).code(), ErrorCode::conflict);
  EXPECT_EQ(wait(Runs(memory).get("r")).result.output, output);
  EXPECT_THAT(wait(Sessions(memory).read("s")), SizeIs(5));
  EXPECT_EQ(model_calls, 2);
}

TEST_F(DurableTest, AFailedRunGoesOnFromWhereItWasUnlessItsSessionHas) {
  model_down = true;
  for (const char* id : {"older", "r"}) failure_of(agent().run("q", {.session_id = "s", .run_id = id}));
  EXPECT_EQ(wait(Runs(memory).get("r")).error.value().code(), ErrorCode::overloaded);
  EXPECT_EQ(thrown_by([&] { followed(0); }).code(), ErrorCode::overloaded);
  model_down = false;
  EXPECT_EQ(wait(agent().resume("r")).output, "ok;ok;");
  EXPECT_THAT(keys, SizeIs(4));
  EXPECT_THAT(wait(Sessions(memory).read("s")), SizeIs(11));
  EXPECT_THAT(failure_of(agent().resume("older")).what(), HasSubstr("has changed"));
}

TEST_F(DurableTest, AResumedRunKeepsTheLimitsOnItsTools) {
  EXPECT_THROW(wait(agent().run("q", RunSettings().run_id("r").remove_tool("charge").max_steps(0))), MaxStepsExceeded);
  EXPECT_THROW(wait(agent().resume("r")), MaxStepsExceeded);
  EXPECT_THAT(wait(agent().resume("r", {.max_steps = 5})).output, HasSubstr("no tool named 'charge'"));
}

TEST_F(DurableTest, AClientReattachesFromACursor) {
  const auto streamed = collect(agent().stream("q", {.run_id = "r"}));
  EXPECT_THAT(followed(0), ElementsAre("thought", "action", "action", "observation", "observation", "answer"));
  std::size_t left = 5;
  for (const auto& event : streamed.events) {
    if (event.cursor == 0) continue;
    EXPECT_THAT(followed(event.cursor), SizeIs(--left));
  }
  EXPECT_EQ(left, 0U);
  auto foreign = Runs(memory, "t").follow("r");
  EXPECT_EQ(failure_of<Error>(foreign.next()).code(), ErrorCode::not_found);
}

TEST_F(DurableTest, WorkersTakeSubmittedRunsWithDependenciesFromTheFactory) {
  const Runs runs(memory, "t");
  for (int i = 0; i < 10; ++i) {
    const auto settings =
        RunSettings().run_id(std::to_string(i)).session_id("s").metadata(json::string("c" + std::to_string(i)));
    wait(runs.submit("shop", "q", settings));
    wait(runs.submit("shop", "q", settings));
  }
  EXPECT_EQ(failure_of<Error>(runs.submit("shop", "other", RunSettings().run_id("0"))).code(), ErrorCode::conflict);
  const std::string elsewhere = wait(runs.submit("another agent", "q"));
  make_attempts(10, [](const RunOrigin& origin, RunSettings& settings) {
    settings.provide(Customer{origin.tenant + std::string(origin.metadata.as_string())});
  });
  EXPECT_EQ(wait(runs.get("7")).result.output, "tc7;tc7;");
  EXPECT_THAT(keys, SizeIs(20));
  EXPECT_THAT(wait(Sessions(memory, "t").read("s")), SizeIs(60));
  EXPECT_EQ(to_string(wait(runs.get(elsewhere)).status), "queued");
  EXPECT_EQ(wait(runs.expire(0ms)), 10U);
}

TEST_F(DurableTest, AWorkerTakesOverFromADeadProcess) {
  {
    asio::io_context dying;
    stall_in_tools(dying, RunSettings(), asio::detached);
  }
  make_attempts(1);
  EXPECT_THAT(wait(Runs(memory).get("r")).result.output, HasSubstr("unknown"));
}

TEST_F(DurableTest, AStoppedWorkerHandsItsRunsBack) {
  wait(Runs(memory).submit("shop", "q", RunSettings().run_id("r").session_id("s")));
  tool_time = 1h;
  asio::io_context context;
  asio::cancellation_signal stop;
  asio::co_spawn(context, Worker(AgentDirectory().add(agent(1h))).run(),
                 asio::bind_cancellation_slot(stop.slot(), asio::detached));
  while (keys.size() < 2) context.run_one();
  stop.emit(asio::cancellation_type::terminal);
  context.run();
  tool_time = 0ms;
  EXPECT_THAT(wait(AgentDirectory().add(agent()).resume("r")).output, ::testing::EndsWith(";ok;"));
}

TEST_F(DurableTest, ARunThatAWorkerCannotOpenFailsAndCanBeQueuedAgain) {
  wait(Runs(memory).submit("shop", "q", RunSettings().run_id("r")));
  make_attempts(1, [](const RunOrigin&, RunSettings&) { throw std::runtime_error("no such customer"); });
  EXPECT_THAT(wait(Runs(memory).get("r")).error.value().what(), HasSubstr("no such customer"));
  wait(Runs(memory).retry("r"));
  make_attempts(1);
  EXPECT_EQ(wait(Runs(memory).get("r")).result.output, "ok;ok;");
}

TEST_F(DurableTest, ADamagedJournalIsRefusedAndLeftAlone) {
  const Lease lease{"writer", 1h};
  const std::vector<LogWrite> garbage{
      {{"", LogKind::run, "r"}, 0, {R"({"type":"hologram"})"}, LogState{RunStatus::paused, "shop"}}};
  wait(memory->claim(garbage[0].key, lease));
  wait(memory->commit(garbage, {lease.owner}));
  EXPECT_EQ(failure_of(agent().resume("r")).code(), ErrorCode::store);
  EXPECT_EQ(wait(memory->find(garbage[0].key)).value().length, 1U);
  EXPECT_EQ(model_calls, 0);
}

}  // namespace libagent::testing
