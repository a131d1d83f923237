// How long a turn holds the event loop, and the peak memory, in a session with twenty 3 MB images. The model is a
// loopback TLS server in a child process, so that its memory is not counted. docs/sessions.md has the figures.

#include "measuring.hpp"
#include "support/postgres_server.hpp"

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

#include <boost/asio/io_context.hpp>

#include <ctime>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

namespace asio = boost::asio;
using namespace libagent;
using bench::Milliseconds;

constexpr int image_count = 20;
constexpr std::size_t image_bytes = 3'000'000;

struct TurnCost {
  double stall_ms = 0;      // The longest handler, by the clock.
  double stall_cpu_ms = 0;  // The same in CPU time of the loop's thread, which other processes do not affect.
  double peak_mib = 0;
};

double get_thread_cpu_ms() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

double read_peak_mib() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  double kib = 0;
  status >> kib;
  return kib / 1024;
}

// Runs one turn a handler at a time, and raises `cost` to what that turn needs.
void measure_turn(const Agent& agent, asio::io_context& context, RunSettings settings, TurnCost& cost) {
  std::ofstream("/proc/self/clear_refs") << "5";  // Resets VmHWM.
  bool is_done = false;
  settings.session_id("chat");
  context.restart();
  agent.async_run(context.get_executor(), "What do you see?", std::move(settings),
                  [&](const std::exception_ptr& error, const RunResult& /*result*/) {
                    bench::rethrow_if_failed(error);
                    is_done = true;
                  });
  while (!is_done) {
    const auto start = Clock::now();
    const double start_cpu_ms = get_thread_cpu_ms();
    const bool has_run = context.poll_one() > 0;
    cost.stall_ms = std::max(cost.stall_ms, Milliseconds(Clock::now() - start).count());
    cost.stall_cpu_ms = std::max(cost.stall_cpu_ms, get_thread_cpu_ms() - start_cpu_ms);
    if (!has_run) usleep(100);
  }
  cost.peak_mib = std::max(cost.peak_mib, read_peak_mib());
}

void print_cost(const char* name, const TurnCost& cost) {
  std::printf("  %s: longest stall %.1f ms (%.1f ms of CPU), peak memory %.0f MiB\n", name, cost.stall_ms,
              cost.stall_cpu_ms, cost.peak_mib);
}

void measure_store(const char* name, const std::string& url, const LLM& llm) {
  std::printf("%s\n", name);
  asio::io_context context;
  const FunctionCallingAgent agent({.llm = llm, .memory = open_memory(url)});
  TurnCost warm_up;  // The first request loads the certificates and makes the TLS handshake.
  measure_turn(agent, context, RunSettings(), warm_up);
  TurnCost with_image;
  for (int turn = 0; turn < image_count; ++turn) {
    RunSettings settings;
    settings.attach({"image/png", std::string(image_bytes, static_cast<char>(turn))});
    measure_turn(agent, context, std::move(settings), with_image);
  }
  print_cost("20 turns that attach an image", with_image);
  TurnCost with_text;
  for (int turn = 0; turn < 10; ++turn) measure_turn(agent, context, RunSettings(), with_text);
  print_cost("10 later turns of text", with_text);
}

// Writes the server's base URL and CA file to `socket`, and serves until the other end closes.
void serve_model(int socket) {
  const testing::ScriptedServer server({testing::chat_text("A picture.")}, {.record = false});
  const std::string address = server.base_url() + " " + server.ca_file();
  char byte = 0;
  if (write(socket, address.data(), address.size()) < 0 || read(socket, &byte, 1) < 0) std::perror("socket");
}

LLM connect_to_model(int socket) {
  std::string address(4096, '\0');
  address.resize(static_cast<std::size_t>(std::max<ssize_t>(0, read(socket, address.data(), address.size()))));
  LLMOptions options{.base_url = address.substr(0, address.find(' ')), .api_key = "bench-key"};
  options.http.ca_file = address.substr(address.find(' ') + 1);
  return make_llm("vllm:model", options);
}

}  // namespace

int main() try {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets.data()) != 0)
    throw std::runtime_error("socketpair failed");
  const pid_t server = fork();
  if (server < 0) throw std::runtime_error("fork failed");
  close(sockets[server == 0 ? 0 : 1]);
  if (server == 0) {
    serve_model(sockets[1]);
    return 0;
  }
  const LLM llm = connect_to_model(sockets[0]);
#ifdef LIBAGENT_WITH_SQLITE
  const std::string directory = "bench_session_media." + std::to_string(getpid());
  std::filesystem::create_directory(directory);
  measure_store("SQLite", "sqlite:" + directory + "/store", llm);
  std::filesystem::remove_all(directory);
#endif
#ifdef LIBAGENT_WITH_POSTGRESQL
  measure_store("PostgreSQL", testing::PostgresServer::shared().fresh_database(), llm);
#endif
  measure_store("In memory, with the stored session", "memory:", llm);
  shutdown(sockets[0], SHUT_RDWR);
  waitpid(server, nullptr, 0);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
