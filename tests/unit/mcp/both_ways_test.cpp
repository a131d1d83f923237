// Our client with our server, in both generations of the protocol.

#include "support/cancelling.hpp"
#include "unit/mcp/mcp_support.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>

namespace libagent::testing {
namespace {

class BothWays : public ::testing::TestWithParam<MCPProtocol> {
 protected:
  static MCPClient client_of(const Served& served, MCPClientOptions options = {}) {
    options.protocol = GetParam();
    return {served.url(), std::move(options)};
  }

  Tool counted_hang() {
    return make_tool("hang", "Wait.", [this] { return hangs.hang(); });
  }

  Hangs hangs;
};

INSTANTIATE_TEST_SUITE_P(MCP, BothWays, ::testing::Values(MCPProtocol::handshake, MCPProtocol::stateless));

TEST_P(BothWays, AToolKeepsItsSchemaAndItsResults) {
  Content blocks{Text{"a"}, Media{"image/png", std::string("\0\xFF", 2)}, Media{"audio/wav", "RIFF"},
                 Media{"application/zip", "PK", "", "a.zip"}, Media{"text/html", "", "test://page", "page"}};
  const Served served({add_tool(), make_tool("point", "A point.", [] { return object_of(R"({"x": 1.5})"); }),
                       make_tool("blocks", "Blocks.", [&] { return blocks; })});
  const MCPClient client = client_of(served);
  const ToolRegistry tools = wait(client.tools());
  EXPECT_EQ(client.protocol_version(), GetParam() == MCPProtocol::handshake ? "2025-11-25" : "2026-07-28");
  EXPECT_EQ(tools.at("add").args_schema(), add_tool().args_schema());
  EXPECT_EQ(wait(tools.at("add").call(19, 23)), "42");
  EXPECT_EQ(wait(tools.at("point").invoke(json::object())).json(), json_of(R"({"x": 1.5})"));

  const Content whole = wait(client.call_tool("blocks", {})).content;
  ASSERT_THAT(parts_of<Media>(whole), SizeIs(3));
  EXPECT_EQ(std::get<Media>(whole[1]).bytes, std::string("\0\xFF", 2));
  EXPECT_EQ(std::get<Media>(whole[2]).media_type, "audio/wav");
  EXPECT_EQ(std::get<Media>(whole[3]).filename, "a.zip");
  const auto for_model = wait(tools.at("blocks").call<Content>());
  EXPECT_THAT(parts_of<Media>(for_model), SizeIs(1));
  EXPECT_THAT(result_text(for_model), AllOf(HasSubstr("4 bytes of audio/wav"), HasSubstr("Resource: test://page")));
}

TEST_P(BothWays, OnlyAToolErrorsTextReachesTheClient) {
  const Secret key(test_key);
  std::atomic<int> reported = 0;
  const Served served({make_tool("expected", "", [] { throw ToolError(std::string("No city for ") + test_key); }),
                       make_tool("bug", "", [] { throw std::runtime_error("/srv/private"); }), add_tool()},
                      {.on_error = [&](const std::string&, const std::exception_ptr&) { ++reported; }});
  const MCPClient client = client_of(served);
  EXPECT_STREQ(failure_of<ToolError>(wait(client.tools()).at("expected").call()).what(), "No city for [redacted]");
  EXPECT_EQ(call_text(client, "bug"), "bug failed because of an error in the server.");
  EXPECT_THAT(call_text(client, "add", R"({"a": "x"})"), HasSubstr("Invalid arguments"));
  EXPECT_EQ(failure_of<MCPError>(client.call_tool("absent", {})).rpc_code(), -32602);
  EXPECT_EQ(reported, 1);
}

TEST_P(BothWays, AToolThatNeedsApprovalRunsOnlyWhenTheHostApprovedThatCall) {
  std::atomic<int> paid = 0;
  const Tool pay = with_approval(make_tool("pay", "", [&](int sum) { paid += sum; }, arg("sum", "")));
  const auto forward = [](int sum, AgentContext& context) { return context.call_tool<std::string>("pay", sum); };
  const Tool relay = with_approval(make_tool("relay", "", forward, arg("sum", "")));
  const Served unattended({pay});
  EXPECT_THAT(call_text(client_of(unattended), "pay", R"({"sum": 1})"), HasSubstr("needs approval"));

  const auto small_sums = [](const Tool&, const json::object& arguments, AgentContext&) -> asio::awaitable<bool> {
    co_return arguments.at("sum").as_int64() < 10;
  };
  const Served attended({pay, relay}, {.approve = small_sums});
  const MCPClient client = client_of(attended);
  EXPECT_EQ(call_text(client, "pay", R"({"sum": 2})"), "ok");
  EXPECT_THAT(call_text(client, "pay", R"({"sum": 20})"), HasSubstr("not approved"));
  EXPECT_THAT(call_text(client, "relay", R"({"sum": 4})"), HasSubstr("cannot get approval"));
  EXPECT_EQ(paid, 2);
}

asio::awaitable<void> report_steps(AgentContext& context) {
  for (int step = 1; step <= 4; ++step) {
    context.progress("step " + std::to_string(step), step / 4.0);
    co_await sleep_for(5ms);
  }
}

asio::awaitable<void> report_forever(AgentContext& context) {
  for (;; co_await sleep_for(5ms)) context.progress("");
}

TEST_P(BothWays, ProgressReachesTheContextAndRenewsTheTimeoutUpToTheHardLimit) {
  const Served served({make_tool("steps", "", report_steps), make_tool("forever", "", report_forever)});
  StandaloneContext context;
  wait(wait(client_of(served).tools()).at("steps").invoke(json::object(), context));
  ASSERT_THAT(context.reports, SizeIs(4));
  EXPECT_EQ(context.reports[1].text, "step 2");
  EXPECT_EQ(context.reports[1].fraction, 0.5);

  const MCPClient client = client_of(served, {.call_timeout = 700ms, .max_call_time = 900ms});
  EXPECT_THAT(failure_of<Error>(client.call_tool("forever", {})).what(), HasSubstr("max_call_time"));
}

TEST_P(BothWays, CancellationAndTimeoutsStopTheToolOnTheServer) {
  const Served served({counted_hang()});
  const MCPClient client = client_of(served);
  EXPECT_TRUE(ends_cancelled(client.call_tool("hang", {}), [&] { return hangs.started > 0; }));
  EXPECT_TRUE(comes_true([&] { return hangs.cancelled == 1; }));

  const MCPClient impatient = client_of(served, {.call_timeout = 200ms});
  EXPECT_EQ(failure_of<Error>(impatient.call_tool("hang", {})).code(), ErrorCode::timeout);
  EXPECT_TRUE(comes_true([&] { return hangs.cancelled == hangs.started; }));
}

TEST_P(BothWays, AChangedListIsFetchedAgainAndAnUnchangedOneIsNot) {
  const Served served({add_tool()});
  const MCPClient client = client_of(served);
  const std::shared_ptr<ToolSource> source = client;
  const auto first = wait(source->current_tools());
  EXPECT_EQ(wait(source->current_tools()), first);
  served.server.set_tools({add_tool(), hang_tool()});
  EXPECT_TRUE(comes_true([&] { return tool_names(client).size() == 2; }));
}

bool opens_a_watch(const IncomingRequest& request) {
  return request.method == "GET" || request.header("mcp-method") == "subscriptions/listen";
}

TEST_P(BothWays, AChangeIsHeardOfThoughItCameBeforeASlowStreamOpened) {
  const MCPServer server({add_tool()});
  std::atomic<bool> changed = false;
  const auto slow = [&, handler = server.http_handler()](const IncomingRequest& request,
                                                         Responder& responder) -> asio::awaitable<void> {
    while (opens_a_watch(request) && !changed) co_await sleep_for(2ms);
    co_await handler(request, responder);
  };
  const RunningServer http(slow);
  const MCPClient client(http.server.url() + "/mcp", {.protocol = GetParam()});
  EXPECT_THAT(tool_names(client), SizeIs(1));
  server.set_tools({add_tool(), hang_tool()});
  changed = true;
  EXPECT_TRUE(comes_true([&] { return tool_names(client).size() == 2; }));
}

TEST_P(BothWays, ChangesAreStillHeardOfAfterTheServersStreamCouldNotBeOpened) {
  const MCPServer server({add_tool()});
  std::atomic<int> streams = 0;
  const auto flaky = [&, handler = server.http_handler()](const IncomingRequest& request,
                                                          Responder& responder) -> asio::awaitable<void> {
    const int attempt = opens_a_watch(request) ? ++streams : 0;
    if (attempt == 2) co_await sleep_for(1500ms);  // Longer than a listing waits for the stream.
    if (attempt == 1 || attempt == 2) co_return responder.send(503, {}, "");
    if (attempt == 3) co_return responder.start(200, {{"content-type", "text/event-stream"}});
    co_await handler(request, responder);
  };
  const RunningServer http(flaky);
  const MCPClient client(http.server.url() + "/mcp", {.protocol = GetParam()});
  EXPECT_THAT(tool_names(client), SizeIs(1));
  server.set_tools({add_tool(), hang_tool()});
  EXPECT_TRUE(comes_true([&] { return tool_names(client).size() == 2; })) << "a change while there is no stream";
  EXPECT_TRUE(comes_true([&] { return !tool_names(client).empty() && streams > 3; }));
  server.set_tools({add_tool()});
  EXPECT_TRUE(comes_true([&] { return tool_names(client).size() == 1; })) << "a change once it is back";
}

TEST_P(BothWays, AServedAgentThatPausesLeavesNoRunBehind) {
  const FunctionCallingAgent agent({.llm = scripted_llm(call("hang")), .tools = {with_approval(hang_tool())}});
  const RunningServer http(MCPServer(agent, "ask", "").http_handler());
  const MCPClient client(http.server.url() + "/mcp", {.protocol = GetParam()});
  EXPECT_THAT(call_text(client, "ask", R"({"query": "q"})"), HasSubstr("needs approval"));
  EXPECT_THAT(wait(Runs(agent.memory()).list()), IsEmpty());
}

asio::awaitable<std::string> ask_twice(AgentContext& context) {
  std::string answers;
  for (const char* question : {"first", "second"}) {
    json::object params = object_of(R"({"requestedSchema": {"properties": {"size": {"default": 3}}}})");
    params["message"] = question;
    const json::object answer = co_await context.dependency<MCPCaller>().elicit(std::move(params));
    answers += json_text(answer.at("content"));
  }
  co_return answers;
}

asio::awaitable<ElicitationReply> repeat_question(Elicitation question) {
  co_return ElicitationReply{ElicitationAction::accept, {{"to", question.message}}};
}

TEST_P(BothWays, ElicitationGoesToTheHostsCallback) {
  const Served served({make_tool("ask", "", ask_twice)});
  const MCPClient over_http = client_of(served, {.on_elicitation = repeat_question});
  EXPECT_EQ(call_text(over_http, "ask"), R"({"to":"first","size":3}{"to":"second","size":3})");
  EXPECT_THAT(failure_of<ToolError>(wait(client_of(served).tools()).at("ask").call()).what(), HasSubstr("elicitation"));

  const MCPClient child(peer_child(), {.protocol = GetParam(), .on_elicitation = repeat_question});
  EXPECT_THAT(call_text(child, "test_elicitation", R"({"message": "Who?"})"), HasSubstr(R"("to":"Who?")"));
}

TEST_P(BothWays, TheAuthenticationHookSeesEachTokenAndNamesTheTenant) {
  const auto check = [](const IncomingRequest& request) -> asio::awaitable<std::optional<std::string>> {
    if (!request.header("authorization").starts_with("Bearer good")) co_return std::nullopt;
    co_return std::string(request.header("x-team"));
  };
  const Served served({make_tool("who", "", [](AgentContext& context) { return context.tenant(); })},
                      {.authenticate = check});
  std::atomic<int> tokens = 0;
  const auto token = [&]() -> asio::awaitable<Secret> { co_return "good-token-" + std::to_string(++tokens); };
  const auto headers = []() -> asio::awaitable<Headers> { co_return Headers{{"X-Team", "blue"}}; };
  const MCPClient client = client_of(served, {.get_token = token, .get_headers = headers});
  EXPECT_EQ(call_text(client, "who"), "blue");
  const int before = tokens;
  call_text(client, "who");
  EXPECT_EQ(tokens, before + 1);
  EXPECT_EQ(failure_of<Error>(client_of(served, {.bearer_token = "bad"}).tools()).code(), ErrorCode::auth);
}

TEST_P(BothWays, CallsBeyondTheLimitWaitAndThenAreRefused) {
  const Served served({counted_hang()}, {.max_concurrent_calls = 1, .max_waiting_calls = 1});
  const MCPClient client = client_of(served);
  asio::io_context io;
  std::vector<std::exception_ptr> errors;
  for (int i = 0; i < 3; ++i) {
    asio::co_spawn(io, client.call_tool("hang", {}),
                   [&](std::exception_ptr error, const MCPResult&) { errors.push_back(error); });
  }
  while (errors.empty() || hangs.started == 0) io.run_for(2ms);
  EXPECT_THAT(thrown_by([&] { std::rethrow_exception(errors[0]); }).what(), HasSubstr("busy"));
  EXPECT_EQ(hangs.started, 1);
  wait(client.close());
  io.run();
  EXPECT_THAT(errors, SizeIs(3));
}

asio::awaitable<void> echo_own_text(MCPClient client, std::string text, std::atomic<int>& right) {
  json::object arguments;
  arguments["text"] = text;
  const MCPResult result = co_await client.call_tool("echo", std::move(arguments));
  if (result_text(result.content) == text) ++right;
}

TEST_P(BothWays, OneClientServesManyThreadsAndContexts) {
  const Served served({make_tool("echo", "", [](std::string text) { return text; }, arg("text", ""))});
  for (const MCPClient& client : {client_of(served), MCPClient(peer_child(), {.protocol = GetParam()})}) {
    std::atomic<int> right = 0;
    std::vector<std::jthread> threads(4);
    for (std::size_t t = 0; t < threads.size(); ++t) {
      threads[t] = std::jthread([&, t] {
        asio::io_context io;
        for (std::size_t i = 0; i < 25; ++i) {
          asio::co_spawn(
              io, echo_own_text(client, std::string(t * 25 + i, 'x') + std::string(i == 7 ? 200'000 : 1, '\n'), right),
              [](const std::exception_ptr& error) { EXPECT_FALSE(error); });
        }
        io.run();
      });
    }
    threads.clear();
    EXPECT_EQ(right, 100);
  }
}

TEST_P(BothWays, ServesAnAgentAsATool) {
  const FunctionCallingAgent agent(
      {.llm = scripted_llm(call("add", R"({"a":1,"b":2})"), say("3")), .tools = {add_tool()}});
  const RunningServer http(MCPServer(agent, "ask", "Ask the agent.").http_handler());
  const MCPClient client(http.server.url() + "/mcp", {.protocol = GetParam()});
  StandaloneContext context;
  EXPECT_EQ(wait(wait(client.tools()).at("ask").invoke(json_of(R"({"query": "1+2?"})"), context)).text(), "3");
  ASSERT_THAT(context.reports, SizeIs(1));
  EXPECT_EQ(context.reports[0].text, "Using add");
}

}  // namespace
}  // namespace libagent::testing
