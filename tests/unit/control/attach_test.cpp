#include "control_support.hpp"

namespace libagent::testing {
namespace {

class Attaching : public ControlTest {
 protected:
  static std::string read_delta(RunFollower& follower) {
    return std::get<TextDelta>(wait(follower.next()).value().payload).text;
  }
};
INSTANTIATE_TEST_SUITE_P(Stores, Attaching, get_store_names(), get_parameter_name);

TEST_P(Attaching, EachFollowerGetsTheTextSoFarAndThenTheRest) {
  const WorkerThread worker(make_agent(std::make_shared<BlockedLLM>(barrier, "so\nfar, ", "the rest")));
  EXPECT_FALSE(wait(runs.find_current_run("s")));
  submit("q", "s");
  submit("later", "s");
  ASSERT_TRUE(barrier.wait_for_arrival());
  const std::string id = wait(runs.find_current_run("s")).value().run_id;
  ASSERT_EQ(id, "q");
  RunFollower first = runs.attach(id);
  EXPECT_EQ(read_delta(first), "so\nfar, ");
  RunFollower second = runs.attach(id);
  EXPECT_EQ(read_delta(second), "so\nfar, ");
  const std::size_t length = wait(remote->find({"", LogKind::run, id})).value().length;
  barrier.is_released = true;

  for (const RunFollower& follower : {first, second}) {
    const Streamed rest = read_events(follower);
    EXPECT_THAT(rest.types(), ElementsAre("text_delta", "answer"));
    EXPECT_EQ(rest.text(), "the rest");
    EXPECT_EQ(rest.events.back().cursor, length + 2) << "only the reply and the answer are entries";
  }
  EXPECT_EQ(read_events(runs.attach(id)).text(), "so\nfar, the rest");
  EXPECT_THAT(read_events(runs.follow(id)).types(), ElementsAre("answer"));
}

TEST_P(Attaching, DeltasOfAnInnerAgentFollowTheStoredEventsBeforeThem) {
  const FunctionCallingAgent inner({.llm = std::make_shared<BlockedLLM>(barrier, "a", "b"), .name = "inner"});
  const WorkerThread worker(make_agent(
      scripted_llm(together({say("plan"), call("inner", R"({"task":"t"})")}), say("done")), {inner.as_tool()}));
  submit("q");
  RunFollower follower = runs.attach("q");
  Streamed streamed;
  while (streamed.events.empty() || !streamed.events.back().source)
    streamed.events.push_back(wait(follower.next()).value());
  EXPECT_THAT(streamed.types(), ElementsAre("text_delta", "thought", "action", "text_delta"));
  EXPECT_EQ(streamed.events.back().agent(), "inner");

  RunFollower reconnected = runs.attach("q", streamed.events[streamed.events.size() - 2].cursor);
  EXPECT_EQ(read_delta(reconnected), "a");
  barrier.is_released = true;
  EXPECT_EQ(read_events(follower).text(), "bdone");
  EXPECT_EQ(read_events(reconnected).text(), "bdone");
}

TEST_P(Attaching, AnotherAttemptRestartsTheReply) {
  submit("q");
  RunFollower follower = runs.attach("q");
  {
    const WorkerThread worker(make_agent(std::make_shared<BlockedLLM>(barrier, "first try", "")));
    EXPECT_EQ(read_delta(follower), "first try");
  }
  const WorkerThread worker(make_agent(scripted_llm(say("second try"))));
  const Streamed rest = read_events(follower);
  EXPECT_THAT(rest.types(), ElementsAre("restart", "text_delta", "answer"));
  EXPECT_EQ(rest.text(), "second try");
}

TEST_P(Attaching, AnInterruptedReplyIsWithdrawnBeforeANewMessage) {
  submit("q");
  RunFollower follower = runs.attach("q");
  {
    const WorkerThread worker(make_agent(std::make_shared<BlockedLLM>(barrier, "first try", "")));
    EXPECT_EQ(read_delta(follower), "first try");
  }
  wait(runs.send_message("q", "more"));
  const WorkerThread worker(make_agent(scripted_llm(say("second try"))));
  EXPECT_THAT(read_events(follower).types(), ElementsAre("restart", "user_message", "text_delta", "answer"));
}

TEST_P(Attaching, OnlyTheCurrentPauseIsReportedWithItsRemainingCalls) {
  const auto llm = scripted_llm(together({call("ask"), call("ask")}), say("done"));
  const WorkerThread worker(make_agent(llm, {make_external_tool("ask", "", {})}));
  submit("q");
  const Streamed first = read_events(runs.attach("q"));
  const auto calls = first.all<Paused>().at(0).calls;
  EXPECT_THAT(read_events(runs.attach("q", first.events.back().cursor)).events, IsEmpty());
  wait(runs.submit_tool_result("q", calls.at(0).call_id, "a"));
  EXPECT_THAT(read_events(runs.attach("q")).all<Paused>().at(0).calls, SizeIs(1));
  wait(runs.submit_tool_result("q", calls.at(1).call_id, "b"));
  EXPECT_THAT(read_events(runs.attach("q")).types(), AllOf(Contains("answer"), Not(Contains("paused"))));
}

TEST_P(Attaching, AnUnusableReplyIsWithdrawnOnce) {
  AgentConfig config = make_config(std::make_shared<BlockedLLM>(barrier, "not ", "JSON"));
  config.max_steps = 1;
  const WorkerThread worker{FunctionCallingAgent(config)};
  const auto output = std::make_shared<const ToolSpec>(ToolSpec{"answer", "", Schema(json::object())});
  wait(runs.submit("agent", "q", RunSettings().run_id("q").output(output)));
  RunFollower follower = runs.attach("q");
  EXPECT_EQ(read_delta(follower), "not ");
  barrier.is_released = true;
  Streamed rest;
  thrown_by([&] {
    while (auto event = wait(follower.next())) rest.events.push_back(*event);
  });
  EXPECT_THAT(rest.all<Restart>(), SizeIs(1));
  EXPECT_TRUE(std::holds_alternative<Restart>(rest.events.back().payload));
}

TEST_P(Attaching, NoFollowerSeesTextThatAHookRemoves) {
  AgentConfig config = make_config(std::make_shared<BlockedLLM>(barrier, "SECRET", "!"));
  config.hooks.after_model = [](const Request& /*request*/, Reply& reply) { reply.parts = {Text{"redacted"}}; };
  const WorkerThread worker{FunctionCallingAgent(config)};
  submit("q");
  auto reading = std::async(std::launch::async, [&] { return read_events(runs.attach("q")); });
  EXPECT_TRUE(barrier.wait_for_arrival());
  std::this_thread::sleep_for(50ms);
  barrier.is_released = true;
  const Streamed streamed = reading.get();
  EXPECT_THAT(streamed.types(), ElementsAre("text_delta", "answer"));
  EXPECT_EQ(streamed.text(), "redacted");
}

// Streams `text` in small deltas, with a pause after every hundredth.
class LongReplyLLM final : public BaseLLM {
 public:
  explicit LongReplyLLM(std::string text) : text_(std::move(text)) {}
  std::string name() const override { return "long"; }
  asio::awaitable<Reply> complete(const Request& /*request*/, ReplyObserver& observer) override {
    for (std::size_t offset = 0; offset < text_.size(); offset += 7) {
      observer.on_text(std::string_view(text_).substr(offset, 7));
      if (offset % 700 == 0) co_await sleep_for(4ms);
    }
    co_return say(text_).reply;
  }

 private:
  std::string text_;
};

TEST_P(Attaching, FollowersThatAttachAtAnyTimeGetEachByteOnce) {
  std::string text;
  for (int number = 0; number < 4000; ++number) text += std::to_string(number) + " ";
  const WorkerThread worker(make_agent(std::make_shared<LongReplyLLM>(text)));
  submit("q");
  std::vector<std::future<Streamed>> followers;
  for (int index = 0; index < 6; ++index) {
    followers.push_back(std::async(std::launch::async, [&] { return read_events(runs.attach("q")); }));
    std::this_thread::sleep_for(20ms);
  }
  for (auto& follower : followers) {
    const Streamed streamed = follower.get();
    EXPECT_THAT(streamed.types(), ElementsAre("text_delta", "answer"));
    EXPECT_EQ(streamed.text(), text);
  }
}

}  // namespace
}  // namespace libagent::testing
