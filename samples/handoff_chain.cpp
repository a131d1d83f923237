// A supervisor gives two workers a task each in one round, and answers in the next.

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

using namespace libagent;
using namespace libagent::testing;

int main() try {
  const FunctionCallingAgent flights(
      {.llm = scripted_llm(say("TP 1234 leaves at 9:10.")), .name = "flights", .description = "Finds flights."});
  const ReActAgent hotels({.llm = scripted_llm(say("Final Answer: Casa Azul has a room.")),
                           .name = "hotels",
                           .description = "Finds hotels."});
  const ScriptedTurn delegation = call("delegate", R"({"tasks": [{"worker": "flights", "task": "A flight to Lisbon."},
                                                                 {"worker": "hotels", "task": "A room in Lisbon."}]})");
  const FunctionCallingAgent planner({.llm = scripted_llm(delegation, say("Take TP 1234, and stay at Casa Azul."))});

  const HandoffChain chain(planner, {flights, hotels});
  for (const Contribution& entry : wait(chain.run("Plan a trip to Lisbon.")).transcript) {
    std::cout << entry.author << (entry.recipient.empty() ? "" : " to " + entry.recipient) << ": " << entry.text
              << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
