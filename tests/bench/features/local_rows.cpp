// What needs no model's server. The model is scripted in process, and its time is counted.

#include "features/table.hpp"
#include "support/postgres_server.hpp"

#include <filesystem>
#include <thread>
#include <unistd.h>

#ifdef LIBAGENT_BENCH_OTEL
#include <libagent/otel/tracer.hpp>

#include <opentelemetry/exporters/memory/in_memory_span_exporter.h>
#include <opentelemetry/sdk/trace/simple_processor.h>
#include <opentelemetry/sdk/trace/tracer_provider.h>
#endif

namespace bench {

using namespace libagent;
using namespace libagent::testing;

namespace {

Tool echo_tool() {
  return make_tool("echo", "Repeats a text.", [](std::string text) { return text; }, arg("text", "What"));
}

LLM saying(const std::string& text) {
  return scripted_llm([turn = say(text)](const Request&) { return turn; });
}

// Makes `calls` in each of `turns` turns, and answers.
LLM making(const ScriptedTurn& calls, std::size_t turns) {
  return scripted_llm(
      [calls, turns](const Request& request) { return request.messages.size() <= 2 * turns ? calls : say("Done."); });
}

AgentConfig stepping(std::size_t steps) {
  return {.llm = making(call("echo", R"({"text":"Order 7 was shipped."})"), steps),
          .tools = {echo_tool()},
          .max_steps = 1000};
}

Cost cost_of(const Runner& runner, const std::function<RunSettings()>& settings = [] { return RunSettings(); }) {
  return least_cost([&]() -> asio::awaitable<void> { co_await runner.run("q", settings()); });
}

void store_row(const std::string& name, const std::string& url) {
  const Memory memory = open_memory(url);
  int runs = 0;
  row("A durable run " + name + ", steps", 10, [&](auto n) {
    AgentConfig config = stepping(n);
    config.memory = memory;
    return cost_of(FunctionCallingAgent(config), [&] { return RunSettings().run_id(std::to_string(++runs)); });
  });
}

Cost validation(std::size_t count) {
  const Schema schema(schema_of<std::vector<Usage>>());
  boost::json::value value = to_json(std::vector<Usage>(count));
  return least_cost([&]() -> asio::awaitable<void> {
    if (!schema.conform(value).empty()) throw std::logic_error("the value is not valid");
    co_return;
  });
}

Cost compaction(std::size_t messages) {
  std::vector<Message> history;
  while (history.size() < messages) {
    history.push_back(history.size() % 2 == 0 ? Message::user(repeated("word ", 40))
                                              : Message::assistant(repeated("mot ", 50)));
  }
  const FunctionCallingAgent agent({.llm = saying("Brief."), .context = {.max_tokens = 2000, .summarize = true}});
  return cost_of(agent, [&] { return RunSettings().history(history); });
}

Cost over_mcp(std::size_t calls, std::size_t bytes) {
  asio::io_context serving;
  const HttpServer server(serving.get_executor(), {}, MCPServer({echo_tool()}).http_handler());
  asio::co_spawn(serving, server.run(), rethrow_if_failed);
  const std::jthread thread([&] { serving.run(); });
  const ScriptedTurn echo = call("echo", R"({"text":")" + std::string(bytes, 'x') + "\"}");
  const Cost cost = cost_of(MCPAgent(making(together(std::vector(calls, echo)), 1), server.url() + "/mcp"));
  server.stop();
  return cost;
}

Cost handoffs(std::size_t tasks) {
  const boost::json::object task{{"worker", "worker1"}, {"task", "Go."}};
  const ScriptedTurn delegation =
      call("delegate", json_text(boost::json::object{{"tasks", boost::json::array(tasks, task)}}));
  return cost_of(
      HandoffChain(FunctionCallingAgent({.llm = making(delegation, 1)}), {FunctionCallingAgent(stepping(1))}));
}

#ifdef LIBAGENT_BENCH_OTEL
Cost traced(std::size_t steps) {
  namespace sdk = opentelemetry::sdk;
  otel::TracerOptions options;
  options.traces = std::shared_ptr<opentelemetry::trace::TracerProvider>(
      std::make_shared<sdk::trace::TracerProvider>(std::make_unique<sdk::trace::SimpleSpanProcessor>(
          std::make_unique<opentelemetry::exporter::memory::InMemorySpanExporter>(1))));
  AgentConfig config = stepping(steps);
  config.tracer = otel::make_tracer(options);
  return cost_of(FunctionCallingAgent(config));
}
#endif

}  // namespace

void local_rows() {
  row("Validation, objects of five fields", 1000, validation);
  row("A run without a store, steps", 10, [](auto n) { return cost_of(FunctionCallingAgent(stepping(n))); });
#ifdef LIBAGENT_BENCH_OTEL
  row("The same, traced by the SDK", 10, traced);
#endif
  store_row("in memory", "memory:");
#ifdef LIBAGENT_WITH_SQLITE
  const auto folder = std::filesystem::temp_directory_path() / ("bench_features." + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  store_row("on SQLite", "sqlite:" + (folder / "store").string());
  std::filesystem::remove_all(folder);
#endif
#ifdef LIBAGENT_WITH_POSTGRESQL
  store_row("on PostgreSQL", PostgresServer::shared().fresh_database());
#endif
  row("Compaction with a summary, messages", 200, compaction);
  row("MCP over HTTP, parallel calls", 20, [](auto n) { return over_mcp(n, 20); });
  row("MCP over HTTP, KB each way", 50, [](auto n) { return over_mcp(1, 1000 * n); });
  row("`HandoffChain`, tasks", 10, handoffs);
  row("`Crew`, rounds", 5,
      [](auto n) { return cost_of(Crew({FunctionCallingAgent(stepping(1))}, static_cast<int>(n))); });
}

}  // namespace bench
