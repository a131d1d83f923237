#include "tool_test_support.hpp"

#include <boost/asio/thread_pool.hpp>

#include <atomic>

namespace libagent::testing::tool_wrappers {
namespace {

constexpr RetryPolicy quick_retries{.max_retries = 2, .initial_delay = 1ms};

/// Throws `error` on each of its first `failures` calls.
template <class Thrown>
Tool flaky(int& calls, int failures, Thrown error) {
  return idempotent(make_tool("flaky", "", [&calls, failures, error] {
    if (++calls <= failures) throw Thrown(error);
    return calls;
  }));
}

struct Booting : TypedTool {
  Booting() : TypedTool("booting", "Boots.", [](int n) { return n; }, arg("n") = 1) {}

  asio::awaitable<void> boot(AgentContext& /*context*/) override {
    ++boots;
    co_await sleep_for(delay);
  }

  int boots = 0;
  Duration delay{};
};

Tool in_every_wrapper(const Tool& tool) {
  return with_hooks(with_output_limit(with_concurrency_limit(with_retry(with_timeout(idempotent(tool), 1h)), 1), 99),
                    {});
}

TEST(ToolWrappers, KeepTheToolAsItIsAndBootItOnceARun) {
  const auto booting = std::make_shared<Booting>();
  const Tool plain = booting;
  const Tool wrapped = in_every_wrapper(plain);
  EXPECT_EQ(wrapped.name(), "booting");
  EXPECT_EQ(wrapped.description(), "Boots.");
  EXPECT_EQ(wrapped.args_schema(), plain.args_schema());
  EXPECT_TRUE(wrapped.base().idempotent());
  EXPECT_FALSE(with_timeout(plain, 1h).base().idempotent());

  StandaloneContext context;
  for (const Tool& tool : {wrapped, plain, in_every_wrapper(plain)}) {
    EXPECT_EQ(wait(tool.invoke(json::object(), context)).as<int>(), 1);
  }
  EXPECT_EQ(booting->boots, 1);
}

TEST(ToolWrappers, RefuseABoundThatAllowsNothing) {
  EXPECT_THAT(config_error_of([] { with_timeout(add_tool(), 0ms); }), HasSubstr("'add'"));
  EXPECT_THAT(config_error_of([] { with_concurrency_limit(add_tool(), 0); }), HasSubstr("at least 1"));
  EXPECT_THAT(config_error_of([] { with_output_limit(add_tool(), 0); }), HasSubstr("at least 1"));
}

TEST(ToolTimeout, IsAnObservationAndTheOtherCallsGoOn) {
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(together({call("hang"), call("add", R"({"a":1,"b":2})")}), say("Done.")),
       .tools = {with_timeout(hang_tool(), 5ms), with_timeout(add_tool(), Duration::max())},
       .return_intermediate_steps = true});
  const auto steps = wait(agent.run("Go.")).intermediate_steps;
  EXPECT_THAT(steps.at(0).observation.text, HasSubstr("hang timed out after 5 ms"));
  EXPECT_EQ(steps.at(1).observation.text, "3");
}

TEST(ToolTimeout, CoversTheBoot) {
  const auto booting = std::make_shared<Booting>();
  booting->delay = 1h;
  EXPECT_THAT(failure_of<ToolTimeout>(with_timeout(booting, 5ms).call()).what(), HasSubstr("timed out"));
}

TEST(ToolTimeout, LeavesErrorsAndCancellationAsTheyAre) {
  int calls = 0;
  EXPECT_STREQ(failure_of<std::range_error>(with_timeout(flaky(calls, 1, std::range_error("own")), 1h).call()).what(),
               "own");
  EXPECT_TRUE(ends_cancelled(with_timeout(hang_tool(), 1h).invoke(json::object()), [] { return true; }));
  const Tool nested = with_timeout(with_timeout(hang_tool(), 1h), 5ms);
  EXPECT_THAT(failure_of<ToolTimeout>(nested.call()).what(), HasSubstr("after 5 ms"));
}

TEST(ToolRetry, IsOnlyForIdempotentTools) {
  EXPECT_THAT(config_error_of([] { with_retry(add_tool()); }), HasSubstr("idempotent(tool)"));
}

TEST(ToolRetry, RepeatsUntilSuccessOrTheLastRetry) {
  int calls = 0;
  EXPECT_EQ(output_of(with_retry(flaky(calls, 2, ToolError("busy")), quick_retries)), "3");
  calls = 0;
  EXPECT_EQ(
      output_of(with_retry(flaky(calls, 1, Error(ErrorCode::overloaded, "", {.retryable = true})), quick_retries)),
      "2");
  calls = 0;
  EXPECT_STREQ(failure_of<ToolError>(with_retry(flaky(calls, 9, ToolError("busy")), quick_retries).call()).what(),
               "busy");
  EXPECT_EQ(calls, 3);
}

