#include "peer.hpp"

#include <libagent/testing.hpp>

#include <boost/json/value_from.hpp>

namespace libagent::peer {

asio::awaitable<void> run_agent(Words words) {
  std::vector<testing::ScriptedTurn> turns;
  const json::value calls = parse_json(words[0]).value();
  for (const auto& call : calls.as_array()) {
    turns.push_back(testing::call(std::string(call.at(0).as_string()), json_text(call.at(1))));
  }
  turns.push_back(testing::say("Done."));
  const LLM llm = std::make_shared<testing::ScriptedLLM>(std::move(turns));

  const MCPAgent agent(llm, endpoint_of(words.subspan(1)), {.max_steps = 20});
  EventStream events = agent.stream("Go.");
  while (const auto event = co_await events.next()) std::cout << json_text(to_json(*event)) << '\n';
  const json::object summary{{"type", "client"},
                             {"content", agent.client().protocol_version()},
                             {"problems", json::value_from(agent.client().problems())}};
  std::cout << json_text(summary) << '\n';
}

}  // namespace libagent::peer
