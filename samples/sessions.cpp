// Two conversations with one agent, each with its own history.

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

namespace asio = boost::asio;
using namespace libagent;

namespace {

testing::ScriptedTurn recall(const Request& request) {
  return testing::say("You first said: " + request.messages.at(1).text());
}

asio::awaitable<void> talk() {
  const Memory memory = open_memory("memory:");  // Or "sqlite:agent.db", which outlasts the process.
  const FunctionCallingAgent agent({.llm = testing::scripted_llm(recall), .verbose = true, .memory = memory});
  co_await agent.run("I am Ada.", {.session_id = "ada"});
  co_await agent.run("I am Bo.", {.session_id = "bo"});
  co_await agent.run("Who am I?", {.session_id = "ada"});

  const std::vector<SessionInfo> sessions = co_await Sessions(memory).list();
  for (const auto& session : sessions) std::cout << session.id << " has " << session.messages << " messages.\n";
}

}  // namespace

int main() try { testing::wait(talk()); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
