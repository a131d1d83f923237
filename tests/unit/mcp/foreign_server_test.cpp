// The client with servers that are not ours, some of them badly behaved.

#include "mcp/client/transport/pending.hpp"
#include "unit/mcp/mcp_support.hpp"

namespace libagent::testing {
namespace {

constexpr const char* one_tool = R"([{"name": "t", "inputSchema": {"type": "object"}}])";

TEST(MCPHttp, FollowsPagesUntilACursorRepeats) {
  const FakeMCP fake([](const json::value& message, const ReceivedRequest&) {
    const json::value* cursor = message.at("params").as_object().if_contains("cursor");
    if (cursor == nullptr) return FakeMCP::result(message, R"({"tools": [{"name": "a"}], "nextCursor": ""})");
    if (*cursor == "") return FakeMCP::result(message, R"({"tools": [{"name": "b"}], "nextCursor": "x"})");
    return FakeMCP::result(message, R"({"tools": [{"name": "c"}], "nextCursor": "x"})");
  });
  EXPECT_THAT(tool_names(MCPClient(fake.server.url())), ElementsAre("a", "b", "c"));
  EXPECT_EQ(failure_of<Error>(MCPClient(fake.server.url(), {.max_tools = 2}).tools()).code(),
            ErrorCode::limit_exceeded);
  EXPECT_THAT(failure_of<Error>(MCPClient(fake.server.url(), {.max_listing_bytes = 60}).tools()).what(),
              HasSubstr("max_listing_bytes"));
}

TEST(MCPHttp, ABadToolIsLeftOutWithItsReason) {
  const FakeMCP fake(R"([{"name": "good"}, {"name": "good"}, 7, {"name": "list", "inputSchema": {"type": "array"}},
      {"name": "ref", "inputSchema": {"$ref": "urn:elsewhere"}},
      {"name": "mark", "inputSchema": {"properties": {"a": {"type": "object", "x-mcp-header": "A"}}}}])",
                     "{}");
  const MCPClient client(fake.server.url());
  EXPECT_THAT(tool_names(client), ElementsAre("good"));
  EXPECT_THAT(client.problems(), ElementsAre(HasSubstr("twice"), HasSubstr("no name"), HasSubstr("object"),
                                             HasSubstr("urn:elsewhere"), HasSubstr("x-mcp-header")));
}

TEST(MCPHttp, FiltersPrefixesAndWrapsTools) {
  const FakeMCP fake(R"([{"name": "a"}, {"name": "b"}, {"name": "c", "title": "C"}, {"name": "d"}])", "{}");
  const MCPClient client(fake.server.url(),
                         {.prefix = "x_",
                          .only_tools = std::vector<std::string>{"a", "b", "c", "typo"},
                          .removed_tools = {"b"},
                          .filter = [](const json::object& listed) { return !listed.contains("title"); },
                          .wrap = idempotent});
  EXPECT_THAT(tool_names(client), ElementsAre("x_a"));
  EXPECT_THAT(client.problems(), ElementsAre(HasSubstr("typo")));
  const Tool tool = wait(client.tools()).at("x_a");
  EXPECT_TRUE(tool.base().idempotent());
  wait(tool.call());
  EXPECT_EQ(fake.count(R"("name":"a")"), 1);
}

std::string model_reads(const std::string& result, const std::string& tools = one_tool) {
  const FakeMCP fake(tools, result);
  return wait(wait(MCPClient(fake.server.url()).tools()).at("t").call());
}

TEST(MCPHttp, TheModelReadsAStructuredResultExactlyOnce) {
  const std::string says = R"({"content": [{"type": "text", "text": )";
  EXPECT_EQ(model_reads(R"({"structuredContent": {"n": 3}})"), R"({"n":3})");
  EXPECT_EQ(model_reads(says + R"("{\"n\": 3}"}], "structuredContent": {"n": 3}})"), R"({"n":3})");
  EXPECT_EQ(model_reads(says + R"("3"}], "structuredContent": {"result": 3}})"), "3");
  EXPECT_EQ(model_reads(says + R"("Found."}], "structuredContent": {"n": 3}})"), "Found.\n{\"n\":3}");
  EXPECT_THAT(model_reads(R"({"content": [{"type": "video"}, {"type": "image", "data": "!!"}]})"),
              AllOf(HasSubstr("unknown type 'video'"), HasSubstr("not base64")));
  const auto misfit = [] {
    model_reads(R"({"structuredContent": {}})", R"([{"name": "t", "outputSchema": {"required": ["n"]}}])");
  };
  EXPECT_THAT(thrown_by<ToolError>(misfit).what(), HasSubstr("outputSchema"));
}

