// Many runs against a server that resets, stalls, truncates and throttles, some of them cancelled at random.
// SOAK_RUNS and SOAK_SEED change how many, and which.

#include "support/running_server.hpp"

#include <libagent/core/environment.hpp>

#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include <malloc.h>
#include <random>

namespace libagent::testing {
namespace {

int setting(const std::string& variable, int otherwise) {
  const std::string text = first_variable({variable});
  return text.empty() ? otherwise : std::stoi(text);
}

// For the query N, has the tools note N and -N, and then answers with their results.
ServerReply proper_reply(const ReceivedRequest& request) {
  const json::array messages = request.json().at("messages").as_array();
  const auto content = [&](std::size_t index) { return std::string(messages.at(index).at("content").as_string()); };
  if (messages.size() > 2) return chat_text("Noted " + content(3) + " and " + content(4));
  return chat_calls({{"note", R"({"n":)" + content(1) + "}"}, {"note", R"({"n":-)" + content(1) + "}"}});
}

ServerReply unreliable_reply(const ReceivedRequest& request, std::mt19937& random) {
  ServerReply reply = proper_reply(request);
  const auto fate = random() % 100;
  if (fate < 5) {
    constexpr std::array endings{Ending::clean, Ending::cut, Ending::reset, Ending::stall, Ending::close};
    reply.ending = endings.at(fate);
    reply.body.resize(random() % (reply.body.size() + 1));
  } else if (fate < 8) {
    reply = chat_error(fate == 5 ? 503 : 429, "Later");
    reply.headers.emplace_back("retry-after-ms", "2");
  } else if (fate < 10) {
    reply.piece_size = 1 + random() % 300;
    reply.pace = 1ms;
  }
  return reply;
}

class Soak {
 public:
  Soak(int seed, bool http2)
      : server_random_(seed),
        server_([this](const ReceivedRequest& request) { return unreliable_reply(request, server_random_); },
                {.record = false, .http2 = http2, .max_concurrent_streams = 8}),
        agent_(make_agent(http2)),
        seed_(seed) {}

  /// Makes the next `count` runs, 64 at a time on two threads.
  void go(int count) {
    last_ = next_ + count;
    std::vector<std::future<void>> clients;
    while (clients.size() < 64) clients.push_back(asio::co_spawn(asio::make_strand(io_), client(), asio::use_future));
    io_.restart();
    const Duration time = 60s + count * 20ms;
    const std::jthread second([&] { io_.run_for(time); });
    io_.run_for(time);
    if (!io_.stopped()) throw std::runtime_error("a run hangs");
    for (auto& ended : clients) ended.get();
  }

  std::atomic<int> answered = 0;
  std::atomic<int> cancelled = 0;
  std::atomic<int> failed = 0;

 private:
  using Notes = std::set<int>;

  Agent make_agent(bool http2) const {
    LLMOptions options = options_for(server_);
    options.http.http2 = http2;
    options.http.timeouts.idle = 500ms;
    const auto note = [](int n, AgentContext& context) {
      EXPECT_TRUE(context.dependency<Notes>().insert(n).second) << "the call of " << n << " ran twice";
      return n;
    };
    return FunctionCallingAgent(
        {.llm = make_llm("openai:m", options), .tools = {make_tool("note", "", note, arg("n"))}});
  }

  asio::awaitable<void> client() {
    for (int n = ++next_; n <= last_; n = ++next_) co_await run(n);
    --next_;
  }

  asio::awaitable<void> run(int n) {
    std::mt19937 random(seed_ + n);
    RunSettings settings;
    settings.provide(std::make_shared<Notes>());
    const auto fate = random() % 30;
    if (fate == 0) settings.timeout(Duration(random() % 40));
    EventStream events = agent_.stream(std::to_string(n), settings);
    Streamed streamed;
    if (fate == 1 || fate == 2) {
      bool ended = false;
      for (auto count = random() % 10; count > 0 && !ended; --count) {
        try {
          auto event = co_await events.next();
          if (event) streamed.events.push_back(std::move(*event));
          ended = !event || !streamed.all<Answer>().empty();
        } catch (const RunError& error) {
          streamed.error = error;
          ended = true;
        }
      }
      ended ? tally(n, streamed) : void(++cancelled);
      if (fate == 1) co_await events.close();
      co_return;
    }
    streamed = co_await read_all(std::move(events));
    tally(n, streamed);
  }

  void tally(int n, const Streamed& streamed) {
    if (!streamed.error) {
      ++answered;
      const std::string expected = "Noted " + std::to_string(n) + " and -" + std::to_string(n);
      EXPECT_EQ(streamed.all<Answer>().at(0).text, expected);
      EXPECT_EQ(streamed.text(), expected);
    } else if (streamed.error->code() == ErrorCode::deadline_exceeded) {
      ++cancelled;
    } else {
      ++failed;
      EXPECT_TRUE(streamed.error->details().retryable || streamed.error->code() == ErrorCode::timeout)
          << streamed.error->what();
    }
  }

  std::mt19937 server_random_;
  ScriptedServer server_;
  Agent agent_;
  asio::io_context io_;
  int seed_;
  std::atomic<int> next_ = 0;
  int last_ = 0;
};

void run_soak(int runs, bool http2) {
  Soak soak(setting("SOAK_SEED", 1), http2);
  soak.go(runs / 4);
  const std::size_t heap = mallinfo2().uordblks;
  soak.go(runs - runs / 4);
  const std::size_t heap_after = mallinfo2().uordblks;
  std::cout << soak.answered << " answered, " << soak.cancelled << " cancelled, " << soak.failed << " failed; heap "
            << heap / 1024 << " KiB after a quarter, " << heap_after / 1024 << " KiB at the end; " << open_descriptors()
            << " descriptors\n";
  EXPECT_EQ(soak.answered + soak.cancelled + soak.failed, runs);
  EXPECT_GT(soak.answered, runs * 8 / 10);
  // The pool may hold more connections or fewer, each with its two ends. A sanitizer checks its own heap instead.
  EXPECT_LE(heap_after, heap + (4 << 20));
  EXPECT_LT(open_descriptors(), 4 * 64 + 32);
}

TEST(Soak, NoRunIsWrongOrHangsAndNothingPilesUp) { run_soak(setting("SOAK_RUNS", 2000), false); }

#ifdef LIBAGENT_WITH_HTTP2
TEST(Soak, OverHttp2) { run_soak(setting("SOAK_RUNS", 600), true); }
#endif

}  // namespace
}  // namespace libagent::testing
