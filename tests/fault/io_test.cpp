#include "fault/children.hpp"
#include "fault/injection.hpp"
#include "support/old_mcp_server.hpp"
#include "support/protocols.hpp"
#include "support/watched_store.hpp"
#include "testing/server/loopback_listener.hpp"

#include <boost/asio/detached.hpp>
#include <boost/url/url.hpp>

namespace libagent::testing {
namespace {

std::string at_port(const std::string& url, unsigned short port) {
  return std::string(boost::urls::url(url).set_port_number(port).buffer());
}

class AtEveryStep : public ::testing::TestWithParam<Fault> {};

INSTANTIATE_TEST_SUITE_P(Io, AtEveryStep, ::testing::Values(Fault::fail, Fault::stall, Fault::cancel),
                         [](const auto& tested) { return boost::describe::enum_to_string(tested.param, ""); });

// The limiter has one place, so a place that is lost stops the next run.
Attempt adding_run(const ScriptedServer& server, Protocol protocol, bool http2, unsigned short port,
                   Duration patience) {
  LLMOptions options = options_for(server);
  options.http.http2 = http2;
  options.base_url = at_port(options.base_url, port);
  options.retry.max_retries = 0;
  options.http.timeouts = {patience, patience, patience};
  const LLM llm = with_rate_limit(make_llm(spec_of(protocol), options), {.max_concurrent = 1});
  return [agent = FunctionCallingAgent({.llm = llm, .tools = {add_tool()}})]() -> asio::awaitable<void> {
    const Streamed streamed = co_await read_all(agent.stream("1 + 2?"));
    EXPECT_LE(streamed.all<Action>().size(), 1U);
    if (streamed.error) throw RunError(*streamed.error);
    EXPECT_EQ(streamed.text(), "It is 3.");
  };
}

void inject_into_run(Fault fault, Protocol protocol, bool http2) {
  SCOPED_TRACE(spec_of(protocol));
  const auto model = [&](const ReceivedRequest& request) {
    EXPECT_EQ(request.http2, http2);
    const bool has_result = std::ranges::count(entries_of(protocol, request.json()), "result", &WireEntry::kind) > 0;
    if (has_result) return streamed_reply(protocol, {"It is 3."});
    return streamed_reply(protocol, {"", {{"c1", "add", R"({"a":1,"b":2})"}}});
  };
  const ScriptedServer server(model, {.record = false, .http2 = http2});
  inject_at_every_step(fault, server.port(), std::bind_front(adding_run, std::cref(server), protocol, http2));
}

TEST_P(AtEveryStep, OfARunOnEachProtocol) {
  for (const Protocol protocol : all_protocols) inject_into_run(GetParam(), protocol, false);
}

#ifdef LIBAGENT_WITH_HTTP2
TEST_P(AtEveryStep, OfARunOverHttp2) { inject_into_run(GetParam(), Protocol::anthropic, true); }
#endif

Attempt mcp_call(MCPEndpoint endpoint, MCPProtocol protocol, Duration patience) {
  const MCPClient client(
      std::move(endpoint),
      {.protocol = protocol, .connect_timeout = patience, .call_timeout = patience, .stop_timeout = 20ms});
  return [client]() -> asio::awaitable<void> {
    std::exception_ptr silence;
    try {
      const MCPResult result = co_await client.call_tool("t", json::object());
      EXPECT_EQ(result_text(result.content), "old");
      co_return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::timeout) throw;
      silence = std::current_exception();
    }
    // A server that has gone silent looks like a slow one, so giving it up is the host's decision.
    co_await client.close();
    std::rethrow_exception(silence);
  };
}

MCPServer server_of_one_tool() {
  return MCPServer({make_tool("t", "", [] { return std::string("old"); })});
}

TEST_P(AtEveryStep, OfAnMCPCallOverStreamableHttp) {
  const RunningServer http(server_of_one_tool().http_handler());
  for (const MCPProtocol protocol : {MCPProtocol::handshake, MCPProtocol::stateless}) {
    inject_at_every_step(GetParam(), http.server.port(), [&](unsigned short port, Duration patience) {
      return mcp_call(at_port(http.server.url() + "/mcp", port), protocol, patience);
    });
  }
}

TEST_P(AtEveryStep, OfAnMCPCallOverTheOlderTransport) {
  OldMCPServer old;
  const RunningServer http(std::bind_front(&OldMCPServer::handle, &old));
  inject_at_every_step(GetParam(), http.server.port(), [&](unsigned short port, Duration patience) {
    return mcp_call(at_port(http.server.url() + "/old/sse", port), MCPProtocol::automatic, patience);
  });
}

asio::awaitable<void> serve_socket(MCPServer server, asio::ip::tcp::socket socket) {
  co_await server.serve_descriptors(socket.native_handle(), socket.native_handle());
}

// The child, with a child of its own, passes its standard streams to the relay and exits when that connection ends.
TEST_P(AtEveryStep, OfAnMCPCallOverStdio) {
  const LoopbackListener served([server = server_of_one_tool()](asio::ip::tcp::socket socket) {
    const auto executor = socket.get_executor();
    asio::co_spawn(executor, serve_socket(server, std::move(socket)), asio::detached);
  });
  for (const MCPProtocol protocol : {MCPProtocol::handshake, MCPProtocol::stateless}) {
    inject_at_every_step(GetParam(), served.port(), [&](unsigned short port, Duration patience) {
      const std::string bridge = "exec 3<>/dev/tcp/127.0.0.1/" + std::to_string(port) + "; cat <&0 >&3 & cat <&3";
      return mcp_call(MCPEndpoint("bash", {"-c", bridge}), protocol, patience);
    });
  }
}

// Every attempt is at the same run, so those after a fault resume it. Only the first is in a hurry.
Attempt durable_run(const Memory& memory, const std::string& effects_file, Duration patience) {
  static std::atomic<int> runs = 0;
  AgentConfig config = shop_config(memory, effects_file, patience);
  config.limits.timeout = 4 * patience;
  return [agent = FunctionCallingAgent(config), id = std::to_string(++runs), effects_file,
          timeout = std::optional<Duration>()]() mutable -> asio::awaitable<void> {
    const RunOptions options{.run_id = id, .timeout = std::exchange(timeout, 30s)};
    const RunResult result = co_await agent.run("q", options);
    expect_effects_match(result, read_effects(effects_file));
  };
}

TEST_P(AtEveryStep, OfADurableRunOnPostgreSQL) {
  const TemporaryDirectory folder;
  const std::string url = PostgresServer::shared().fresh_database();
  wait(Runs(open_memory(url)).list());
  // A run's last commit is not cancelled.
  std::atomic<bool> in_last_commit = false;
  const auto note = [&](StoreMoment moment) -> asio::awaitable<void> {
    in_last_commit = moment.releases && !moment.after;
    co_return;
  };
  const auto attempt_at = [&](unsigned short port, Duration patience) {
    patience *= 4;  // Logging in takes many rounds of hashing.
    const auto memory = open_postgresql_store(at_port(url, port),
                                              {.max_connections = 1, .timeout = patience, .connect_timeout = patience});
    return durable_run(watched_store(memory, note), folder / "effects", patience);
  };
  inject_at_every_step(GetParam(), boost::urls::url(url).port_number(), attempt_at, in_last_commit);
}

// These two have no socket, so a step is the moment before or after an operation.
TEST_P(AtEveryStep, OfADurableRunInMemoryAndOnSQLite) {
  const TemporaryDirectory folder;
  // A cancelled attempt must not be ended by its deadline instead.
  const Duration patience = GetParam() == Fault::cancel ? 1000ms : 50ms;
  int injected = 0;
  for (const std::string& url : {std::string("memory:"), "sqlite:" + folder / "store"}) {
    const Memory store = open_memory(url);
    for (int step = 0, steps = 1; step < steps && !HasFailure(); ++step) {
      SCOPED_TRACE(url + " step " + std::to_string(step));
      asio::io_context io;
      asio::cancellation_signal signal;
      steps = 0;
      bool recovering = false;
      const auto strike = [&](StoreMoment moment) -> asio::awaitable<void> {
        if (steps++ != step) co_return;
        ++injected;
        if (GetParam() == Fault::cancel) asio::post(io, [&] { signal.emit(asio::cancellation_type::terminal); });
        // A store has to end its own waits, since a run's last commit is not cancelled.
        const bool to_be_cancelled = GetParam() == Fault::cancel && !moment.releases && !recovering;
        if (GetParam() != Fault::fail) co_await sleep_for(to_be_cancelled ? 2 * patience : 250ms);
        EXPECT_FALSE(to_be_cancelled) << "cancellation did not end the wait";
        throw Error(ErrorCode::store, "the store failed");
      };
      const Attempt attempt = durable_run(watched_store(store, strike), folder / "effects", patience);
      succeeds(io, attempt, signal.slot());
      recovering = true;
      expect_recovery(io, attempt);
    }
  }
  EXPECT_GT(injected, 20);
  RecordProperty("faults", injected);
}

}  // namespace
}  // namespace libagent::testing
