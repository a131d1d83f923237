// A writer and an editor take turns until the editor is content.

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

using namespace libagent;
using namespace libagent::testing;

int main() try {
  const FunctionCallingAgent writer(
      {.llm = scripted_llm(say("Our kettle boils water very fast."), say("Tea in a minute.")), .name = "writer"});
  const FunctionCallingAgent editor(
      {.llm = scripted_llm(say("Shorter."), say("APPROVED: Tea in a minute.")), .name = "editor"});
  const Crew crew({writer, editor}, 6,
                  [](const CrewState& state) { return state.last().text.starts_with("APPROVED"); });

  const RunResult result = wait(crew.run("Write a slogan for a kettle."));
  for (const Contribution& entry : result.transcript) std::cout << entry.author << ": " << entry.text << '\n';
  return result.ending == TeamEnding::finished ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
