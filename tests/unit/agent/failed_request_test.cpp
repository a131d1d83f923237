// The usage and the partial output of requests that return no reply, and other rules that span agent and provider.
#include "support/protocols.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>

namespace libagent::testing::failed_request {
namespace {

// An Anthropic stream that reports 50,000 input tokens and 400 bytes of text, and does not complete.
ServerReply make_incomplete_stream(Ending ending, const std::string& last_event = R"({"type":"ping"})") {
  const std::string delta = R"({"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":")" +
                            std::string(400, 'x') + "\"}}";
  ServerReply reply = sse_reply(sse(
      {R"({"type":"message_start","message":{"usage":{"input_tokens":50000,"output_tokens":1}}})",
       R"({"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}})", delta, last_event}));
  reply.ending = ending;
  return reply;
}

asio::awaitable<Streamed> cancel_at_first_text(EventStream stream) {
  for (bool has_text = false; !has_text;) {
    const auto event = co_await stream.next();
    has_text = std::holds_alternative<TextDelta>(event.value().payload);
  }
  stream.cancel();
  co_return co_await read_all(std::move(stream));
}

constexpr const char* overloaded_event = R"({"type":"error","error":{"type":"overloaded_error","message":"Busy"}})";

TEST(FailedRequest, ACancelledOneCountsItsReportedInputAndEstimatedOutput) {
  const ScriptedServer server({make_incomplete_stream(Ending::stall)});
  const FunctionCallingAgent agent({.llm = llm_at(server, "anthropic:m"),
                                    .memory = make_in_memory_store(),
                                    .prices = {{"anthropic:m", {.input = 2}}}});
  const Streamed streamed = wait(cancel_at_first_text(agent.stream("q", {.run_id = "r"})));
  const RunResult& partial = streamed.error.value().partial();
  EXPECT_EQ(partial.usage, (Usage{50'000, 100}));
  EXPECT_DOUBLE_EQ(partial.cost, 0.1);
  EXPECT_EQ(partial.output, std::string(400, 'x'));
  EXPECT_THAT(streamed.all<Usage>(), ElementsAre(partial.usage));
  EXPECT_EQ(wait(Runs(agent.memory()).get("r")).result.usage, partial.usage);
}

TEST(FailedRequest, EachAttemptCountsOnceThroughRetriesFallbacksAndHooks) {
  for (const Hooks& hooks : {Hooks(), Hooks{.after_model = [](const Request&, Reply&) {}}}) {
    const ScriptedServer server({make_incomplete_stream(Ending::clean), chat_error(529, "Overloaded"),
                                 make_incomplete_stream(Ending::clean, overloaded_event)});
    const LLM llm = with_fallback({llm_at(server, "anthropic:m"), scripted_llm(say("Hi."))});
    const RunResult result = wait(FunctionCallingAgent({.llm = llm, .hooks = hooks}).run("q"));
    EXPECT_EQ(server.request_count(), 3);
    EXPECT_EQ(result.usage, (Usage{100'000 + chat_input_tokens, 200 + chat_output_tokens}));
  }
}

TEST(FailedRequest, ARejectedOneIsFree) {
  for (const ServerReply& reply : {chat_error(400, "No"), chat_error(503, "Down"), sse_reply(sse({overloaded_event})),
                                   ServerReply{.ending = Ending::cut, .raw = true}}) {
    const ScriptedServer server({reply});
    EXPECT_EQ(failure_of(FunctionCallingAgent({.llm = llm_at(server, "anthropic:m")}).run("q")).partial().usage,
              Usage());
  }
}

TEST(FailedRequest, UnreportedInputIsEstimated) {
  const ScriptedServer server({sse_reply(sse({R"({"choices":[{"delta":{"content":"Twelve bytes"}}]})"}))});
  LLMOptions options = options_for(server);
  options.retry.max_retries = 0;
  ScriptedTurn broken = fail(Error(ErrorCode::truncated, "cut"));
  broken.reply.parts.emplace_back(Text{"Twelve bytes"});
  for (const LLM& llm : {make_llm("openai-chat:m", options), LLM(scripted_llm(broken))}) {
    const RunError error = failure_of(FunctionCallingAgent({.llm = llm}).run(std::string(4000, 'q')));
    EXPECT_NEAR(static_cast<double>(error.partial().usage.input_tokens), 1000, 100);
    EXPECT_EQ(error.partial().usage.output_tokens, 3);
    EXPECT_EQ(error.partial().output, "Twelve bytes");
  }
}

TEST(FailedRequest, RetriesStopAtTheTokenLimit) {
  const ScriptedServer server({make_incomplete_stream(Ending::clean)});
  const FunctionCallingAgent agent({.llm = llm_at(server, "anthropic:m"), .limits = {.max_total_tokens = 1000}});
  EXPECT_EQ(failure_of(agent.run("q")).code(), ErrorCode::limit_exceeded);
  EXPECT_EQ(server.request_count(), 1);
}

TEST(FailedRequest, OneOfAnInnerAgentOrOfAToolCountsForTheRun) {
  const ScriptedServer server({make_incomplete_stream(Ending::stall)});
  const FunctionCallingAgent inner({.llm = llm_at(server, "anthropic:m"), .name = "inner"});
  const FunctionCallingAgent outer(
      {.llm = scripted_llm(call("inner", R"({"task":"Go."})")), .tools = {inner.as_tool()}});
  EXPECT_EQ(wait(cancel_at_first_text(outer.stream("q"))).error.value().partial().usage.input_tokens,
            50'000 + chat_input_tokens);

  ScriptedTurn broken = say("Half");
  broken.error = Error(ErrorCode::truncated, "cut");
  const Tool ask = make_tool(
      "ask", "", [](AgentContext& context) -> asio::awaitable<void> { co_await context.llm().complete("Aside"); });
  const FunctionCallingAgent asking({.llm = scripted_llm(call("ask"), broken, say("Done.")), .tools = {ask}});
  EXPECT_EQ(wait(asking.run("q")).usage.input_tokens, 3 * chat_input_tokens);
}

TEST(FailedRequest, AReplyThatExceedsTheBudgetCountsOnceAndKeepsItsText) {
  const FunctionCallingAgent agent({.llm = scripted_llm(say("Over budget.")), .limits = {.max_total_tokens = 1}});
  const RunError error = failure_of(agent.run("q"));
  EXPECT_EQ(error.partial().usage, (Usage{chat_input_tokens, chat_output_tokens}));
  EXPECT_EQ(error.partial().output, "Over budget.");
}

TEST(FailedRequest, OneThatAShutdownInterruptsCountsInTheNextAttempt) {
  const ScriptedServer server({make_incomplete_stream(Ending::stall)});
  AgentConfig config{.llm = llm_at(server, "anthropic:m"), .memory = make_in_memory_store(), .gate = RunGate(1)};
  asio::io_context io;
  const auto drain_at_text = [&](const Event& event) {
    if (std::holds_alternative<TextDelta>(event.payload)) asio::co_spawn(io, config.gate.drain(0s, 0s), asio::detached);
  };
  FunctionCallingAgent(config).async_run(io.get_executor(), "q", RunSettings().run_id("r").on_event(drain_at_text),
                                         asio::detached);
  io.run();
  EXPECT_EQ(wait(Runs(config.memory).get("r")).status, RunStatus::queued);
  const FunctionCallingAgent next({.llm = scripted_llm(say("Hi.")), .memory = config.memory});
  const RunResult result = wait(next.resume("r"));
  EXPECT_EQ(result.usage.input_tokens, 50'000 + chat_input_tokens);
  EXPECT_EQ(result.steps, 1);
}

TEST(FailedRequest, TextThatAHookHasNotPassedIsNotInThePartialOutput) {
  ScriptedTurn unmetered = say("A secret.");
  unmetered.reply.usage.reset();
  const Hooks hooks{.after_model = [](const Request&, Reply&) { throw Veto("unsafe"); }};
  const RunError error = failure_of(FunctionCallingAgent({.llm = scripted_llm(unmetered), .hooks = hooks}).run("q"));
  EXPECT_EQ(error.partial().output, "");
  EXPECT_GT(error.partial().usage.output_tokens, 0);
}

TEST(RequiredToolChoice, EndsWithTheTurnsFirstResultWhoeverRequiresIt) {
  const Tool annotate =
      make_tool("annotate", "", [](AgentContext& context) { context.add_message(Message::user("A hint.")); });
  for (const bool is_model_setting : {false, true}) {
    const ScriptedServer server({chat_calls({{"annotate"}}), chat_text(""), chat_text("Done."), chat_text("Again.")});
    LLMOptions options = options_for(server);
    AgentConfig config{.tools = {annotate}, .memory = make_in_memory_store()};
    (is_model_setting ? options.settings : config.settings).tool_choice = ToolChoice::required();
    config.llm = make_llm("openai-chat:m", options);
    for (int turn = 0; turn < 2; ++turn) wait(FunctionCallingAgent(config).run("q", {.session_id = "s"}));
    std::vector<bool> is_forced;
    for (const auto& request : server.requests())
      is_forced.push_back(request.json().as_object().contains("tool_choice"));
    EXPECT_THAT(is_forced, ElementsAre(true, false, false, true));
  }
}

// Throws from the call of itself or of a span whose number is `failing_call`.
class ThrowingTracer final : public Tracer {
 public:
  explicit ThrowingTracer(int failing_call) : remaining_calls(failing_call) {}

  void note_caller(Dependencies& /*dependencies*/) override { count_call(); }
  std::unique_ptr<Span> start_run(const TracedRun& /*run*/, const Span* /*parent*/) override { return make_span(); }
  std::unique_ptr<Span> start_model_call(const std::string& /*model*/, const Request& /*request*/,
                                         const Span* /*parent*/) override {
    return make_span();
  }
  std::unique_ptr<Span> start_tool_call(const Action& /*action*/, std::string_view /*description*/,
                                        const Span* /*parent*/) override {
    return make_span();
  }

  int remaining_calls;

 private:
  struct ThrowingSpan final : Span {
    explicit ThrowingSpan(ThrowingTracer& owner) : tracer(owner) {}
    void on_reply(const Reply& /*reply*/) override { tracer.count_call(); }
    void on_output(std::string_view /*text*/) override { tracer.count_call(); }
    void on_error(const Error& /*error*/) override { tracer.count_call(); }
    void on_usage(const Usage& /*usage*/) override { tracer.count_call(); }
    ThrowingTracer& tracer;
  };

  void count_call() {
    if (remaining_calls-- == 0) throw std::runtime_error("the tracer failed");
  }
  std::unique_ptr<Span> make_span() {
    count_call();
    return std::make_unique<ThrowingSpan>(*this);
  }
};

TEST(ThrowingTracer, ChangesNoRun) {
  int failing_call = 0;
  for (bool has_thrown = true; has_thrown; ++failing_call) {
    const auto tracer = std::make_shared<ThrowingTracer>(failing_call);
    const FunctionCallingAgent agent({.llm = scripted_llm(together({call("add", R"({"a":1,"b":2})"), call("unknown")}),
                                                          say("Done."), fail(Error(ErrorCode::auth, "No."))),
                                      .tools = {add_tool()},
                                      .return_intermediate_steps = true,
                                      .tracer = tracer});
    EXPECT_EQ(wait(agent.run("q")).intermediate_steps.at(0).observation.text, "3");
    EXPECT_EQ(collect(agent.stream("q")).error.value().code(), ErrorCode::auth);
    has_thrown = tracer->remaining_calls < 0;
  }
  EXPECT_GT(failing_call, 15);
}

}  // namespace
}  // namespace libagent::testing::failed_request
