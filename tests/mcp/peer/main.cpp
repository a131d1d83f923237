#include "peer.hpp"

#include <libagent/testing.hpp>

int main(int argc, char** argv) try {
  using namespace libagent;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 2) throw std::invalid_argument("usage: mcp_peer server|scenario|agent|client|client-inline ...");
  const peer::Words rest = peer::Words(words).subspan(1);
  if (words[0] == "server") {
    testing::wait(peer::serve(rest));
  } else if (words[0] == "scenario") {
    testing::wait(peer::play_scenario(rest));
  } else if (words[0] == "agent") {
    testing::wait(peer::run_agent(rest));
  } else {
    testing::wait(peer::drive(rest, words[0] == "client-inline"));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
