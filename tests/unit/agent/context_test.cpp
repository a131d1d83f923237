#include "support/forwarding_store.hpp"
#include "support/running_server.hpp"

#include <boost/asio/thread_pool.hpp>

#include <atomic>
#include <set>

namespace libagent::testing::contexts {
namespace {

struct User {
  std::string name;
};

/// An agent whose model calls the first of `tools` and then answers.
FunctionCallingAgent calling(const std::vector<Tool>& tools, RunLimits limits = {}) {
  return FunctionCallingAgent(
      {.llm = scripted_llm(call(tools.at(0).name()), say("Done.")), .tools = tools, .limits = limits});
}

std::vector<std::string> offered(const Request& request) {
  std::vector<std::string> names;
  for (const auto& spec : request.tools.all()) names.push_back(spec.name);
  return names;
}

Tool relay_to(const std::string& name) {
  return make_tool("relay", "", [name](AgentContext& context) { return context.call_tool(name); });
}

/// Remembers, for each run, the user that it was booted for.
struct Greeter : TypedTool {
  struct Visit {
    std::string user;
  };

  Greeter() : TypedTool("greet", "", [](AgentContext& context) { return context.state<Visit>().user; }) {}

  asio::awaitable<void> boot(AgentContext& context) override {
    const int earlier = boots++;
    co_await sleep_for(1ms);
    if (earlier < failing_boots) throw ToolError("cannot boot");
    context.state<Visit>().user += context.dependency<User>().name;
  }

  std::atomic<int> boots = 0;
  int failing_boots = 0;
};

TEST(AgentContext, TellsWhereTheCallIs) {
  std::string run_id;
  std::string call_id;
  const Tool tool = make_tool("where", "", [&](AgentContext& context) {
    run_id = context.run_id();
    call_id = context.call_id();
    EXPECT_EQ(context.session_id(), "");
    EXPECT_EQ(context.history().front().text(), "Where?");
    EXPECT_EQ(parts_of<ToolCall>(context.history().back().parts()).at(0)->id, call_id);
    return context.tenant() + std::to_string(context.step());
  });
  const FunctionCallingAgent agent({.llm = scripted_llm(call("where"), call("where"), say("Here.")),
                                    .tools = {tool},
                                    .return_intermediate_steps = true});
  const RunResult result = wait(agent.run("Where?", {.tenant = "acme"}));
  EXPECT_EQ(result.run_id, run_id);
  EXPECT_EQ(result.intermediate_steps.at(0).observation.text, "acme1");
  EXPECT_EQ(result.intermediate_steps.at(1).observation.text, "acme2");
  EXPECT_EQ(result.intermediate_steps.at(1).action.call_id, call_id);
}

TEST(AgentContext, GivesTheHostsDependenciesOrNamesTheMissingOne) {
  const Tool who = make_tool("who", "", [](const AgentContext& context) { return context.dependency<User>().name; });
  const auto told = [&](const RunSettings& settings) {
    return collect(calling({who}).stream("Who?", settings)).all<Observation>().at(0).text;
  };
  EXPECT_EQ(told(RunSettings().provide(User{"Ana"})), "Ana");
  EXPECT_THAT(told(RunSettings()), AllOf(HasSubstr("no dependency"), HasSubstr("User")));
}

TEST(AgentContext, ReportsProgress) {
  const Tool tool = make_tool("work", "", [](AgentContext& context) { context.progress("half way", 0.5); });
  const Streamed streamed = collect(calling({tool}).stream("Go."));
  const Progress progress = streamed.all<Progress>().at(0);
  EXPECT_EQ(progress.text, "half way");
  EXPECT_EQ(progress.fraction, 0.5);
  EXPECT_EQ(progress.call_id, streamed.all<Action>().at(0).call_id);
}

TEST(AgentContext, ProgressHoldsNoKey) {
  const Secret key(test_key);
  const Tool tool = make_tool("work", "", [](AgentContext& context) { context.progress(test_key); });
  EXPECT_EQ(collect(calling({tool}).stream("Go.")).all<Progress>().at(0).text, "[redacted]");
}

TEST(AgentContext, ARetriedToolsNestedCallsKeepTheirOwnIdempotencyKeys) {
  std::vector<std::string> keys;
  const Tool charge =
      make_tool("charge", "", [&](AgentContext& context) { keys.push_back(context.idempotency_key()); });
  const Tool once = make_tool("checkout", "", [&](AgentContext& context) -> asio::awaitable<void> {
    keys.push_back(context.idempotency_key());
    co_await context.call_tool("charge");
    co_await context.call_tool("relay");
    if (keys.size() == 3) throw ToolError("try again");
  });
  const std::vector<Tool> tools{with_retry(idempotent(once), {.initial_delay = 1ms}), charge, relay_to("charge")};
  const auto expect_three_keys_twice = [&] {
    ASSERT_THAT(keys, SizeIs(6));
    EXPECT_THAT(keys, ElementsAre(keys[3], keys[4], keys[5], keys[0], keys[1], keys[2]));
    EXPECT_THAT(std::set(keys.begin(), keys.end()), SizeIs(3));
    keys.clear();
  };
  wait(calling(tools).run("Go."));
  expect_three_keys_twice();

  StandaloneContext alone;
  alone.available = ToolRegistry(tools);
  wait(tools[0].invoke(json::object(), alone));
  expect_three_keys_twice();

  const RunningServer served(MCPServer(ToolRegistry(tools)).http_handler());
  wait(MCPClient(served.server.url() + "/mcp").call_tool("checkout", {}));
  expect_three_keys_twice();
}

TEST(AgentContext, AVetoedReplyToAToolsOwnCallIsStillCharged) {
  const Tool ask = make_tool(
      "ask", "", [](AgentContext& context) -> asio::awaitable<void> { co_await context.llm().complete("Secret?"); });
  const auto censor = [](const Request& request, Reply& /*reply*/) {
    if (request.messages.back().text() == "Secret?") throw Veto("no");
  };
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(call("ask"), say("Done.")), .tools = {ask}, .hooks = {.after_model = censor}});
  EXPECT_EQ(wait(agent.run("Go.")).usage.input_tokens, 30);
}

