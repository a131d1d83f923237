// A service to copy from: an agent behind AG-UI, on several threads. docs/service.md describes it.

#include "service/routes.hpp"
#include "service/shop.hpp"
#include "support/demo_model.hpp"

#include <CLI/CLI.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/strand.hpp>

#include <sys/resource.h>
#include <thread>

namespace asio = boost::asio;
using namespace std::chrono_literals;
using namespace libagent;

namespace {

struct Options {
  std::optional<std::string> model;
  LLMOptions llm;
  std::string store = "memory:";
  std::uint16_t port = 8080;
  unsigned threads = std::max(2U, std::thread::hardware_concurrency());
  std::size_t max_runs = 8000;
};

void declare(CLI::App& program, Options& options) {
  program.set_version_flag("--version", LIBAGENT_VERSION);
  auto* model = program.add_option("--model", options.model, "provider:model. Without it, a script plays the model");
  program.add_option("--base-url", options.llm.base_url, "Where the provider is, as in its own SDK")->needs(model);
  program.add_option("--ca-file", options.llm.http.ca_file, "A PEM file of more authorities to trust")->needs(model);
  program.add_flag("--http2", options.llm.http.http2, "Offer HTTP/2 to the provider")->needs(model);
  program.add_option("--store", options.store, "memory:, sqlite:PATH or postgresql://...")->capture_default_str();
  program.add_option("--port", options.port, "On loopback; 0 takes a free one")->capture_default_str();
  program.add_option("--threads", options.threads)->check(CLI::Range(1, 1024))->capture_default_str();
  program.add_option("--max-runs", options.max_runs, "In flight; more get a 503")->capture_default_str();
}

// A streaming client takes two descriptors: its own, and its run's to the model.
void allow_many_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

asio::awaitable<void> forget_old_threads(Memory memory) {
  for (;;) {
    co_await sleep_for(1h);
    try {
      for (const LogKind kind : {LogKind::session, LogKind::run}) co_await expire_all_tenants(memory, kind, 24h);
    } catch (const Error& error) {
      std::cerr << error.what() << '\n';
    }
  }
}

// A task of the service ends only when it is stopped, so anything else must be seen.
void report_failure(const std::exception_ptr& thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    const auto* system = dynamic_cast<const boost::system::system_error*>(&error);
    if (system == nullptr || system->code() != asio::error::operation_aborted) std::cerr << error.what() << '\n';
  }
}

asio::awaitable<void> stop_on_signal(asio::signal_set& signals, Runner agent, HttpServer server) {
  const auto strand = co_await asio::this_coro::executor;
  const auto background = std::make_shared<std::array<asio::cancellation_signal, 2>>();
  const auto until_stopped = [&](std::size_t index) {
    return asio::bind_cancellation_slot(background->at(index).slot(),
                                        [background](const std::exception_ptr& thrown) { report_failure(thrown); });
  };
  asio::co_spawn(strand, forget_old_threads(agent.memory()), until_stopped(0));
  // An approved run is durable. If a shutdown or a crash interrupts it, the worker finishes it and frees its thread.
  asio::co_spawn(strand, Worker(AgentDirectory().add(agent)).run(), until_stopped(1));
  co_await signals.async_wait(asio::use_awaitable);
  signals.clear();  // A second signal ends the process at once.
  std::cout << "Stopping: " << agent.config().gate.in_flight() << " runs in flight\n" << std::flush;
  const DrainReport report = co_await agent.config().gate.drain(10s, 0s);
  std::cout << "Stopped: " << report.ended << " ended, " << report.parked.size() << " parked, " << report.cancelled
            << " cancelled\n";
  for (auto& task : *background) task.emit(asio::cancellation_type::terminal);
  server.stop();
}

void serve(const Options& options) {
  if (!options.model) std::cerr << "No --model given, so a script plays the model. The tools really run.\n";
  const FunctionCallingAgent agent(
      {.llm = options.model ? samples::named_or_scripted_model(options.model, options.llm) : shop::scripted_model(),
       .tools = shop::tools(),
       .system_prompt = "You help a shop's customers. The customer's last order has the number 7.",
       .memory = open_memory(options.store),
       .name = "shop",
       .limits = {.timeout = 5min, .max_total_tokens = 200'000},
       .gate = RunGate(options.max_runs)});

  asio::io_context context;
  asio::signal_set signals(context, SIGINT, SIGTERM);
  const HttpServer server(
      context.get_executor(), {.port = options.port, .max_connections = options.max_runs + 1000, .stop_timeout = 2s},
      shop::routes(agent), [](const IncomingRequest&, const std::exception_ptr& thrown) { report_failure(thrown); });
  asio::co_spawn(context, server.run(), report_failure);
  asio::co_spawn(asio::make_strand(context), stop_on_signal(signals, agent, server), report_failure);
  std::cout << "Open " << server.url() << '\n' << std::flush;

  std::vector<std::jthread> threads(options.threads);
  for (auto& thread : threads) thread = std::jthread([&] { context.run(); });
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App program("A shop's support agent, served over AG-UI with a page to try it.");
  Options options;
  declare(program, options);
  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? 0 : 2;
  }
  allow_many_descriptors();
  serve(options);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
