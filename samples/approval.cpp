// A large refund pauses the run, and a person lowers it. With a SQL store, another process could resume it days later.

#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

using namespace libagent;

int main() try {
  const Tool refund = make_tool(
      "refund", "Refund an order.", [](int euros) { return "Refunded " + std::to_string(euros) + " EUR."; },
      arg("euros"));
  const auto is_large = [](const boost::json::object& arguments) { return arguments.at("euros").as_int64() > 100; };
  const LLM llm = testing::scripted_llm(testing::call("refund", R"({"euros":500})"), testing::say("It is refunded."));
  const FunctionCallingAgent agent({.llm = llm, .tools = {with_approval(refund, is_large)}, .verbose = true});

  try {
    testing::wait(agent.run("Refund my order."));
    return 1;
  } catch (const RunPaused& paused) {
    const std::string& call_id = paused.calls().front().call_id;
    testing::wait(agent.resume(paused.run_id(), RunSettings().edit(call_id, {{"euros", 300}})));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
