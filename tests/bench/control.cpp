// The delays of controlling runs from another process: from a worker's delta to an attached follower, from `submit` to
// the model's request on an idle worker, and of `cancel_run`. docs/durable-runs.md has the figures.
//
// The worker is this program again. Both read the machine's monotonic clock, and each delta is the time of its writing.

#include "measuring.hpp"
#include "support/postgres_server.hpp"
#include "support/process.hpp"

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

#include <boost/asio/io_context.hpp>

#include <csignal>
#include <filesystem>
#include <iostream>
#include <sstream>
#include <sys/prctl.h>
#include <unistd.h>

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using namespace bench;
using libagent::Clock;
using libagent::Runs;

constexpr int stream_count = 500;
constexpr auto delta_interval = 50ms;
constexpr auto measuring_time = 5s;
constexpr int sample_count = 100;

// Streams the current time until it is cancelled.
class TimestampModel final : public libagent::BaseLLM {
 public:
  std::string name() const override { return "timestamps"; }

  asio::awaitable<libagent::Reply> complete(const libagent::Request& /*request*/,
                                            libagent::ReplyObserver& observer) override {
    for (;;) {
      observer.on_text(std::to_string(Clock::now().time_since_epoch().count()) + " ");
      co_await libagent::sleep_for(delta_interval);
    }
  }
};

void run_worker(const std::string& url) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const libagent::FunctionCallingAgent agent(
      {.llm = std::make_shared<TimestampModel>(), .memory = libagent::open_memory(url), .name = "clock"});
  libagent::testing::wait(libagent::Worker(libagent::AgentDirectory().add(agent), {.max_runs = stream_count}).run());
}

// The times in the next delta, which has several if it is the text so far.
asio::awaitable<std::vector<Clock::time_point>> read_timestamps(libagent::RunFollower& follower) {
  std::vector<Clock::time_point> times;
  while (times.empty()) {
    const std::optional<libagent::Event> event = co_await follower.next();
    if (!event) throw std::logic_error("the run ended before it was cancelled");
    const auto* delta = std::get_if<libagent::TextDelta>(&event->payload);
    std::istringstream words(delta != nullptr ? delta->text : "");
    for (Clock::rep ticks = 0; words >> ticks;) times.emplace_back(Clock::duration(ticks));
  }
  co_return times;
}

void print_delays(const char* name, const std::vector<double>& delays) {
  std::printf("  %s: %.1f ms (median), %.1f ms (p99), %.1f ms (worst of %zu)\n", name, percentile(delays, 0.5),
              percentile(delays, 0.99), percentile(delays, 1), delays.size());
  std::fflush(stdout);
}

asio::awaitable<void> measure_start_and_cancel(Runs runs) {
  constexpr int warm_up_count = 5;
  std::vector<double> start_delays;
  std::vector<double> cancel_times;
  for (int i = -warm_up_count; i < sample_count; ++i) {
    // The pause varies, so that submissions do not keep step with a poll.
    co_await libagent::sleep_for(libagent::Duration(20 + (i + warm_up_count) % 23));
    const auto submit_time = Clock::now();
    const std::string id = co_await runs.submit("clock", "Go.");
    libagent::RunFollower follower = runs.attach(id);
    const auto times = co_await read_timestamps(follower);
    co_await libagent::sleep_for(libagent::Duration((i + warm_up_count) % 19));
    const auto cancel_time = Clock::now();
    co_await runs.cancel_run(id);
    if (i < 0) continue;
    start_delays.push_back(Milliseconds(times.front() - submit_time).count());
    cancel_times.push_back(Milliseconds(Clock::now() - cancel_time).count());
  }
  print_delays("from submit to start", start_delays);
  print_delays("cancel_run of an executing run", cancel_times);
}

// Measures the deltas that are written in the `measuring_time` after every follower has received its first.
struct StreamLoad {
  Runs runs;
  int started_count = 0;
  Clock::time_point start_time = Clock::time_point::max();
  Clock::time_point end_time = Clock::time_point::max();
  std::vector<double> delays{};

  asio::awaitable<void> follow_stream() {
    const std::string id = co_await runs.submit("clock", "Go.");
    libagent::RunFollower follower = runs.attach(id);
    auto times = co_await read_timestamps(follower);
    if (++started_count == stream_count) {
      start_time = Clock::now();
      end_time = start_time + measuring_time;
    }
    while (times.back() < end_time) {
      times = co_await read_timestamps(follower);
      for (const auto time : times) {
        if (time >= start_time) delays.push_back(Milliseconds(Clock::now() - time).count());
      }
    }
  }
};

[[maybe_unused]] void measure_store(const char* name, const std::string& url) {
  std::printf("%s\n", name);
  const Runs runs(libagent::open_memory(url));
  const libagent::testing::Process worker({std::filesystem::read_symlink("/proc/self/exe"), "--worker", url});
  libagent::testing::wait(measure_start_and_cancel(runs));
  StreamLoad load{runs};
  asio::io_context context;
  for (int i = 0; i < stream_count; ++i) asio::co_spawn(context, load.follow_stream(), rethrow_if_failed);
  context.run();
  print_delays("from a delta to its follower, with 500 streams", load.delays);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 3 && std::string_view(argv[1]) == "--worker") {
    run_worker(argv[2]);
    return 0;
  }
#ifdef LIBAGENT_WITH_SQLITE
  // Not the temporary directory, which may be in memory, where a sync costs nothing.
  const std::string directory = "bench_control." + std::to_string(getpid());
  std::filesystem::create_directory(directory);
  measure_store("SQLite", "sqlite:" + directory + "/store");
  std::filesystem::remove_all(directory);
#endif
#ifdef LIBAGENT_WITH_POSTGRESQL
  auto& server = libagent::testing::PostgresServer::shared();
  measure_store("PostgreSQL", server.fresh_database());
  const libagent::testing::PgBouncer pooler(server, 20);
  measure_store("PostgreSQL through PgBouncer", pooler.make_url(server.fresh_database()));
#endif
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
