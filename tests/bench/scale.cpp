// How runs a second grow with threads, and how long starting many runs at once holds up a timer on their loop.

#include "measuring.hpp"

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

#include <cstdio>
#include <thread>

namespace asio = boost::asio;
using namespace std::chrono_literals;
using namespace libagent;
using namespace libagent::testing;
using namespace bench;

namespace {

Agent scripted_agent() {
  const auto model = [calls = call("add", R"({"a":1,"b":2})"), answer = say(repeated("word ", 100))](
                         const Request& request) { return request.messages.size() < 6 ? calls : answer; };
  const Tool add = make_tool("add", "Add.", [](int a, int b) { return a + b; }, arg("a"), arg("b"));
  return FunctionCallingAgent({.llm = scripted_llm(model), .tools = {add}});
}

asio::awaitable<void> stream_once(const Agent& agent) {
  auto events = agent.stream("Go.");
  for (auto event = co_await events.next(); event;) event = co_await events.next();
}

asio::awaitable<void> stream_until(const Agent& agent, Clock::time_point end, std::atomic<int>& total) {
  int runs = 0;
  for (; Clock::now() < end; ++runs) co_await stream_once(agent);
  total += runs;
}

double runs_a_second(std::size_t threads, std::size_t contexts, std::size_t agent_count) {
  std::vector<Agent> agents;
  while (agents.size() < agent_count) agents.push_back(scripted_agent());
  std::vector<asio::io_context> loops(contexts);
  std::atomic<int> runs = 0;
  const auto start = Clock::now();
  for (std::size_t i = 0; i < 64 * threads; ++i)
    asio::co_spawn(loops[i % contexts], stream_until(agents[i % agent_count], start + 300ms, runs), rethrow_if_failed);
  std::vector<std::jthread> running;
  while (running.size() < threads) running.emplace_back([&loop = loops[running.size() % contexts]] { loop.run(); });
  running.clear();
  return 1000 * runs / Milliseconds(Clock::now() - start).count();
}

void measure_threads() {
  std::vector<double> alone;
  std::array<std::vector<double>, 3> gains;
  for (int round = 0; round < 7; ++round) {
    alone.push_back(runs_a_second(1, 1, 1));
    gains[0].push_back(runs_a_second(2, 2, 2) / alone.back());
    gains[1].push_back(runs_a_second(2, 2, 1) / alone.back());
    gains[2].push_back(runs_a_second(2, 1, 1) / alone.back());
  }
  std::printf(
      "One thread: %.0f runs a second. Two: %.2fx sharing nothing, %.2fx sharing the agent, %.2fx sharing the context "
      "too\n",
      percentile(alone, 0.5), percentile(gains[0], 0.5), percentile(gains[1], 0.5), percentile(gains[2], 0.5));
}

// The timer ticks from just before the runs start until the last has ended.
void measure_start(const char* name, const Agent& agent) {
  asio::io_context loop;
  int unfinished = 2000;
  std::vector<double> lateness;
  asio::co_spawn(loop, tick_while([&] { return unfinished > 0; }, lateness), rethrow_if_failed);
  asio::post(loop, [&] {
    for (int i = unfinished; i > 0; --i) {
      asio::co_spawn(loop, stream_once(agent), [&](const std::exception_ptr& error) {
        rethrow_if_failed(error);
        --unfinished;
      });
    }
  });
  loop.run();
  std::printf("Starting 2,000 runs %s: %s\n", name, describe_lateness(lateness).c_str());
}

}  // namespace

int main() try {
  measure_threads();
  measure_start("on a model in process", scripted_agent());
  // Its answers take long enough that every run needs a connection of its own.
  ServerReply slow = chat_text("Done.");
  slow.delay = 8s;
  const ScriptedServer server([&](const ReceivedRequest&) { return slow; }, {.record = false});
  const LLMOptions options{
      .base_url = server.base_url(), .api_key = "bench-key-0123456789", .http = {.ca_file = server.ca_file()}};
  measure_start("over TLS", FunctionCallingAgent({.llm = make_llm("openai:m", options)}));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
