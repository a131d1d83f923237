#include "support/fixtures.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include <latch>

namespace libagent::testing {
namespace {

Agent adding_agent() {
  return FunctionCallingAgent(
      {.llm = scripted_llm(together({say("Let me add."), call("add", R"({"a":1,"b":2})")}), say("It is 3.")),
       .tools = {add_tool()}});
}

// Its one tool calls `on_start` and then waits to be cancelled. `alive` is shared by each call in progress.
Agent hanging_agent(const std::shared_ptr<int>& alive, std::function<void()> on_start = [] {}) {
  const auto hang = [weak = std::weak_ptr(alive), on_start]() -> asio::awaitable<void> {
    const auto held = weak.lock();
    on_start();
    co_await sleep_for(Duration::max());
  };
  return FunctionCallingAgent(
      {.llm = scripted_llm(together({call("hang"), call("hang")})), .tools = {make_tool("hang", "", hang)}});
}

asio::awaitable<void> read_until_action(EventStream& events) {
  while (auto event = co_await events.next()) {
    if (std::holds_alternative<Action>(event->payload)) break;
  }
}

ErrorCode code_in(const std::exception_ptr& error) {
  return thrown_by<RunError>([&] { std::rethrow_exception(error); }).code();
}

}  // namespace

TEST(Stream, GivesEachEventInOrderAndEachHasAJsonForm) {
  const auto streamed = collect(adding_agent().stream("q"));
  EXPECT_THAT(streamed.types(),
              ElementsAre("text_delta", "usage", "thought", "action", "observation", "text_delta", "usage", "answer"));
  EXPECT_EQ(to_json(streamed.events.back()), json_of(R"({"type":"answer","content":"It is 3.","step":2})"));
  EXPECT_EQ(to_json(Event{Action{"c", "add", json::object()}, 1}),
            json_of(R"({"type":"action","content":{"tool":"add","arguments":{}},"call_id":"c","step":1})"));
  EXPECT_EQ(streamed.all<Action>().at(0).call_id, streamed.all<Observation>().at(0).call_id);
}

TEST(Stream, ReasoningStaysOutOfTheAnswer) {
  ScriptedTurn turn = say("Yes.");
  turn.reply.parts.insert(turn.reply.parts.begin(), Reasoning{"Hm."});
  const auto streamed = collect(FunctionCallingAgent({.llm = scripted_llm(turn)}).stream("q"));
  EXPECT_EQ(streamed.all<ReasoningDelta>().at(0).text, "Hm.");
  EXPECT_EQ(streamed.all<Answer>().at(0).text, "Yes.");
}

TEST(Stream, AFailureIsThrownAfterTheLastEvent) {
  ScriptedTurn turn = say("Half");
  turn.error = Error(ErrorCode::overloaded, "busy");
  const auto streamed = collect(FunctionCallingAgent({.llm = scripted_llm(turn)}).stream("q"));
  EXPECT_THAT(streamed.types(), ElementsAre("text_delta", "usage"));
  EXPECT_EQ(streamed.error.value().code(), ErrorCode::overloaded);
}

TEST(Stream, TheRunWaitsOnceAsManyEventsAreUnreadAsItsLimitSays) {
  int emitted = 0;
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(say("a b c d e f g h i j")), .limits = {.max_queued_events = 2}});
  auto events = agent.stream("q", RunSettings().on_event([&](const Event&) { ++emitted; }));
  asio::io_context context;
  events.async_next(context.get_executor(), [](const std::exception_ptr&, const std::optional<Event>&) {});
  context.poll();
  EXPECT_EQ(emitted, 4) << "the batch that the reader took, and the next";
}

TEST(Stream, NothingHappensUntilItIsRead) {
  const auto llm = scripted_llm(say("a"));
  auto events = FunctionCallingAgent({.llm = llm}).stream("q");
  wait(events.close());
  EXPECT_FALSE(wait(events.next()));
  EXPECT_THAT(llm->requests(), IsEmpty());
}

TEST(Stream, DroppingItStopsTheToolsAndClosingItWaitsForThem) {
  const auto alive = std::make_shared<int>();
  const auto scenario = [&](bool close) -> asio::awaitable<long> {
    auto events = hanging_agent(alive).stream("q");
    co_await read_until_action(events);
    if (close) co_await events.close();
    co_return alive.use_count() - 1;
  };
  EXPECT_EQ(wait(scenario(false)), 2);
  EXPECT_EQ(alive.use_count(), 1);
  EXPECT_EQ(wait(scenario(true)), 0);
}

TEST(Stream, ClosingItEndsAReadThatIsWaiting) {
  asio::io_context context;
  auto events = hanging_agent(nullptr).stream("q");
  const auto read = [&]() -> asio::awaitable<void> {
    for (auto event = co_await events.next(); event;) event = co_await events.next();
  };
  std::exception_ptr outcome;
  asio::co_spawn(context, read(), [&](std::exception_ptr error) { outcome = std::move(error); });
  context.poll();
  asio::co_spawn(context, events.close(), asio::detached);
  context.run();
  EXPECT_EQ(code_in(outcome), ErrorCode::cancelled);
}

