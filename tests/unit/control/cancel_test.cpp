#include "control_support.hpp"

#include <libagent/tools/structured_data.hpp>

namespace libagent::testing {
namespace {

class Cancelling : public ControlTest {
 protected:
  void expect_cancelled(const std::string& id) const {
    const StoredRun run = wait(runs.get(id));
    EXPECT_EQ(run.status, RunStatus::failed);
    EXPECT_EQ(run.error.value().code(), ErrorCode::cancelled);
    EXPECT_THAT(run.pending, IsEmpty());
  }
};
INSTANTIATE_TEST_SUITE_P(Stores, Cancelling, get_store_names(), get_parameter_name);

TEST_P(Cancelling, EndsAQueuedOrPausedRunAndLeavesAFinishedOne) {
  submit("queued");
  wait(runs.send_message("queued", "unread"));
  EXPECT_TRUE(wait(runs.cancel_run("queued")));
  expect_cancelled("queued");
  EXPECT_THAT(wait(runs.get("queued")).result.unread_messages, ElementsAre("unread"));
  EXPECT_TRUE(wait(runs.cancel_run("queued")));

  const Agent agent =
      make_agent(scripted_llm(call("add", R"({"a":1,"b":2})"), say("done")), {with_approval(add_tool())});
  failure_of<RunPaused>(agent.run("q", {.session_id = "s", .run_id = "paused"}));
  EXPECT_TRUE(wait(runs.cancel_run("paused")));
  expect_cancelled("paused");

  wait(agent.run("next", {.session_id = "s", .run_id = "finished"}));
  EXPECT_FALSE(wait(runs.cancel_run("finished")));
  EXPECT_EQ(failure_of<Error>(runs.cancel_run("unknown")).code(), ErrorCode::not_found);
  EXPECT_EQ(failure_of<Error>(Runs(remote, "other").cancel_run("paused")).code(), ErrorCode::not_found);
}

TEST_P(Cancelling, StopsAToolInsideATeamOnAWorker) {
  Hangs hangs;
  const FunctionCallingAgent inner({.llm = scripted_llm(call("hang")),
                                    .tools = {make_tool("hang", "", [&] { return hangs.hang(); })},
                                    .name = "inner"});
  const auto llm = scripted_llm(call("inner", R"({"task":"t"})"), say("done"));
  const WorkerThread worker(make_agent(llm, {inner.as_tool()}));
  submit("q", "s");
  submit("next", "s");
  ASSERT_TRUE(comes_true([&] { return hangs.started == 1; }));
  EXPECT_TRUE(wait(runs.cancel_run("q")));
  expect_cancelled("q");
  EXPECT_TRUE(comes_true([&] { return hangs.cancelled == 1; }));
  wait_for_status("next", RunStatus::finished);
  EXPECT_THAT(get_texts(llm->requests().back().messages, Role::tool), ElementsAre(HasSubstr("hang")));
}

TEST_P(Cancelling, StopsADirectRunWhichCanThenBeResumed) {
  const Agent agent = make_agent(std::make_shared<BlockedLLM>(barrier, "so far", ""));
  auto failure = std::async(std::launch::async, [&] { return failure_of(agent.run("q", {.run_id = "r"})); });
  ASSERT_TRUE(barrier.wait_for_arrival());
  EXPECT_TRUE(wait(runs.cancel_run("r")));
  const RunError error = failure.get();
  EXPECT_EQ(error.code(), ErrorCode::cancelled);
  EXPECT_EQ(error.partial().output, "so far");
  barrier.is_released = true;
  EXPECT_EQ(wait(agent.resume("r")).output, "so far");
}

TEST_P(Cancelling, FencesAnAttemptWhoseToolIgnoresIt) {
  const Agent agent = make_agent(scripted_llm(call("block"), say("done")), {barrier.make_blocked_tool("block", true)});
  auto failure =
      std::async(std::launch::async, [&] { return failure_of(agent.run("q", {.session_id = "s", .run_id = "r"})); });
  EXPECT_TRUE(barrier.wait_for_arrival());
  EXPECT_TRUE(wait(runs.cancel_run("r")));
  expect_cancelled("r");
  EXPECT_EQ(wait(agent.run("next", {.session_id = "s"})).output, "done");
  barrier.is_released = true;
  EXPECT_EQ(failure.get().code(), ErrorCode::cancelled);
  expect_cancelled("r");
  EXPECT_THAT(get_texts(wait(sessions.read("s")), Role::tool), ElementsAre(HasSubstr("outcome is unknown")));
}

TEST_P(Cancelling, RemovingATenantStopsItsRunsAndLeavesNothingOfIt) {
  Hangs hangs;
  const auto save = [&](AgentContext& context) -> asio::awaitable<void> {
    const std::string value = "1";
    for (const LogKey& scope : {context.document_scope(), context.run_scope()}) {
      const DocumentKey key{scope, "space", "key"};
      co_await context.memory().put(key, value);
    }
    co_await hangs.hang();
  };
  const WorkerThread worker(make_agent(scripted_llm(call("save")), {make_tool("save", "", save)}));
  const auto make_keys = [](const std::string& tenant) {
    return std::vector<DocumentKey>{{{tenant, LogKind::shared, "scope"}, "space", "key"},
                                    {{tenant, LogKind::run, "killed"}, "space", "key"},
                                    {{tenant, LogKind::session, "s"}, "space", "key"},
                                    {{tenant, LogKind::run, "r"}, "space", "key"}};
  };
  for (const std::string tenant : {"erased", "kept"}) {
    wait(remote->put(make_keys(tenant)[0], "1"));
    wait(remote->put(make_keys(tenant)[1], "1"));
    for (const char* id : {"r", "queued"})
      wait(Runs(remote, tenant).submit("agent", "q", RunSettings().run_id(id).session_id("s")));
  }
  ASSERT_TRUE(comes_true([&] { return hangs.started == 2; }));
  wait(remove_tenant(remote, "erased"));
  EXPECT_TRUE(comes_true([&] { return hangs.cancelled == 1; }));
  for (const DocumentKey& key : make_keys("erased")) EXPECT_FALSE(wait(remote->get(key))) << key.scope.id;
  for (const DocumentKey& key : make_keys("kept")) EXPECT_TRUE(wait(remote->get(key))) << key.scope.id;
  EXPECT_THAT(wait(Runs(remote, "erased").list()), IsEmpty());
  EXPECT_THAT(wait(Sessions(remote, "erased").list()), IsEmpty());
  EXPECT_THAT(wait(Runs(remote, "kept").list()), SizeIs(2));
}

TEST_P(Cancelling, AToolThatBlocksItsThreadSavesNoDataAfterAnErasure) {
  const auto save_late = [&](AgentContext& context) -> asio::awaitable<void> {
    ++barrier.arrival_count;
    comes_true([&] { return barrier.is_released.load(); });
    co_await context.call_tool("structured_data_save", arg("key") = "k", arg("data") = 1);
  };
  std::vector<Tool> tools =
      structured_data_tools({.scope = DataScopeName([](const AgentContext& /*context*/) { return "scope"; })});
  tools.push_back(make_tool("save_late", "", save_late));
  const Agent agent = make_agent(scripted_llm(call("save_late"), say("done")), tools);
  auto failure = std::async(std::launch::async, [&] { return failure_of(agent.run("q", {.session_id = "s"})); });
  EXPECT_TRUE(barrier.wait_for_arrival());
  wait(remove_tenant(remote, ""));
  barrier.is_released = true;
  EXPECT_EQ(failure.get().code(), ErrorCode::conflict);
  const DocumentKey first{{"", LogKind::shared, "scope"}, "default", ""};
  EXPECT_THAT(wait(remote->scan(first, 10)), IsEmpty());
  wait(make_agent(scripted_llm(call("save_late"), say("done")), tools).run("q", {.session_id = "s"}));
  EXPECT_THAT(wait(remote->scan(first, 10)), SizeIs(1));
}

TEST_P(Cancelling, AHostToolOfAnInnerAgentChangesNoDocumentAfterACancellation) {
  const DocumentKey key{{"", LogKind::shared, ""}, "space", "k"};
  const std::string value = "late";
  std::vector<ErrorCode> codes;
  const auto write_late = [&](AgentContext& context) -> asio::awaitable<void> {
    ++barrier.arrival_count;
    comes_true([&] { return barrier.is_released.load(); });
    codes.push_back(failure_of<Error>(context.memory().put(key, value)).code());
    codes.push_back(failure_of<Error>(context.memory().erase(key)).code());
    co_return;
  };
  AgentConfig inner = make_config(scripted_llm(call("write_late")), {make_tool("write_late", "", write_late)});
  inner.name = "inner";
  const HandoffChain team(make_agent(scripted_llm(call("delegate", R"({"tasks":[{"worker":"inner","task":"t"}]})"))),
                          {FunctionCallingAgent(inner)});
  wait(remote->put(key, "earlier"));
  auto failure = std::async(std::launch::async, [&] { return failure_of(team.run("q", {.run_id = "q"})); });
  EXPECT_TRUE(barrier.wait_for_arrival());
  EXPECT_TRUE(wait(runs.cancel_run("q")));
  barrier.is_released = true;
  failure.get();
  EXPECT_THAT(codes, ElementsAre(ErrorCode::conflict, ErrorCode::conflict));
  EXPECT_EQ(wait(remote->get(key)), "earlier");
}

TEST_P(Cancelling, ExpiryReachesThePausedRunsOfEveryTenant) {
  const Agent agent = make_agent(scripted_llm(call("add", R"({"a":1,"b":2})")), {with_approval(add_tool())});
  for (const char* tenant : {"", "a", "b"})
    failure_of<RunPaused>(agent.run("q", {.session_id = "s", .tenant = tenant}));
  EXPECT_EQ(wait(expire_all_tenants(remote, LogKind::session, 1h)), 0);
  EXPECT_EQ(wait(expire_all_tenants(remote, LogKind::session, 0ms)), 3);
  for (const char* tenant : {"", "a", "b"}) EXPECT_THAT(wait(Runs(remote, tenant).list()), IsEmpty());
}

}  // namespace
}  // namespace libagent::testing
