#include "control_support.hpp"

namespace libagent::testing {
namespace {

class Steering : public ControlTest {};
INSTANTIATE_TEST_SUITE_P(Stores, Steering, get_store_names(), get_parameter_name);

TEST_P(Steering, TheNextStepSeesMessagesInOrderAndOnce) {
  const auto llm = scripted_llm(call("block"), say("done"));
  const WorkerThread worker(make_agent(llm, {barrier.make_blocked_tool("block")}));
  submit("q", "s");
  ASSERT_TRUE(barrier.wait_for_arrival());
  const std::string with_nul("a\0b", 3);
  wait(runs.send_message("q", "first", "m1"));
  wait(runs.send_message("q", with_nul));
  wait(runs.send_message("q", "first", "m1"));
  EXPECT_THAT(wait(runs.get("q")).result.unread_messages, ElementsAre("first", with_nul));
  barrier.is_released = true;

  EXPECT_THAT(wait_for_status("q", RunStatus::finished).result.unread_messages, IsEmpty());
  ASSERT_THAT(llm->requests(), SizeIs(2));
  EXPECT_THAT(get_texts(llm->requests()[1].messages, Role::user), ElementsAre("q", "first", with_nul));
  EXPECT_THAT(get_texts(wait(sessions.read("s")), Role::user), ElementsAre("q", "first", with_nul));
  EXPECT_THAT(read_events(runs.follow("q")).types(),
              ElementsAre("action", "observation", "user_message", "user_message", "answer"));
  EXPECT_EQ(failure_of<Error>(runs.send_message("q", "late")).code(), ErrorCode::conflict);
  EXPECT_NO_THROW(wait(runs.send_message("q", "first", "m1")));
  EXPECT_EQ(failure_of<Error>(runs.send_message("unknown", "text")).code(), ErrorCode::not_found);
  EXPECT_EQ(failure_of<Error>(runs.send_message("q", " ")).code(), ErrorCode::invalid_config);
}

TEST_P(Steering, AMessageDuringTheLastReplyGetsAnotherStepBeyondMaxSteps) {
  AgentConfig config = make_config(std::make_shared<BlockedLLM>(barrier, "one ", "two"));
  config.max_steps = 1;
  const WorkerThread worker{FunctionCallingAgent(config)};
  submit("q", "s");
  ASSERT_TRUE(barrier.wait_for_arrival());
  wait(runs.send_message("q", "also this"));
  barrier.is_released = true;

  EXPECT_THAT(read_events(runs.attach("q")).types(), ElementsAre("text_delta", "user_message", "text_delta", "answer"));
  const auto messages = wait(sessions.read("s"));
  EXPECT_THAT(get_texts(messages, Role::user), ElementsAre("q", "also this"));
  EXPECT_THAT(get_texts(messages, Role::assistant), ElementsAre("one two", "one two"));
}

TEST_P(Steering, AnAnswerStaysVisibleIfTheStepAfterItFails) {
  AgentConfig config = make_config(std::make_shared<BlockedLLM>(barrier, "one ", "two"));
  std::vector<std::string> replies;
  config.hooks.before_model = [&](const Request& request) {
    if (std::ranges::count(get_texts(request.messages, Role::user), "POISON") > 0) throw Veto("no");
    replies = get_texts(request.messages, Role::assistant);
  };
  const WorkerThread worker{FunctionCallingAgent(config)};
  submit("q", "s");
  ASSERT_TRUE(barrier.wait_for_arrival());
  wait(runs.send_message("q", "POISON"));
  barrier.is_released = true;
  submit("next", "s");
  wait_for_status("next", RunStatus::finished);
  EXPECT_THAT(replies, Contains("one two"));
}

TEST_P(Steering, EveryAcknowledgedMessageIsReadWhenSendersRaceWithTheEnd) {
  const WorkerThread worker(make_agent(scripted_llm([](const Request&) { return say("done"); })));
  for (int round = 0; round < 12; ++round) {
    const std::string id = "run" + std::to_string(round);
    submit(id, id);
    std::vector<std::string> expected{id};
    try {
      for (int index = 0; index < 8; ++index) {
        std::this_thread::sleep_for(std::chrono::microseconds(400 * round));
        wait(runs.send_message(id, std::to_string(index)));
        expected.push_back(std::to_string(index));
      }
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::conflict);
    }
    wait_for_status(id, RunStatus::finished);
    const auto messages = wait(sessions.read(id));
    EXPECT_EQ(get_texts(messages, Role::user), expected);
    EXPECT_EQ(messages.back().role(), Role::assistant);
    EXPECT_THAT(read_events(runs.follow(id)).all<Answer>(), SizeIs(1));
  }
}

TEST_P(Steering, AStreamsMessageIsStoredWhileACallExecutes) {
  const auto llm = scripted_llm(call("block"), say("done"));
  EventStream stream = make_agent(llm, {barrier.make_blocked_tool("block")}).stream("q", {.run_id = "q"});
  const auto read_stream = [&]() -> asio::awaitable<void> {
    for (auto event = co_await stream.next(); event;) event = co_await stream.next();
  };
  auto reading = std::async(std::launch::async, [&] { wait(read_stream()); });
  EXPECT_TRUE(barrier.wait_for_arrival());
  stream.send_message("steer");
  EXPECT_TRUE(comes_true([&] { return wait(runs.get("q")).result.unread_messages.size() == 1; }));
  barrier.is_released = true;
  reading.get();
  EXPECT_THAT(get_texts(stream.result().messages, Role::user), ElementsAre("q", "steer"));
}

TEST_P(Steering, MessagesSurviveAPauseAndAFailure) {
  const auto llm = scripted_llm(call("add", R"({"a":1,"b":2})"), fail(Error(ErrorCode::auth, "no")), say("done"));
  const Agent agent = make_agent(llm, {with_approval(add_tool())});
  const auto paused = failure_of<RunPaused>(agent.run("q", {.run_id = "r"}));
  wait(runs.send_message("r", "while paused"));
  EXPECT_EQ(failure_of(agent.resume("r", RunSettings().approve(paused.calls().at(0).call_id))).code(), ErrorCode::auth);
  EXPECT_THAT(get_texts(wait(agent.resume("r")).messages, Role::user), ElementsAre("q", "while paused"));
}

TEST_P(Steering, ACrewTakesAnotherTurnForAMessageInItsLastRound) {
  const FunctionCallingAgent member({.llm = std::make_shared<BlockedLLM>(barrier, "a", "b"), .name = "writer"});
  const auto reader_llm = scripted_llm(say("read"));
  const FunctionCallingAgent reader({.llm = reader_llm, .name = "reader"});
  const WorkerThread worker(Crew({member, reader}, 1, nullptr, make_config({})));
  submit("q");
  ASSERT_TRUE(barrier.wait_for_arrival());
  wait(runs.send_message("q", "in French"));
  barrier.is_released = true;
  EXPECT_EQ(wait_for_status("q", RunStatus::finished).result.output, "read");
  EXPECT_THAT(reader_llm->requests().at(0).messages.back().text(), HasSubstr("[user]\nin French"));
}

TEST_P(Steering, AVetoedMessageNeverReachesAModelAndTheSessionContinues) {
  const auto llm = scripted_llm(call("block"), say("done"));
  AgentConfig config = make_config(llm, {barrier.make_blocked_tool("block")});
  config.hooks.before_model = [](const Request& request) {
    if (std::ranges::count(get_texts(request.messages, Role::user), "POISON") > 0) throw Veto("no");
  };
  const WorkerThread worker{FunctionCallingAgent(config)};
  submit("q", "s");
  ASSERT_TRUE(barrier.wait_for_arrival());
  wait(runs.send_message("q", "POISON"));
  barrier.is_released = true;
  wait_for_status("q", RunStatus::failed);
  submit("next", "s");
  wait_for_status("next", RunStatus::finished);
  EXPECT_THAT(get_texts(llm->requests().back().messages, Role::tool), SizeIs(1));
}

// Sends "steer" when the stream emits its first event of the type `Payload`.
template <class Payload>
asio::awaitable<Streamed> steer_at_first(EventStream& stream) {
  Streamed streamed;
  try {
    while (auto event = co_await stream.next()) {
      if (std::holds_alternative<Payload>(event->payload) && streamed.all<Payload>().empty())
        stream.send_message("steer");
      streamed.events.push_back(std::move(*event));
    }
  } catch (const RunError& error) {
    streamed.error = error;
  }
  co_return streamed;
}

Tool make_slow_tool() {
  return make_tool("slow", "", []() -> asio::awaitable<std::string> {
    co_await sleep_for(5ms);
    co_return "ok";
  });
}

TEST(StreamSteering, NeedsNoStore) {
  const auto llm = scripted_llm(call("slow"), say("done"));
  EventStream stream = FunctionCallingAgent({.llm = llm, .tools = {make_slow_tool()}}).stream("q");
  stream.send_message("before the start");
  EXPECT_THAT(wait(steer_at_first<Action>(stream)).all<UserMessage>(), SizeIs(2));
  EXPECT_THAT(get_texts(stream.result().messages, Role::user), ElementsAre("q", "before the start", "steer"));
  EXPECT_THAT(llm->requests().at(0).messages.back().text(), HasSubstr("before the start"));
  EXPECT_EQ(llm->requests().at(1).messages.back().text(), "steer");
  EXPECT_EQ(thrown_by([&] { stream.send_message("late"); }).code(), ErrorCode::conflict);
}

TEST(StreamSteering, AReActModelReadsNoFinalAnswerBeforeTheMessage) {
  const auto llm = scripted_llm(say("Action: slow\nAction Input: {}"), say("Final Answer: done"));
  EventStream stream = ReActAgent({.llm = llm, .tools = {make_slow_tool()}}).stream("q");
  wait(steer_at_first<Action>(stream));
  EXPECT_THAT(get_texts(llm->requests().at(1).messages, Role::assistant),
              ElementsAre(HasSubstr("slow"), "Thought: OK"));
}

TEST(StreamSteering, ACrewDoesNotResendInputThatGotNoReply) {
  const auto llm = scripted_llm(fail(Error(ErrorCode::overloaded, "down")), say("done"));
  const Crew crew({FunctionCallingAgent({.llm = llm})}, 1, nullptr, {.memory = make_in_memory_store()});
  EventStream stream = crew.stream("Send 50 euros", {.session_id = "s"});
  stream.send_message("in euros");
  EXPECT_TRUE(collect(std::move(stream)).error);
  wait(crew.run("next", {.session_id = "s"}));
  EXPECT_THAT(llm->requests().back().messages.back().text(), Not(HasSubstr("euros")));
}

TEST(StreamSteering, AnUnreadMessageIsStoredWithAPause) {
  const auto llm = scripted_llm(together({call("slow"), call("add", R"({"a":1,"b":2})")}), say("done"));
  const FunctionCallingAgent agent({.llm = llm, .tools = {make_slow_tool(), with_approval(add_tool())}});
  EventStream stream = agent.stream("q");
  const Streamed streamed = wait(steer_at_first<Action>(stream));
  EXPECT_THAT(streamed.error.value().partial().unread_messages, ElementsAre("steer"));
  const Paused paused = streamed.all<Paused>().at(0);
  wait(agent.resume(paused.run_id, RunSettings().approve(paused.calls.at(0).call_id)));
  EXPECT_EQ(llm->requests().back().messages.back().text(), "steer");
}

}  // namespace
}  // namespace libagent::testing