TEST(Stream, CancellingItsReaderThrowsTheRunsError) {
  asio::io_context context;
  asio::cancellation_signal signal;
  const auto alive = std::make_shared<int>();
  const auto agent =
      hanging_agent(alive, [&] { asio::post(context, [&] { signal.emit(asio::cancellation_type::terminal); }); });
  Streamed streamed;
  asio::co_spawn(context, read_all(agent.stream("q")),
                 asio::bind_cancellation_slot(signal.slot(), [&](const std::exception_ptr&, Streamed all) {
                   EXPECT_EQ(alive.use_count(), 1);
                   streamed = std::move(all);
                 }));
  context.run();
  EXPECT_EQ(streamed.error.value().code(), ErrorCode::cancelled);
  EXPECT_EQ(streamed.error->partial().usage.input_tokens, 10);
  EXPECT_THAT(streamed.all<Observation>(), IsEmpty());
}

TEST(Stream, AReaderCancelledOnItsWayToAnEventStillWaitsForTheRunsError) {
  asio::io_context context;
  asio::cancellation_signal signal;
  const auto cancel = [&](const Event&) {
    asio::post(context, [&] { signal.emit(asio::cancellation_type::terminal); });
  };
  const FunctionCallingAgent agent({.llm = scripted_llm(call("hang")), .tools = {hang_tool()}});
  Streamed streamed;
  asio::co_spawn(context, read_all(agent.stream("q", RunSettings().on_event(cancel))),
                 asio::bind_cancellation_slot(
                     signal.slot(), [&](const std::exception_ptr&, Streamed all) { streamed = std::move(all); }));
  context.run();
  EXPECT_EQ(streamed.error.value().code(), ErrorCode::cancelled);
}

TEST(Stream, CancelledBeforeItStartsItAsksNoModel) {
  const auto llm = scripted_llm(say("a"));
  auto events = FunctionCallingAgent({.llm = llm}).stream("q");
  events.cancel();
  EXPECT_EQ(collect(std::move(events)).error.value().code(), ErrorCode::cancelled);
  EXPECT_THAT(llm->requests(), IsEmpty());
}

TEST(Tokens, ACallbackGetsTheResultOnItsOwnExecutorAndAListenerGetsTheEvents) {
  asio::io_context context;
  const auto strand = asio::make_strand(context);
  Streamed heard;
  std::string output;
  adding_agent().async_run(context.get_executor(), "q",
                           RunSettings().on_event([&](const Event& event) { heard.events.push_back(event); }),
                           asio::bind_executor(strand, [&](const std::exception_ptr&, const RunResult& result) {
                             EXPECT_TRUE(strand.running_in_this_thread());
                             output = result.output;
                           }));
  context.run();
  EXPECT_EQ(output, "It is 3.");
  EXPECT_EQ(heard.types(), collect(adding_agent().stream("q")).types());
}

TEST(Tokens, FuturesGiveResultsEventsAndErrors) {
  asio::thread_pool pool(2);
  EXPECT_EQ(adding_agent().async_run(pool.get_executor(), "q", asio::use_future).get().output, "It is 3.");
  auto events = adding_agent().stream("q");
  EXPECT_THROW(events.result(), Error);
  int count = 0;
  while (events.async_next(pool.get_executor(), asio::use_future).get()) ++count;
  EXPECT_EQ(count, 12);
  EXPECT_EQ(events.result().steps, 2);
  auto limited = adding_agent().async_run(pool.get_executor(), "q", RunSettings().max_steps(1), asio::use_future);
  pool.join();
  EXPECT_THROW(limited.get(), MaxStepsExceeded);
}

TEST(Tokens, ASignalMayBeEmittedFromAnotherThread) {
  asio::thread_pool pool(2);
  std::latch started(2);
  asio::cancellation_signal signal;
  std::exception_ptr failure;
  hanging_agent(nullptr, [&] { started.count_down(); })
      .async_run(pool.get_executor(), "q",
                 asio::bind_cancellation_slot(
                     signal.slot(), [&](std::exception_ptr error, const RunResult&) { failure = std::move(error); }));
  started.wait();
  signal.emit(asio::cancellation_type::terminal);
  pool.join();
  EXPECT_EQ(code_in(failure), ErrorCode::cancelled);
}

TEST(Tokens, AListenerThatThrowsFailsTheRunBeforeTheToolRuns) {
  const auto veto = [](const Event& event) {
    if (std::holds_alternative<Action>(event.payload)) throw std::out_of_range("full");
  };
  const auto error = failure_of(adding_agent().run("q", RunSettings().on_event(veto)));
  EXPECT_THROW(std::rethrow_exception(error.cause()), std::out_of_range);
  EXPECT_NE(error.partial().intermediate_steps.at(0).observation.text, "3");
}

}  // namespace libagent::testing
