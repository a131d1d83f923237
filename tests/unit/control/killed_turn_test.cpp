#include "control_support.hpp"

namespace libagent::testing {
namespace {

/// Turns without a `run_id` whose process dies.
class KilledTurn : public ControlTest {
 protected:
  AgentConfig make_short_lease_config(LLM llm, std::vector<Tool> tools) {
    tools.push_back(barrier.make_blocked_tool("block"));
    AgentConfig config = make_config(std::move(llm), std::move(tools));
    config.limits.lease = 300ms;
    return config;
  }

  // Destroys the turn's context, as a kill would, once it is blocked and has reported `observation_count` results.
  void kill_turn(const Runner& runner, RunSettings settings, int observation_count) {
    settings.on_event(
        [&](const Event& event) { observation_count -= std::holds_alternative<Observation>(event.payload) ? 1 : 0; });
    asio::io_context context;
    runner.async_run(context.get_executor(), "q", std::move(settings), asio::detached);
    EXPECT_TRUE(comes_true([&] { return context.run_for(2ms), barrier.arrival_count > 0 && observation_count <= 0; }));
  }

  std::vector<Message> take_next_turn() const {
    const auto llm = scripted_llm(say("done"));
    wait(make_agent(llm).run("next", {.session_id = "s"}));
    return llm->requests().at(0).messages;
  }
};
INSTANTIATE_TEST_SUITE_P(Stores, KilledTurn, get_store_names(), get_parameter_name);

TEST_P(KilledTurn, KeepsTheWholeResultsOfAnOpenStep) {
  const std::string text(200'000, 'x');
  const auto read = [&](AgentContext& context) {
    context.add_message(Message::user(text + "added"));
    return Content{Text{text}, Media{"image/png", "png"}};
  };
  const auto llm = scripted_llm(together({call("block"), call("read")}));
  kill_turn(FunctionCallingAgent(make_short_lease_config(llm, {make_tool("read", "", read)})),
            RunSettings().session_id("s"), 1);
  EXPECT_EQ(wait(sessions.fork_session("s", "fork", 100)), 4);
  take_next_turn();
  for (const char* id : {"s", "fork"}) {
    const auto messages = wait(sessions.read(id));
    const ToolResult& result = *parts_of<ToolResult>(messages.at(2).parts()).at(1);
    EXPECT_TRUE(std::get<Text>(result.content.at(0)).text == text);
    EXPECT_THAT(parts_of<Media>(result.content), SizeIs(1));
    EXPECT_TRUE(messages.at(3).text() == text + "added");
  }
  EXPECT_THAT(wait(remote->scan({{"", LogKind::session, "s"}, "libagent.step", ""}, 10)), IsEmpty());
}

TEST_P(KilledTurn, OfAnEntrypointKeepsItsCalls) {
  const auto body = [](std::string /*input*/, AgentContext& context) -> asio::awaitable<void> {
    co_await context.call_tool("add", 1, 2);
    co_await context.call_tool("block");
  };
  kill_turn(Entrypoint("flow", "", body, make_short_lease_config({}, {add_tool()})), RunSettings().session_id("s"), 1);
  EXPECT_THAT(get_texts(take_next_turn(), Role::tool), ElementsAre("3", HasSubstr("outcome is unknown")));
}

TEST_P(KilledTurn, AfterAResumeDoesNotBlockItsSession) {
  const auto llm = scripted_llm(call("add", R"({"a":1,"b":2})"), call("block"));
  const FunctionCallingAgent agent(make_short_lease_config(llm, {with_approval(add_tool())}));
  const auto paused = failure_of<RunPaused>(agent.run("q", {.session_id = "s"}));
  kill_turn(agent, RunSettings().resume(paused.run_id()).approve(paused.calls().at(0).call_id), 1);
  EXPECT_THAT(get_texts(take_next_turn(), Role::tool), ElementsAre("3", HasSubstr("outcome is unknown")));
  EXPECT_EQ(wait(runs.get(paused.run_id())).status, RunStatus::failed);
}

}  // namespace
}  // namespace libagent::testing