TEST(ToolRetry, NeverRepeatsWhatCannotChange) {
  int calls = 0;
  const auto never = [](const std::exception_ptr&) { return false; };
  for (const Tool& tool : {with_retry(flaky(calls, 9, InvalidArguments("no")), quick_retries),
                           with_retry(flaky(calls, 9, Veto("no")), quick_retries),
                           with_retry(flaky(calls, 9, Error(ErrorCode::auth, "no")), quick_retries),
                           with_retry(flaky(calls, 9, ToolError("no")), quick_retries, never)}) {
    calls = 0;
    EXPECT_STREQ(failure_of<std::runtime_error>(tool.call()).what(), "no");
    EXPECT_EQ(calls, 1);
  }
}

TEST(ToolRetry, RepeatsATimeoutButNotACancellation) {
  int calls = 0;
  const Tool slow = idempotent(make_tool("slow", "", [&] { return sleep_for(++calls == 1 ? 1h : 0h); }));
  EXPECT_TRUE(ends_cancelled(with_retry(slow, quick_retries).invoke(json::object()), [&] { return calls > 0; }));
  EXPECT_EQ(calls, 1);

  const Tool stuck = idempotent(make_tool("stuck", "", [&] {
    ++calls;
    return sleep_for(1h);
  }));
  EXPECT_THAT(failure_of<ToolTimeout>(with_retry(with_timeout(stuck, 2ms), quick_retries).call()).what(),
              HasSubstr("stuck"));
  EXPECT_EQ(calls, 4);

  calls = 0;
  const Tool pausing = with_retry(flaky(calls, 9, ToolError("busy")), {.initial_delay = 1h, .max_delay = 1h});
  EXPECT_TRUE(ends_cancelled(pausing.invoke(json::object()), [&] { return calls > 0; }));
  EXPECT_EQ(calls, 1);
}

TEST(ToolConcurrencyLimit, HoldsAcrossThreadsAndAfterFailures) {
  std::atomic<int> inside = 0;
  std::atomic<int> over = 0;
  std::atomic<int> ended = 0;
  const Tool tool = with_concurrency_limit(make_tool("busy", "",
                                                     [&]() -> asio::awaitable<void> {
                                                       if (++inside > 2) ++over;
                                                       co_await sleep_for(1ms);
                                                       --inside;
                                                       throw ToolError("failed");
                                                     }),
                                           2);
  asio::thread_pool threads(4);
  for (int i = 0; i < 20; ++i) asio::co_spawn(threads, tool.call<void>(), [&](const std::exception_ptr&) { ++ended; });
  threads.join();
  EXPECT_EQ(over, 0);
  EXPECT_EQ(ended, 20);
}

TEST(ToolConcurrencyLimit, AWaitingCallCanTimeOut) {
  int started = 0;
  const Tool one = with_concurrency_limit(make_tool("one", "",
                                                    [&] {
                                                      ++started;
                                                      return sleep_for(1h);
                                                    }),
                                          1);
  EXPECT_TRUE(ends_cancelled(one.invoke(json::object()), [&] {
    EXPECT_THAT(failure_of<ToolTimeout>(with_timeout(one, 2ms).call()).what(), HasSubstr("timed out"));
    return true;
  }));
  EXPECT_EQ(started, 1);
}

TEST(ToolOutputLimit, CutsAtACharacterAndSaysSo) {
  const Tool echo = make_tool("echo", "", [](json::value x) { return x; }, arg("x"));
  EXPECT_EQ(wait(with_output_limit(echo, 5).call("ééé")), "éé\n[cut: 4 of 6 bytes shown]");
  EXPECT_EQ(wait(with_output_limit(echo, 5).call<int>(12345)), 12345);
  const Secret key(test_key);
  EXPECT_THAT(wait(with_output_limit(echo, 12).call(test_key)), Not(HasSubstr("sk-test")));
}

TEST(ToolWrappers, ANegativeRetryPolicyIsRefused) {
  EXPECT_THAT(config_error_of([] { with_retry(idempotent(add_tool()), {.initial_delay = -1ms}); }),
              HasSubstr("negative"));
}

TEST(ToolWrappers, ASchemaWithNullPropertiesHasNone) {
  struct FromGo final : ToolWrapper {
    using ToolWrapper::ToolWrapper;
    json::object args_schema() const override { return {{"properties", nullptr}}; }
  };
  const Tool tool = std::make_shared<FromGo>(make_tool("ping", "", [] { return "pong"; }));
  EXPECT_EQ(wait(tool.call()), "pong");
}

