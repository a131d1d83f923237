// The client with event streams that break, and with the older HTTP+SSE transport.

#include "support/cancelling.hpp"
#include "support/old_mcp_server.hpp"
#include "unit/mcp/mcp_support.hpp"

namespace libagent::testing {
namespace {

TEST(MCPStreams, ABrokenStreamIsResumedAfterItsLastWholeEvent) {
  json::value call;
  const FakeMCP fake([&](const json::value& message, const ReceivedRequest& request) {
    if (request.method == "GET") {
      EXPECT_EQ(request.header("last-event-id"), "e1");
      return sse_reply("data: " + FakeMCP::result(call, R"({"content": [{"type": "text", "text": "late"}]})").body +
                       "\n\n");
    }
    if (message.at("method") != "tools/call") return FakeMCP::result(message, R"({"tools": []})");
    call = message;
    ServerReply broken = sse_reply("id: e1\nretry: 10\ndata:\n\nid: e2\ndata: {\"jsonrpc\"");
    broken.ending = Ending::cut;
    return broken;
  });
  EXPECT_EQ(call_text(MCPClient(fake.server.url()), "t"), "late");
  EXPECT_EQ(fake.count("tools/call"), 1);
}

TEST(MCPStreams, FindsTheOlderTransportAndReconnectsWhenItsStreamEnds) {
  OldMCPServer old;
  const RunningServer http(std::bind_front(&OldMCPServer::handle, &old));
  const MCPClient client(http.server.url() + "/old/sse");
  EXPECT_EQ(call_text(client, "t"), "old");
  EXPECT_EQ(client.protocol_version(), "2024-11-05");
  EXPECT_TRUE(comes_true([&] { return old.pongs == 3; }));
  EXPECT_EQ(failure_of<Error>(client.call_tool("hang_up", {})).code(), ErrorCode::connection);
  EXPECT_EQ(call_text(client, "t"), "old");
  EXPECT_EQ(old.streams, 2);
}

TEST(MCPStreams, TheOlderTransportRenewsAForgottenSession) {
  OldMCPServer old;
  const RunningServer http(std::bind_front(&OldMCPServer::handle, &old));
  const MCPClient client(http.server.url() + "/old/sse");
  EXPECT_EQ(call_text(client, "t"), "old");
  EXPECT_TRUE(comes_true([&] { return old.pongs == 3; }));
  old.forgets_first_session = true;
  EXPECT_EQ(call_text(client, "t"), "old");
  EXPECT_EQ(old.streams, 2);
}

// On this transport the question may be another call's, which would wait in vain.
TEST(MCPStreams, AnAnswerOutlivesTheCallThatWasSendingIt) {
  OldMCPServer old;
  const RunningServer http(std::bind_front(&OldMCPServer::handle, &old));
  bool answered = false;
  bool sending = false;
  const auto accept = [&](Elicitation) -> asio::awaitable<ElicitationReply> {
    answered = true;
    co_return ElicitationReply{.action = ElicitationAction::accept};
  };
  const auto stall_the_answer = [&]() -> asio::awaitable<Secret> {
    sending = answered;
    if (sending) co_await sleep_for(Duration::max());
    co_return Secret(test_key);
  };
  const MCPClient client(http.server.url() + "/old/sse", {.get_token = stall_the_answer, .on_elicitation = accept});
  EXPECT_TRUE(ends_cancelled(client.call_tool("ask", {}), [&] { return sending; }));
  EXPECT_TRUE(comes_true([&] { return old.accepted_questions == 1; }));
}

}  // namespace
}  // namespace libagent::testing