TEST(AgentContext, AStoreThatCannotRemoveARunsDocumentsDoesNotUndoItsAnswer) {
  struct Stubborn final : ForwardingStore {
    using ForwardingStore::ForwardingStore;
    awaitable<bool> remove(const LogKey& /*key*/) override { throw Error(ErrorCode::store, "down"); }
  };
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(call("structured_data_save", R"({"key":"k","data":{}})"), say("Done.")),
       .tools = structured_data_tools(),
       .memory = std::make_shared<Stubborn>(make_in_memory_store())});
  EXPECT_EQ(wait(agent.run("Go.")).output, "Done.");
}

TEST(AgentContext, NestedCallsAreReportedInEveryForm) {
  const Tool sum = make_tool("sum", "", [](AgentContext& context) -> asio::awaitable<int> {
    const int first = co_await context.call_tool<int>("add", 1, 2);
    const int second = co_await context.call_tool<int>("add", arg("b") = first, arg("a") = "4");
    json::object arguments;
    arguments["a"] = second;
    arguments["b"] = 10;
    const ToolOutput third = co_await context.call_tool("add", arguments);
    co_return third.as<int>();
  });
  const Streamed streamed = collect(calling({sum, add_tool()}).stream("Go."));
  const auto actions = streamed.all<Action>();
  ASSERT_THAT(actions, SizeIs(4));
  EXPECT_EQ(actions[1].parent_call_id, actions[0].call_id);
  EXPECT_NE(actions[1].call_id, actions[2].call_id);
  EXPECT_EQ(streamed.all<Observation>().at(0).text, "3");
  EXPECT_EQ(streamed.all<Observation>().at(3).text, "17");
}

