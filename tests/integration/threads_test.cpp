#include "support/fixtures.hpp"

#include <boost/asio/detached.hpp>

#include <atomic>
#include <deque>
#include <list>
#include <thread>

namespace libagent::testing {
namespace {

// For the query N, asks for N + 0, N + 1 and N + 2 at once, and then answers with the last result.
ServerReply summing_model(const ReceivedRequest& request) {
  const json::value body = request.json();
  const auto& messages = body.at("messages").as_array();
  const std::string last(messages.back().at("content").as_string());
  if (messages.size() > 2) return chat_text("It is " + last);
  const auto plus = [&](const char* b) { return ChatCall{"add", R"({"a":)" + last + R"(,"b":)" + b + "}"}; };
  return chat_calls({plus("0"), plus("1"), plus("2")});
}

Agent summing_agent(const ScriptedServer& server) {
  const auto add = [](int a, int b) -> asio::awaitable<int> {
    co_await sleep_for(Duration(b));
    co_return a + b;
  };
  return FunctionCallingAgent({.llm = llm_at(server), .tools = {make_tool("add", "", add, arg("a"), arg("b"))}});
}

// By turns: runs, streams, drops a stream half way, and runs against a deadline that may strike anywhere.
asio::awaitable<void> exercise(Agent agent, int n, std::atomic<int>& right) {
  const std::string expected = "It is " + std::to_string(n + 2);
  std::string output = expected;
  if (n % 4 == 0) {
    output = (co_await agent.run(std::to_string(n))).output;
  } else if (n % 4 == 1) {
    output = (co_await read_all(agent.stream(std::to_string(n)))).text();
  } else if (n % 4 == 2) {
    auto events = agent.stream(std::to_string(n));
    for (int i = 0; i < n % 11; ++i) co_await events.next();
  } else {
    try {
      output = (co_await agent.run(std::to_string(n), {.timeout = Duration(n * 3)})).output;
    } catch (const RunError& error) {
      if (error.code() != ErrorCode::deadline_exceeded) throw;
    }
  }
  if (output == expected) ++right;
}

}  // namespace

TEST(Threads, OneAgentServesFourThreadsOnOneContextOrOnFour) {
  const ScriptedServer server(summing_model, {.record = false});
  const Agent agent = summing_agent(server);
  for (const int context_count : {1, 4}) {
    std::deque<asio::io_context> contexts(context_count);
    std::atomic<int> right = 0;
    for (int n = 0; n < 160; ++n)
      asio::co_spawn(contexts[n / 4 % context_count], exercise(agent, n, right), asio::detached);
    {
      std::list<std::jthread> threads;
      for (int i = 0; i < 4; ++i) threads.emplace_back([&, i] { contexts[i % context_count].run(); });
    }
    EXPECT_EQ(right, 160);
  }
}

TEST(Threads, AThousandStreamsAreInFlightAtOnceByDefault) {
  const ScriptedServer server({{.body = ": wait\n", .ending = Ending::stall}}, {.tls = false, .record = false});
  const Agent agent = summing_agent(server);
  asio::io_context context;
  for (int n = 0; n < 1000; ++n) agent.async_run(context.get_executor(), "q", asio::detached);
  while (server.request_count() < 1000 && !context.stopped()) context.run_for(10ms);
  EXPECT_EQ(server.open_connections(), 1000U);
}

}  // namespace libagent::testing
