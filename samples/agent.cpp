// An agent with three tools answers one question. The tools are defined in support/demo_tools.cpp.
//   samples/run
//   samples/run --model openai:gpt-6-luna "What time is it?"

#include "support/demo_model.hpp"
#include "support/demo_tools.hpp"

#include <libagent/core/text.hpp>
#include <libagent/libagent.hpp>

#include <CLI/CLI.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

namespace asio = boost::asio;
using namespace libagent;

namespace {

asio::awaitable<void> ask(LLM llm, std::string question) {
  // `verbose` prints each thought, action and observation, and the answer.
  FunctionCallingAgent agent({.llm = llm, .tools = samples::demo_tools(), .verbose = true});

  RunResult result = co_await agent.run(question);
  std::cout << "\nModel turns: " << result.steps << ". Tokens: " << result.usage.total_tokens() << ".\n";
}

}  // namespace

int main(int argc, char** argv) try {
  std::optional<std::string> model;
  std::string base_url;
  std::string question = samples::demo_question;

  CLI::App app("Asks an agent one question.", "samples/run");
  auto* named = app.add_option("--model", model, "provider:model. Without it, a scripted server plays the model");
  app.add_option("--base-url", base_url, "Where the provider is, if not at its usual address")->needs(named);
  app.add_option("question", question, "What to ask");
  CLI11_PARSE(app, argc, argv);

  // Your own program would call make_llm("openai:gpt-6-luna").
  LLM llm = samples::named_or_scripted_model(model, {.base_url = base_url});

  asio::io_context io;
  auto done = asio::co_spawn(io, ask(llm, question), asio::use_future);
  io.run();
  done.get();
} catch (const std::exception& error) {
  std::cerr << "Error: " << printable(error.what()) << '\n';
  return 1;
}
