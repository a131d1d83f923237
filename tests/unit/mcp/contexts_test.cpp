// One execution context is destroyed while others go on with the same client or server.

#include "unit/mcp/mcp_support.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include <csignal>
#include <sys/wait.h>

namespace libagent::testing {
namespace {

bool runs_until(asio::io_context& context, const std::function<bool()>& holds) {
  return comes_true([&] {
    context.poll();
    return holds();
  });
}

TEST(MCPContexts, ACallThatIsFreedWithItsContextIsCancelledOnTheServer) {
  for (const MCPProtocol protocol : {MCPProtocol::handshake, MCPProtocol::stateless}) {
    Hangs hangs;
    const Served served({make_tool("hang", "", [&] { return hangs.hang(); })});
    // The server's standing stream must not count as one of these.
    const MCPClient client(served.url(), {.protocol = protocol, .max_background_posts = 1});
    wait(client.tools());
    {
      asio::io_context doomed;
      asio::co_spawn(doomed, client.call_tool("hang", {}), asio::detached);
      ASSERT_TRUE(runs_until(doomed, [&] { return hangs.started == 1; }));
    }
    EXPECT_TRUE(comes_true([&] { return hangs.cancelled == 1; }));
  }
}

// The later of two calls takes both their questions. Its context ends before it reads them, or while it asks the first.
TEST(MCPContexts, AQuestionIsNotLostWithTheCallThatTookIt) {
  for (const bool while_asking : {false, true}) {
    std::atomic<bool> hangs = while_asking;
    const auto accept = [&](Elicitation) -> asio::awaitable<ElicitationReply> {
      if (hangs.exchange(false)) co_await sleep_for(Duration::max());
      co_return ElicitationReply{.action = ElicitationAction::accept};
    };
    const MCPClient client(peer_child(), {.protocol = MCPProtocol::handshake, .on_elicitation = accept});
    const int child = std::stoi(call_text(client, "pid"));
    const auto ask = [&] { return client.call_tool("test_elicitation", object_of(R"({"message": "Who?"})")); };
    asio::io_context lasting;
    kill(child, SIGSTOP);
    siginfo_t stopped{};
    ASSERT_EQ(waitid(P_PID, child, &stopped, WSTOPPED | WNOWAIT), 0);
    auto earlier = asio::co_spawn(lasting, ask(), asio::use_future);
    lasting.poll();
    {
      asio::io_context doomed;
      asio::co_spawn(doomed, ask(), asio::detached);
      doomed.poll();
      kill(child, SIGCONT);
      std::this_thread::sleep_for(200ms);
      ASSERT_TRUE(!while_asking || runs_until(doomed, [&] { return !hangs; }));
    }
    ASSERT_TRUE(runs_until(lasting, [&] { return earlier.wait_for(0s) == std::future_status::ready; }));
    EXPECT_THAT(result_text(earlier.get().content), HasSubstr(while_asking ? "cancel" : "accept"));
  }
}

TEST(MCPContexts, TheEndOfAnExchangeMayOutliveTheClientAndItsStrand) {
  const FakeMCP fake([](const json::value& message, const ReceivedRequest&) {
    if (message.at("method") != "tools/call") return FakeMCP::result(message, R"({"tools": []})");
    ServerReply lingering = sse_reply("data: " + FakeMCP::result(message, R"({"content": []})").body + "\n\n");
    lingering.ending = Ending::stall;
    return lingering;
  });
  {
    asio::io_context caller;
    asio::io_context home;
    const MCPClient client(fake.server.url(), {.executor = asio::make_strand(home)});
    auto call = asio::co_spawn(caller, client.call_tool("t", {}), asio::use_future);
    ASSERT_TRUE(runs_until(caller, [&] { return call.wait_for(0s) == std::future_status::ready; }));
    EXPECT_FALSE(call.get().is_error);
  }
  EXPECT_TRUE(fake.server.wait_until_closed());
}

TEST(MCPContexts, AClientIsFreedWithItsOwnContextInTheMiddleOfACall) {
  Hangs hangs;
  const Served served({make_tool("hang", "", [&] { return hangs.hang(); })});
  const auto captured = std::make_shared<int>();
  {
    asio::io_context home;
    const MCPClient client(served.url(), {.protocol = MCPProtocol::handshake,
                                          .filter = [captured](const json::object&) { return true; },
                                          .executor = home.get_executor()});
    asio::co_spawn(home, client.call_tool("hang", {}), asio::detached);
    ASSERT_TRUE(runs_until(home, [&] { return hangs.started == 1; }));
  }
  EXPECT_EQ(captured.use_count(), 1);
}

TEST(MCPContexts, ASessionForgetsARequestWhoseContextIsDestroyed) {
  Hangs hangs;
  const Served lasting({make_tool("hang", "", [&] { return hangs.hang(); })});
  const std::string headers = usual_headers(session_header(lasting));
  {
    asio::io_context doomed;
    const HttpServer server(doomed.get_executor(), {}, lasting.handler);
    asio::co_spawn(doomed, server.run(), asio::detached);
    const RawClient client(
        server, raw_post(headers, R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"hang"}})"));
    ASSERT_TRUE(runs_until(doomed, [&] { return hangs.started == 1; }));
  }
  EXPECT_THAT(RawClient(lasting.http, raw_post(headers, ping_request)).read_all(), HasSubstr(R"("id":1,"result")"));
}

}  // namespace
}  // namespace libagent::testing