TEST(AgentContext, NestedCallsAreValidated) {
  const auto told = [](const std::string& name) {
    return collect(calling({relay_to(name), add_tool()}).stream("Go.")).all<Observation>().at(1).text;
  };
  EXPECT_THAT(told("add"), HasSubstr("a: is required"));
  EXPECT_THAT(told("absent"), HasSubstr("The tools are: relay, add."));
}

TEST(AgentContext, NestedCallsAreCountedAndCancelled) {
  EXPECT_THAT(failure_of(calling({relay_to("relay")}).run("Go.")).what(), HasSubstr("max_call_depth"));
  EXPECT_THAT(failure_of(calling({relay_to("hang"), hang_tool()}, {.max_tool_calls = 1}).run("Go.")).what(),
              HasSubstr("max_tool_calls"));
  EXPECT_EQ(failure_of(calling({relay_to("hang"), hang_tool()}).run("Go.", {.timeout = 10ms})).code(),
            ErrorCode::deadline_exceeded);
  const Streamed timed = collect(calling({with_timeout(relay_to("hang"), 5ms), hang_tool()}).stream("Go."));
  EXPECT_THAT(timed.all<Observation>().back().text, HasSubstr("relay timed out"));
  EXPECT_EQ(timed.text(), "Done.");
}

TEST(AgentContext, LendsTheModelAndCountsItsUsage) {
  const Tool ask = make_tool("ask", "", [](AgentContext& context) -> asio::awaitable<std::string> {
    const Reply reply = co_await context.llm().complete("Aside");
    co_return reply.text();
  });
  const FunctionCallingAgent agent({.llm = scripted_llm(call("ask"), say("An aside."), say("Done.")),
                                    .tools = {ask},
                                    .return_intermediate_steps = true});
  const RunResult result = wait(agent.run("Go."));
  EXPECT_EQ(result.intermediate_steps.at(0).observation.text, "An aside.");
  EXPECT_EQ(result.steps, 2);
  EXPECT_EQ(result.usage.input_tokens, 30);
}

TEST(AgentContext, AddsAMessageAndToolsForTheNextStepOfThisRunOnly) {
  const Tool unlock = make_tool("unlock", "", [](AgentContext& context) {
    context.add_message(Message::user("You may add now."));
    context.add_tool(add_tool());
    EXPECT_THAT(thrown_by([&] { context.add_tool(add_tool()); }).what(), HasSubstr("another tool named 'add'"));
    EXPECT_THAT(thrown_by([&] { context.add_message(Message::assistant("")); }).what(), HasSubstr("user or a system"));
  });
  const auto model = scripted_llm(call("unlock"), call("add", R"({"a":1,"b":2})"), say("3"));
  const FunctionCallingAgent agent({.llm = model, .tools = {unlock}});
  EXPECT_EQ(collect(agent.stream("Go.")).all<Observation>().at(1).text, "3");
  wait(agent.run("Again."));
  const auto requests = model->requests();
  EXPECT_THAT(offered(requests.at(1)), ElementsAre("unlock", "add"));
  EXPECT_EQ(requests[1].messages.back().text(), "You may add now.");
  EXPECT_NO_THROW(check_calls_are_answered(requests[1].messages));
  EXPECT_THAT(offered(requests.at(3)), ElementsAre("unlock"));
}

TEST(PerRunTools, MayBeMoreOrFewer) {
  const auto model = scripted_llm(say("Done."));
  const FunctionCallingAgent agent({.llm = model, .tools = ToolRegistry{add_tool(), hang_tool()}});
  const auto tools_with = [&](const RunSettings& settings) {
    wait(agent.run("Go.", settings));
    return offered(model->requests().back());
  };
  EXPECT_THAT(tools_with(RunSettings().add_tool(relay_to("add"))), ElementsAre("add", "hang", "relay"));
  EXPECT_THAT(tools_with(RunSettings().remove_tool("add")), ElementsAre("hang"));
  EXPECT_THAT(tools_with(RunSettings().only_tools({"add"})), ElementsAre("add"));
  EXPECT_THAT(tools_with(RunSettings()), ElementsAre("add", "hang"));
  EXPECT_THAT(failure_of(agent.run("Go.", RunSettings().add_tool(add_tool()))).what(), HasSubstr("two tools"));
  EXPECT_THAT(failure_of(agent.run("Go.", RunSettings().remove_tool("sum"))).what(), HasSubstr("are: add, hang"));
}

