// What a store costs: durable steps a second, how late they make a timer, and a turn in a short and a long session.
// The model and the tool answer at once, in process. docs/durable-runs.md has the figures.

#include "measuring.hpp"
#include "support/postgres_server.hpp"

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

#include <boost/asio/io_context.hpp>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <thread>
#include <unistd.h>

#ifdef LIBAGENT_WITH_SQLITE
#include <sqlite3.h>
#endif

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using libagent::Clock;
using libagent::Memory;
using namespace bench;

constexpr int runs_in_flight = 256;
constexpr std::size_t steps_per_run = 10;
constexpr auto measuring_time = 4s;

libagent::Agent stepping_agent(const Memory& memory) {
  const auto model = [](const libagent::Request& request) {
    const bool last = request.messages.size() >= 2 * steps_per_run;
    return last ? libagent::testing::say("Done.")
                : libagent::testing::call("note", R"({"text":"Order 7 was shipped."})");
  };
  const auto note = libagent::make_tool("note", "", [](std::string text) { return text; }, libagent::arg("text"));
  return libagent::FunctionCallingAgent(
      {.llm = libagent::testing::scripted_llm(model), .tools = {note}, .memory = memory});
}

struct Load {
  libagent::Agent agent;
  std::string name;
  Clock::time_point end = Clock::now() + measuring_time;
  int runs = 0;
  int steps = 0;
  std::vector<double> lateness{};

  asio::awaitable<void> keep_running() {
    while (Clock::now() < end) {
      const std::string id = name + std::to_string(++runs);
      const libagent::RunResult result = co_await agent.run("Go.", {.run_id = id});
      steps += result.steps;
    }
  }
};

// Returns the steps a second.
double run_load(Load& load) {
  asio::io_context context;
  const auto start = Clock::now();
  for (int i = 0; i < runs_in_flight; ++i) asio::co_spawn(context, load.keep_running(), rethrow_if_failed);
  asio::co_spawn(context, tick_while([&] { return Clock::now() < load.end; }, load.lateness), rethrow_if_failed);
  context.run();
  return 1000 * load.steps / Milliseconds(Clock::now() - start).count();
}

void measure_steps(const Memory& memory) {
  Load load{stepping_agent(memory), "busy"};
  const double rate = run_load(load);
  std::printf("  %.0f steps a second; %s\n", rate, describe_lateness(load.lateness).c_str());
}

// If the store ever waited on the loop's thread, the timer would be late by all of the two seconds.
void measure_stall(const Memory& memory, const std::function<void()>& lock_for_two_seconds) {
  const std::jthread locker(lock_for_two_seconds);
  std::this_thread::sleep_for(200ms);
  Load load{stepping_agent(memory), "stalled", Clock::now() + 1500ms};
  run_load(load);
  if (load.runs > runs_in_flight) throw std::logic_error("the lock did not hold the runs up");
  std::printf("  while another connection holds the write lock, %s\n", describe_lateness(load.lateness).c_str());
}

// The two sessions take turns, so that both meet the same noise.
asio::awaitable<void> measure_turns(Memory memory) {
  const libagent::FunctionCallingAgent agent({.llm = libagent::testing::scripted_llm([](const libagent::Request&) {
                                                return libagent::testing::say(std::string(200, 'a'));
                                              }),
                                              .memory = memory,
                                              .context = {.max_messages = 40}});
  const std::string query(200, 'q');
  for (int turn = 0; turn < 50; ++turn) co_await agent.run(query, {.session_id = "short"});
  for (int turn = 0; turn < 5000; ++turn) co_await agent.run(query, {.session_id = "long"});
  std::map<std::string, std::vector<double>> times;
  for (int turn = 0; turn < 50; ++turn) {
    const char* session = turn % 2 == 0 ? "short" : "long";
    const auto start = Clock::now();
    co_await agent.run(query, {.session_id = session});
    times[session].push_back(Milliseconds(Clock::now() - start).count());
  }
  std::printf("  a turn takes %.2f ms after 100 messages and %.2f ms after 10,000\n", percentile(times["short"], 0.5),
              percentile(times["long"], 0.5));
}

[[maybe_unused]] void measure_store(const char* name, const std::string& url,
                                    const std::function<void()>& lock_for_two_seconds) {
  std::printf("%s\n", name);
  const Memory memory = libagent::open_memory(url);
  libagent::testing::wait(measure_turns(memory));
  measure_steps(memory);
  measure_stall(memory, lock_for_two_seconds);
}

}  // namespace

int main() try {
#ifdef LIBAGENT_WITH_SQLITE
  // Not the temporary folder, which may be in memory, where a sync costs nothing.
  const std::string folder = "bench_durable." + std::to_string(getpid());
  std::filesystem::create_directory(folder);
  measure_store("SQLite", "sqlite:" + folder + "/store", [&] {
    sqlite3* other = nullptr;
    sqlite3_open((folder + "/store").c_str(), &other);
    sqlite3_exec(other, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr);
    std::this_thread::sleep_for(2s);
    sqlite3_close(other);
  });
  std::filesystem::remove_all(folder);
#endif
#ifdef LIBAGENT_WITH_POSTGRESQL
  const std::string url = libagent::testing::PostgresServer::shared().fresh_database();
  measure_store("PostgreSQL", url,
                [&] { libagent::testing::run_postgres_sql(url, "LOCK libagent_logs; SELECT pg_sleep(2)"); });
#endif
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