TEST(MCPHttp, AnExpiredSessionIsRenewedOnceAndTheLastIsEnded) {
  std::atomic<bool> forget_all = false;
  const FakeMCP fake([&](const json::value& message, const ReceivedRequest& request) -> ServerReply {
    EXPECT_EQ(request.header("mcp-protocol-version"), "2025-06-18");
    const bool expired = forget_all || request.header("mcp-session-id") == "s1";
    if (expired && message.at("method") == "tools/call") return {.status = 404};
    return FakeMCP::result(message, R"({"tools": [], "content": [{"type": "text", "text": "done"}]})");
  });
  const MCPClient client(fake.server.url());
  EXPECT_EQ(call_text(client, "t"), "done");
  EXPECT_EQ(fake.sessions, 2);
  wait(client.close());
  EXPECT_TRUE(std::ranges::any_of(fake.server.requests(), [](const ReceivedRequest& request) {
    return request.method == "DELETE" && request.header("mcp-session-id") == "s2";
  }));
  forget_all = true;
  EXPECT_THAT(failure_of<Error>(client.call_tool("t", {})).what(), HasSubstr("ended the session"));
  EXPECT_EQ(fake.sessions, 4);
}

TEST(MCPHttp, ACallThatGetsNoProperAnswerFailsAndIsNeverSentAgain) {
  const std::vector<ServerReply> replies = {{.ending = Ending::cut, .raw = true},
                                            sse_reply(": nothing\n\n"),
                                            {.body = "<html>"},
                                            {.body = R"({"jsonrpc": "2.0", "id": 999, "result": {}})"},
                                            {.status = 500, .body = std::string("Bad ") + test_key},
                                            {.body = std::string(2000, ' ')}};
  for (const auto& reply : replies) {
    const FakeMCP fake([&](const json::value& message, const ReceivedRequest&) {
      return message.at("method") == "tools/call" ? reply : FakeMCP::result(message, R"({"tools": []})");
    });
    const MCPClient client(fake.server.url(), {.bearer_token = test_key, .max_message_bytes = 1000});
    const auto error = failure_of<Error>(client.call_tool("t", {}));
    EXPECT_NE(error.code(), ErrorCode::timeout);
    EXPECT_THAT(error.what(), Not(HasSubstr(test_key)));
    EXPECT_EQ(fake.count("tools/call"), 1) << error.what();
  }
}

TEST(MCPHttp, OnlyACallThatWasRefusedForItsSessionIsSentAgain) {
  const FakeMCP fake([](const json::value& message, const ReceivedRequest&) {
    if (message.as_object().contains("result")) return ServerReply{.status = 404};
    if (message.at("method") != "tools/call") return FakeMCP::result(message, R"({"tools": []})");
    if (message.at("params").at("name") == "picky")
      return json_reply(R"({"jsonrpc":"2.0","id":null,"error":{"code":-32602,"message":"Bad session_name"}})", 400);
    ServerReply question = sse_reply(R"(data: {"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{}})"
                                     "\n\n");
    question.ending = Ending::stall;
    return question;
  });
  const auto decline = [](Elicitation) -> asio::awaitable<ElicitationReply> { co_return ElicitationReply(); };
  const MCPClient client(fake.server.url(), {.on_elicitation = decline});
  EXPECT_EQ(failure_of<MCPError>(client.call_tool("picky", {})).rpc_code(), -32602);
  EXPECT_THAT(failure_of<Error>(client.call_tool("asking", {})).what(), HasSubstr("session"));
  EXPECT_EQ(fake.count("tools/call"), 2);
}

TEST(MCPHttp, NeverFollowsAServerToAnotherOrigin) {
  const ScriptedServer other({{.status = 500}}, {.tls = false});
  const ScriptedServer redirecting({{.status = 307, .headers = {{"Location", other.url()}}}}, {.tls = false});
  EXPECT_THAT(failure_of<Error>(MCPClient(redirecting.url()).tools()).what(), HasSubstr("another origin"));
  const ScriptedServer old({sse_reply("event: endpoint\ndata: " + other.url() + "\n\n")}, {.tls = false});
  EXPECT_THAT(failure_of<Error>(MCPClient(old.url(), {.transport = MCPTransport::sse}).tools()).what(),
              HasSubstr("another origin"));
  EXPECT_EQ(other.connections(), 0);
}

