// Starts 2,000 agent runs at once against a scripted provider that enforces a limit, for each way of knowing it.
//   bench_rate_limit [WORD]     only the scenarios whose name holds WORD

#include "../support/meter.hpp"

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

#include <boost/asio/io_context.hpp>

#include <atomic>
#include <cstdio>

namespace {

using namespace libagent;
using testing::Meter;

constexpr int runs = 2000;
constexpr double calls_per_second = 400;
constexpr int tokens_per_call = testing::chat_input_tokens + testing::chat_output_tokens;

enum class Known : std::uint8_t { configured, headers, retry_after, bare_429 };

struct Scenario {
  std::string name;
  Known known;
  bool counts_tokens = false;
  Meter::Kind kind = Meter::Kind::bucket;

  double cost() const { return counts_tokens ? tokens_per_call : 1; }
  // Refusals alone must be provoked to be learned from, and each costs a pause. Those rows only have to finish.
  bool has_target() const { return known == Known::configured || known == Known::headers; }
};

class LimitedProvider {
 public:
  explicit LimitedProvider(const Scenario& scenario)
      : scenario_(scenario), meter_{scenario.kind, calls_per_second * scenario.cost()} {}

  testing::ServerReply reply_to(const testing::ReceivedRequest& request) {
    const bool fits = meter_.take(scenario_.cost(), seconds());
    ++(fits ? accepted : refused);
    const bool has_result = request.body.find("tool_call_id") != std::string::npos;
    testing::ServerReply reply = has_result ? answer_ : call_;
    reply.delay = std::chrono::milliseconds(50);
    if (!fits) reply = testing::chat_error(429, "Rate limit reached", "rate_limit_exceeded");
    if (!fits && scenario_.known != Known::bare_429) {
      reply.headers.emplace_back("retry-after", whole(std::ceil(meter_.wait_for(scenario_.cost()))));
    }
    if (scenario_.known == Known::headers) {
      const Quota quota = meter_.quota(60);
      const std::string unit = scenario_.counts_tokens ? "tokens" : "requests";
      reply.headers.emplace_back("x-ratelimit-limit-" + unit, whole(*quota.limit));
      reply.headers.emplace_back("x-ratelimit-remaining-" + unit, whole(*quota.remaining));
      reply.headers.emplace_back("x-ratelimit-reset-" + unit, std::to_string(quota.reset->count()) + "ms");
    }
    return reply;
  }

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  std::atomic<int> accepted = 0;
  std::atomic<int> refused = 0;

 private:
  static std::string whole(double number) { return std::to_string(std::llround(number)); }

  const Scenario& scenario_;
  Meter meter_;
  const Clock::time_point start_ = Clock::now();
  const testing::ServerReply call_ = testing::chat_calls({{"add", R"({"a":1,"b":2})"}});
  const testing::ServerReply answer_ = testing::chat_text("3");
};

// True if it met its targets.
bool measure(const Scenario& scenario) {
  LimitedProvider provider(scenario);
  const testing::ScriptedServer server([&](const auto& request) { return provider.reply_to(request); },
                                       {.record = false});
  RateLimits limits;
  if (scenario.known == Known::configured) {
    (scenario.counts_tokens ? limits.tokens_per_minute : limits.requests_per_minute) =
        calls_per_second * scenario.cost() * 60;
  }
  const LLM llm =
      make_llm("openai:scripted",
               {.base_url = server.base_url(), .api_key = "bench-key", .http = {.ca_file = server.ca_file()}});
  const Tool add = make_tool("add", "Add two integers.", [](int a, int b) { return a + b; }, arg("a"), arg("b"));
  const FunctionCallingAgent agent({.llm = with_rate_limit(llm, limits), .tools = {add}});

  boost::asio::io_context io;
  int finished = 0;
  const double began = provider.seconds();
  for (int i = 0; i < runs; ++i) {
    agent.async_run(
        io.get_executor(), "What is 1 + 2?", RunSettings().tenant(std::to_string(i % 10)),
        [&](const std::exception_ptr&, const RunResult& result) { finished += result.output == "3" ? 1 : 0; });
  }
  io.run();

  const double seconds = provider.seconds() - began;
  const double used = 100 * provider.accepted / (calls_per_second * seconds);
  const double refused = 100.0 * provider.refused / (provider.accepted + provider.refused);
  const bool met = finished == runs && (!scenario.has_target() || (used >= 90 && refused < 2));
  std::printf("| %s | %d | %.1f s | %.0f%% | %.2f%% |%s\n", scenario.name.c_str(), finished, seconds, used, refused,
              met ? "" : " MISSED");
  std::fflush(stdout);
  return met;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<Scenario> ways{
      {"Configured requests", Known::configured},   {"Configured tokens", Known::configured, true},
      {"Request headers", Known::headers},          {"Token headers", Known::headers, true},
      {"429 with Retry-After", Known::retry_after}, {"Bare 429", Known::bare_429}};
  std::puts("| Limit known from | Runs finished | Time | Rate used | Refused |\n|---|---|---|---|---|");
  bool met = true;
  for (const Scenario& way : ways) {
    for (const auto kind : {Meter::Kind::bucket, Meter::Kind::window}) {
      const Scenario scenario{way.name + (kind == Meter::Kind::bucket ? ", bucket" : ", window"), way.known,
                              way.counts_tokens, kind};
      if (argc < 2 || scenario.name.find(argv[1]) != std::string::npos) met = measure(scenario) && met;
    }
  }
  return met ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