TEST(PerRunTools, ARemovedToolCannotBeReachedThroughAnother) {
  const auto streamed =
      collect(calling({relay_to("hang"), hang_tool()}).stream("Go.", RunSettings().remove_tool("hang")));
  EXPECT_THAT(streamed.all<Observation>().back().text, HasSubstr("no tool named 'hang'"));
}

TEST(ToolBoot, IsLazyAndIsTriedAgainAfterAFailure) {
  const auto greeter = std::make_shared<Greeter>();
  greeter->failing_boots = 1;
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(say("Unused."), call("greet"), call("greet"), call("greet"), say("Done.")),
       .tools = {greeter}});
  wait(agent.run("Go."));
  EXPECT_EQ(greeter->boots, 0);
  const auto told = collect(agent.stream("Go.", RunSettings().provide(User{"Ana"}))).all<Observation>();
  EXPECT_EQ(told.at(0).text, "Error: cannot boot");
  EXPECT_EQ(told.at(2).text, "Ana");
  EXPECT_EQ(greeter->boots, 2);
}

TEST(ToolBoot, ConcurrentRunsEachBootASharedToolOnceAndSeeOnlyTheirOwnContext) {
  const auto greeter = std::make_shared<Greeter>();
  const auto model = scripted_llm([](const Request& request) {
    const auto results = parts_of<ToolResult>(request.messages.back().parts());
    if (results.empty()) return together({call("greet"), call("greet")});
    return say(result_text(results.at(0)->content) + " " + result_text(results.at(1)->content));
  });
  const FunctionCallingAgent agent({.llm = model, .tools = {with_timeout(greeter, 1h)}});
  std::vector<std::string> outputs(40);
  asio::thread_pool threads(4);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    agent.async_run(
        threads.get_executor(), "Hi", RunSettings().provide(User{std::to_string(i)}),
        [&output = outputs[i]](const std::exception_ptr&, const RunResult& result) { output = result.output; });
  }
  threads.join();
  for (std::size_t i = 0; i < outputs.size(); ++i) EXPECT_EQ(outputs[i], std::to_string(i) + " " + std::to_string(i));
  EXPECT_EQ(greeter->boots, 40);
}

TEST(AgentContext, AnAddedMessageIsStoredWithTheCallThatAddedIt) {
  bool has_other_call_ended = false;
  const Tool slow = make_tool("slow", "", [&](AgentContext& context) -> asio::awaitable<void> {
    co_await context.call_tool("add_message");
    while (!has_other_call_ended) co_await sleep_for(1ms);
  });
  const Tool add_message =
      make_tool("add_message", "", [](AgentContext& context) { context.add_message(Message::user("Added.")); });
  const Tool fast = make_tool("fast", "", [&] { has_other_call_ended = true; });
  const Memory memory = make_in_memory_store();
  const FunctionCallingAgent agent({.llm = scripted_llm(together({call("slow"), call("fast")}), say("Done.")),
                                    .tools = {slow, add_message, fast},
                                    .memory = memory});
  wait(agent.run("Go.", {.run_id = "r"}));
  std::vector<std::string> entries = wait(memory->read({"", LogKind::run, "r"}, 0, 100));
  std::erase_if(entries, [](const std::string& entry) { return entry.find("Added.") == std::string::npos; });
  EXPECT_THAT(entries, ElementsAre(HasSubstr(R"("name":"slow")")));
}

TEST(AgentContext, NestedCallsOutsideARunAreLimited) {
  StandaloneContext context;
  context.available.add(relay_to("relay"));
  EXPECT_EQ(failure_of<Error>(context.call_tool("relay")).code(), ErrorCode::limit_exceeded);
}

}  // namespace
}  // namespace libagent::testing::contexts