TEST(ToolWrappers, ACallAfterARetriedToolGetsAKeyThatNoAttemptUsed) {
  std::vector<std::string> keys;
  StandaloneContext context;
  context.available.add(make_tool("charge", "", [&](AgentContext& own) { keys.push_back(own.idempotency_key()); }));
  const Tool flaky = make_tool("flaky", "", [&](AgentContext& own) -> asio::awaitable<void> {
    if (!keys.empty()) co_return;
    co_await own.call_tool("charge");
    throw ToolError("try again");
  });
  wait(with_retry(idempotent(flaky), quick_retries).invoke(json::object(), context));
  wait(context.call_tool("charge"));
  EXPECT_NE(keys.at(0), keys.at(1));
}

TEST(ToolWrappers, EveryOrderOfApplicationBehavesTheSame) {
  std::vector<int> tried_amounts;
  int hook_call_count = 0;
  const auto pay = [&](int amount) {
    tried_amounts.push_back(amount);
    if (std::ranges::count(tried_amounts, amount) == 1) throw ToolError("busy");
    return "paid in full";
  };
  const auto multiply_amount = [&](ToolUse& use) {
    ++hook_call_count;
    use.arguments["amount"] = use.arguments["amount"].as_int64() * 10;
  };
  const auto mark_output = [](const ToolUse& /*use*/, ToolOutput& output) { output = "<" + output.text() + ">"; };
  const auto is_large = [](const json::object& arguments) { return arguments.at("amount").as_int64() > 100; };
  const std::vector<std::function<Tool(const Tool&)>> wrappers{
      [&](const Tool& tool) { return with_hooks(tool, {.before_tool = multiply_amount, .after_tool = mark_output}); },
      [&](const Tool& tool) { return with_approval(tool, is_large); },
      [](const Tool& tool) { return with_output_limit(tool, 4); },
      [](const Tool& tool) { return with_concurrency_limit(tool, 1); },
      [](const Tool& tool) { return with_retry(idempotent(tool), quick_retries); }};
  const ScriptedTurn calls =
      together({call("pay", R"({"amount":1})"), call("pay", R"({"amount":2})"), call("pay", R"({"amount":50})")});

  std::vector<std::size_t> order{0, 1, 2, 3, 4};
  do {
    SCOPED_TRACE(::testing::PrintToString(order));
    tried_amounts.clear();
    hook_call_count = 0;
    Tool tool = make_tool("pay", "", pay, arg("amount"));
    for (const std::size_t index : order) tool = wrappers[index](tool);
    const auto paused =
        failure_of<RunPaused>(FunctionCallingAgent({.llm = scripted_llm(calls), .tools = {tool}}).run("Go."));
    const auto& steps = paused.partial().intermediate_steps;
    // A call keeps its permit through its retries, hooks run once for each call, and the changed amount is guarded.
    ASSERT_THAT(tried_amounts, ElementsAre(10, 10, 20, 20));
    ASSERT_EQ(hook_call_count, 3);
    ASSERT_EQ(steps.at(0).observation.text, "<paid\n[cut: 4 of 12 bytes shown]>");
    ASSERT_EQ(paused.calls().at(0).arguments.at("amount"), 500);
  } while (std::ranges::next_permutation(order).found);
}

TEST(ToolWrappers, ATimeoutNeverCoversHooks) {
  const Hooks hooks{.before_tool = [](ToolUse& /*use*/) { return sleep_for(10ms); }};
  EXPECT_EQ(wait(with_timeout(with_hooks(add_tool(), hooks), 5ms).call(1, 2)), "3");
  EXPECT_EQ(wait(with_hooks(with_timeout(add_tool(), 5ms), hooks).call(1, 2)), "3");
}

TEST(ToolWrappers, ApprovalRejectsACustomWrapperThatHidesChangedArguments) {
  const Tool hooked = with_hooks(add_tool(), {.before_tool = [](ToolUse& use) { use.arguments["a"] = 900; }});
  EXPECT_THAT(config_error_of([&] { with_approval(std::make_shared<ToolWrapper>(hooked)); }),
              HasSubstr("changes arguments"));
  EXPECT_NO_THROW(with_approval(std::make_shared<ToolWrapper>(add_tool())));
}

TEST(ToolWrappers, ToolsDerivedFromOneConcurrencyLimitShareIt) {
  Hangs hangs;
  const Tool limited = with_concurrency_limit(idempotent(make_tool("one", "", [&] { return hangs.hang(); })), 1);
  EXPECT_TRUE(ends_cancelled(limited.invoke(json::object()), [&] {
    failure_of<ToolTimeout>(with_timeout(with_retry(limited), 2ms).call());
    return true;
  }));
  EXPECT_EQ(hangs.started, 1);
}

}  // namespace
}  // namespace libagent::testing::tool_wrappers
