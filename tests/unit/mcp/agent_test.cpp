#include "support/async/on_exit.hpp"
#include "unit/mcp/mcp_support.hpp"

namespace libagent::testing {
namespace {

std::vector<std::string> offered_names(const Request& request) {
  std::vector<std::string> names;
  for (const auto& spec : request.tools.all()) names.push_back(spec.name);
  return names;
}

TEST(MCPAgent, DiscoversOnceOnFirstUseHoweverManyRunsStartTogether) {
  const FakeMCP fake(R"([{"name": "t"}])", R"({"content": [{"type": "text", "text": "42"}]})");
  const auto llm = scripted_llm(
      [](const Request& request) { return request.messages.back().role() == Role::tool ? say("Done") : call("t"); });
  const MCPAgent agent(llm, fake.server.url(), {.transport = MCPTransport::streamable_http, .max_steps = 2});
  EXPECT_EQ(fake.server.connections(), 0);
  asio::io_context io;
  int answered = 0;
  for (int i = 0; i < 30; ++i) {
    asio::co_spawn(io, agent.run("Go"), [&](const std::exception_ptr&, const RunResult& result) {
      answered += result.output == "Done" ? 1 : 0;
    });
  }
  io.run();
  EXPECT_EQ(answered, 30);
  EXPECT_EQ(fake.sessions, 1);
  EXPECT_EQ(fake.count("tools/list"), 1);
  EXPECT_EQ(fake.count("tools/call"), 30);
}

TEST(MCPAgent, AFailedDiscoveryFailsTheRunAndIsTriedAgainByTheNext) {
  std::atomic<bool> broken = true;
  const FakeMCP fake([&](const json::value& message, const ReceivedRequest&) {
    return broken ? ServerReply{.status = 401} : FakeMCP::result(message, R"({"tools": []})");
  });
  const MCPAgent agent(scripted_llm(say("Hi")), fake.server.url());
  EXPECT_EQ(failure_of(agent.run("Go")).code(), ErrorCode::auth);
  broken = false;
  EXPECT_EQ(wait(agent.run("Go")).output, "Hi");
}

TEST(MCPAgent, TheRunsDeadlineCoversDiscovery) {
  const MCPAgent agent(scripted_llm(say("Hi")), MCPEndpoint("sh", {"-c", "cat >/dev/null"}));
  EXPECT_EQ(failure_of(agent.run("Go", {.timeout = 30ms})).code(), ErrorCode::deadline_exceeded);
}

TEST(ToolSources, JoinLocalToolsAndBringChangesToLaterRuns) {
  const Served served({add_tool()});
  const auto llm = scripted_llm(say("Hi"));
  const FunctionCallingAgent agent(
      {.llm = llm,
       .tools = {add_tool()},
       .tool_sources = {MCPClient(served.url(), {.prefix = "a_"}), MCPClient(served.url(), {.prefix = "b_"})}});
  const auto offered = [&](RunSettings settings) {
    wait(agent.run("Go", std::move(settings)));
    return offered_names(llm->requests().back());
  };
  EXPECT_THAT(offered(RunSettings()), ElementsAre("add", "a_add", "b_add"));
  EXPECT_THAT(offered(RunSettings().remove_tool("a_add")), ElementsAre("add", "b_add"));
  served.server.set_tools({hang_tool()});
  EXPECT_TRUE(
      comes_true([&] { return offered(RunSettings()) == std::vector<std::string>{"add", "a_hang", "b_hang"}; }));
}

TEST(ToolSources, MayNotShadowAnotherTool) {
  const Served served({add_tool()});
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(say("Hi")), .tools = {add_tool()}, .tool_sources = {MCPClient(served.url())}});
  EXPECT_THAT(failure_of(agent.run("Go")).what(), AllOf(HasSubstr("'add'"), HasSubstr("prefix")));
}

TEST(MCPServedTools, KeepTheirTenantsDocumentsAndLeaveNoneOfACallsOwn) {
  const auto saved_by = [](DataScope scope, const Memory& memory) {
    const Served served(ToolRegistry(structured_data_tools({.scope = scope})), {.memory = memory});
    const MCPClient client(served.url());
    call_text(client, "structured_data_save", R"({"key":"k","data":{"n":1}})");
    return call_text(client, "structured_data_get", R"({"key":"k"})");
  };
  EXPECT_EQ(saved_by(DataScope::tenant, nullptr), R"({"n":1})");
  const Memory memory = make_in_memory_store();
  EXPECT_EQ(saved_by(DataScope::run, memory), "null");
  EXPECT_EQ(wait(memory->expire(LogKind::run, 0ms, std::nullopt)), 0U);
}

TEST(MCPServedTools, HaveTheirOutputCutAndDoNotWaitForEverForAClient) {
  std::atomic<bool> given_up = false;
  const Tool ask = make_tool("ask", "", [&](AgentContext& context) -> asio::awaitable<json::object> {
    const OnExit note([&] { given_up = true; });
    co_return co_await context.dependency<MCPCaller>().elicit(json::object());
  });
  const Served served({ask, make_tool("long", "", [] { return std::string(100, 'x'); })},
                      {.max_output_bytes = 10, .client_timeout = 20ms});
  const auto slow = [&](Elicitation /*question*/) -> asio::awaitable<ElicitationReply> {
    while (!given_up) co_await sleep_for(2ms);
    co_return ElicitationReply();
  };
  const MCPClient client(served.url(),
                         {.protocol = MCPProtocol::handshake, .on_elicitation = slow, .max_call_time = 20s});
  EXPECT_THAT(call_text(client, "long"), HasSubstr("[cut: 10 of 100"));
  EXPECT_THAT(call_text(client, "ask"), HasSubstr("no answer came"));
}

}  // namespace
}  // namespace libagent::testing
