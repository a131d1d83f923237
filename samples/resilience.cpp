// Twenty runs get their answers although the first provider is down. Both providers are scripted servers on loopback.

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

#include <boost/asio/io_context.hpp>

using namespace libagent;

namespace {

LLM model_at(const testing::ScriptedServer& server, const std::string& spec) {
  return make_llm(spec,
                  {.base_url = server.base_url(), .api_key = "sample-key", .http = {.ca_file = server.ca_file()}});
}

}  // namespace

int main() try {
  const testing::ScriptedServer down({testing::chat_error(503, "Overloaded")});
  const testing::ScriptedServer up({testing::chat_text("Hello from the spare model.")});

  // With a spare at hand, the first model is not worth retrying.
  const LLM first = with_retry(model_at(down, "openai:first"), {.max_retries = 0});
  const LLM spare = with_rate_limit(model_at(up, "groq:spare"), {.max_concurrent = 4, .requests_per_minute = 3000});
  const auto log = [](const std::string& /*model*/, const Error& error) { std::cout << error.what() << '\n'; };
  const FunctionCallingAgent agent({.llm = with_fallback({first, spare}, {.on_failure = log})});

  // Each pair of runs starts when the last has ended, so the later ones find the circuit open.
  for (int pair = 0; pair < 10; ++pair) {
    boost::asio::io_context io;
    for (const char* tenant : {"alice", "bob"}) {
      agent.async_run(io.get_executor(), "Hello?", RunSettings().tenant(tenant),
                      [](const std::exception_ptr& error, const RunResult& /*result*/) {
                        if (error) std::rethrow_exception(error);
                      });
    }
    io.run();
  }
  std::cout << "The first model was asked " << down.request_count() << " times before its circuit opened.\n"
            << "The spare answered " << up.request_count() << " runs.\n";
} catch (const std::exception& error) {
  std::cerr << "Error: " << error.what() << '\n';
  return 1;
}
