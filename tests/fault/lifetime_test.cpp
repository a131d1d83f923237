#include "support/running_server.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>

#include <set>

namespace libagent::testing {
namespace {

// One streamed run with parallel calls and a session, whose parts a test may destroy.
struct RunFixture {
  explicit RunFixture(const ScriptedServer& server) : llm(llm_at(server)) {
    const auto hold = [count = tool_call_count] {
      ++*count;
      return sleep_for(0ms);
    };
    agent = FunctionCallingAgent({.llm = llm, .tools = {make_tool("hold", "", hold)}, .memory = memory});
    events = agent->stream("q", {.session_id = "s", .run_id = "r"});
    asio::co_spawn(*io, read(), asio::bind_cancellation_slot(signal.slot(), asio::detached));
  }

  asio::awaitable<void> read() {
    try {
      while (events) {
        const auto event = co_await events->next();
        if (!event) break;
        if (const auto* answer = std::get_if<Answer>(&event->payload)) outcome = answer->text;
      }
    } catch (const RunError& error) {
      outcome = to_string(error.code());
    } catch (const boost::system::system_error&) {
      // The run was over before the cancellation came, which so ended only the reader.
      outcome = events->result().output;
    }
  }

  std::shared_ptr<int> tool_call_count = std::make_shared<int>();
  Memory memory = make_in_memory_store();
  LLM llm;
  std::optional<Agent> agent;
  std::optional<EventStream> events;
  asio::cancellation_signal signal;
  std::optional<asio::io_context> io{std::in_place};
  std::string outcome;
};

// Calls `action` after each number of handlers, and runs the remaining handlers. Expects each of `expected_outcomes` at
// some point, no other outcome, and no leak. If an `action` that `stops_run` comes before the first tool call, the run
// must not finish.
void test_at_every_point(const std::function<void(RunFixture&)>& action, bool stops_run,
                         const std::set<std::string>& expected_outcomes) {
  const auto model = [](const ReceivedRequest& request) {
    if (request.json().at("messages").as_array().size() <= 2) return chat_calls({{"hold"}, {"hold"}});
    return chat_text("Done.");
  };
  const ScriptedServer server(model, {.record = false});
  const auto descriptors = open_descriptors();
  const LogKey run_key{"", LogKind::run, "r"};
  std::set<std::string> outcomes;
  int points = 0;
  for (bool finished = false; !finished; ++points) {
    SCOPED_TRACE("after " + std::to_string(points) + " handlers");
    std::weak_ptr<int> tool;
    {
      RunFixture run(server);
      tool = run.tool_call_count;
      for (int i = 0; i <= points && !finished; ++i) finished = run.io->run_one() == 0;
      const bool must_stop = stops_run && *run.tool_call_count == 0;
      action(run);
      if (run.io) run.io->run();
      outcomes.insert(run.outcome);
      const auto log = wait(run.memory->find(run_key));
      EXPECT_FALSE(must_stop && log && log->state.status == RunStatus::finished);
    }
    EXPECT_TRUE(tool.expired());
  }
  EXPECT_EQ(outcomes, expected_outcomes);
  EXPECT_GT(points, 8);
  EXPECT_TRUE(comes_true([&] { return open_descriptors() <= descriptors; }));
  ::testing::Test::RecordProperty("faults", points);
}

TEST(AtEveryPoint, TheAgentAndTheModelMayBeDestroyed) {
  const auto destroy_handles = [](RunFixture& run) {
    run.agent.reset();
    run.llm = LLM();
  };
  test_at_every_point(destroy_handles, false, {"Done."});
}

TEST(AtEveryPoint, TheStreamMayBeDestroyed) {
  test_at_every_point([](RunFixture& run) { run.events.reset(); }, true, {"Done.", "cancelled", ""});
}

TEST(AtEveryPoint, TheReaderMayBeCancelled) {
  test_at_every_point([](RunFixture& run) { run.signal.emit(asio::cancellation_type::terminal); }, true,
                      {"Done.", "cancelled"});
}

TEST(AtEveryPoint, TheContextMayBeDestroyedBeforeTheStream) {
  test_at_every_point([](RunFixture& run) { run.io.reset(); }, true, {"Done.", ""});
}

}  // namespace
}  // namespace libagent::testing