TEST(MCPHttp, FollowsARedirectWithinTheOrigin) {
  const HttpHandler inner = MCPServer({add_tool()}, {.path = "/mcp/"}).http_handler();
  const RunningServer http([&](const IncomingRequest& request, Responder& responder) -> asio::awaitable<void> {
    if (request.target != "/mcp") co_return co_await inner(request, responder);
    responder.send(307, {{"location", "/mcp/"}}, "");
  });
  EXPECT_THAT(tool_names(MCPClient(http.server.url() + "/mcp")), ElementsAre("add"));
}

TEST(MCPHttp, RefusesSettingsThatCannotWork) {
  EXPECT_THROW(MCPClient("cat", {.transport = MCPTransport::sse}), Error);
  EXPECT_THROW(MCPClient("http://127.0.0.1:1", {.transport = MCPTransport::stdio}), Error);
  EXPECT_THROW(MCPClient("http://127.0.0.1:1", {.bearer_token = "a\r\nb: c"}), Error);
  EXPECT_THROW(MCPClient{MCPEndpoint()}, Error);
  EXPECT_THROW(MCPClient("http://127.0.0.1:1", {.max_queued_progress = 0}), Error);
  EXPECT_THROW(MCPClient("http://127.0.0.1:1", {.max_background_posts = 0}), Error);
}

TEST(MCPHttp, AListingIsAskedAgainInANewSessionHoweverTheOldOneIsRefused) {
  for (const ServerReply& refusal :
       {ServerReply{.status = 404}, {.status = 400, .body = "No valid session ID provided"}}) {
    const FakeMCP fake([&](const json::value& message, const ReceivedRequest& request) {
      return request.header("mcp-session-id") == "s1" ? refusal
                                                      : FakeMCP::result(message, R"({"tools": [{"name": "t"}]})");
    });
    EXPECT_THAT(tool_names(MCPClient(fake.server.url())), ElementsAre("t"));
    EXPECT_EQ(fake.sessions, 2);
  }
}

TEST(MCPHttp, AServerThatOnlyWantsToBeAskedAgainHasAllOfMaxCallTime) {
  const FakeMCP fake(one_tool, R"({"resultType": "input_required", "requestState": "busy"})");
  const auto error = failure_of<Error>(MCPClient(fake.server.url(), {.max_call_time = 1s}).call_tool("t", {}));
  EXPECT_EQ(error.code(), ErrorCode::timeout);
  EXPECT_THAT(error.what(), HasSubstr("max_call_time"));
  EXPECT_GT(fake.count(R"("requestState":"busy")"), 0);
}

TEST(MCPHttp, ABurstOfProgressLeavesRoomForAQuestion) {
  mcp::Pending pending;
  pending.max_progress = 3;
  const auto offer = [&](std::string_view text) {
    mcp::RpcMessage message(json_of(text));
    return pending.offer(message);
  };
  int taken = 0;
  while (offer(R"({"jsonrpc":"2.0","method":"notifications/progress"})")) ++taken;
  EXPECT_EQ(taken, 3);
  EXPECT_TRUE(offer(R"({"jsonrpc":"2.0","id":1,"method":"elicitation/create"})"));
}

TEST(MCPHttp, AnErrorNamesItsOwnLimitAndHoldsNoPartOfAKey) {
  const FakeMCP fake([](const json::value& message, const ReceivedRequest&) {
    if (message.at("method") != "tools/call") return FakeMCP::result(message, R"({"tools": []})");
    if (message.at("params").at("name") == "long") return sse_reply("data: " + std::string(20'000, 'x'));
    const json::object error{{"code", 1}, {"message", std::string(4080, 'x') + test_key}};
    return json_reply(json_text(json::object{{"jsonrpc", "2.0"}, {"id", message.at("id")}, {"error", error}}));
  });
  const MCPClient client(fake.server.url(), {.bearer_token = test_key, .max_message_bytes = 10'000});
  EXPECT_THAT(failure_of<Error>(client.call_tool("long", {})).what(), HasSubstr("max_message_bytes = 10000"));
  EXPECT_THAT(failure_of<Error>(client.call_tool("cut", {})).what(), Not(HasSubstr("sk-test")));
}

}  // namespace
}  // namespace libagent::testing
